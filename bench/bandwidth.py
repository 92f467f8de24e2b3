"""How closely crawls keep to --max-bandwidth, by the bytes that the kernel has carried from the servers."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import click

from bench import measure
from bench.web.hosting import Web
from bench.web.http import Answer, Hit, Reply

CASES = {  # sites, bytes of a page, bytes a second, further flags
    "one-small": (1, 2000, 200_000, []),
    "one-large": (1, 9_000_000, 1_000_000, []),
    "one-fast": (1, 1_000_000, 20_000_000, []),
    "all-small": (16, 2000, 200_000, []),
    "all-large": (16, 9_000_000, 2_000_000, []),
    "many-sites": (200, 100_000, 1_000_000, ["--sites-per-worker", "20"]),
}
WARM_UP_SECONDS = 3


def _pages(size: int) -> Answer:
    def answer(hit: Hit) -> Reply | None:
        if hit.target == "/robots.txt":
            return None
        number = int(hit.target[1:] or 0)
        links = "".join(f'<a href="/{3 * number + step}">a</a>' for step in (1, 2, 3))
        return Reply(f"<p>page {number}{links}".encode().ljust(size))

    return answer


def _bytes_received(port: int, by_socket: dict[str, int]) -> int:
    """A connection that has closed keeps its last count."""
    line = ["ss", "-tinHO", "state", "established", f"dport = :{port}"]
    for row in subprocess.check_output(line, text=True).splitlines():
        if count := re.search(r"bytes_received:(\d+)", row):
            by_socket[" ".join(row.split()[2:4])] = int(count[1])
    return sum(by_socket.values())


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--seconds", default=20, show_default=True, help="Measured in each case.")
def main(names: tuple[str, ...], seconds: int) -> None:
    for name in names or CASES:
        sites, size, rate, flags = CASES[name]
        with Web() as web, tempfile.TemporaryDirectory() as folder:
            seeds = [web.add(f"s{number}.example", _pages(size)).url for number in range(sites)]
            flags = [*flags, *web.crawl_flags, "--delay", "0", "--timeout", "5", "--no-trap-rules"]
            flags += ["--max-bandwidth", str(rate), "--duration", str(2 * WARM_UP_SECONDS + seconds)]
            crawl = measure.start(Path(folder), "crawl", *seeds, *flags)
            while not web.hits and crawl.poll() is None:
                time.sleep(0.05)
            time.sleep(WARM_UP_SECONDS)
            by_socket: dict[str, int] = {}
            began, first = time.monotonic(), _bytes_received(web.port, by_socket)
            while (elapsed := time.monotonic() - began) < seconds:
                time.sleep(0.1)
                last = _bytes_received(web.port, by_socket)
            measure.finish(Path(folder), crawl)
            status = subprocess.check_output([measure.SITEWALK, "status", "--dir", f"{folder}/crawl", "--json"])
        errors = re.findall(r'"errors": ?(\{.*?\})', status.decode())[0]
        print(f"{name}: {(last - first) / elapsed / rate:.0%} of the cap; errors: {errors}", flush=True)


if __name__ == "__main__":
    main()
