"""`make crawl` with nothing to crawl: serves a small practice web on loopback, and crawls that."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from bench.measure import SITEWALK, clean_environment
from bench.web.content import Plan
from bench.web.hosting import nth_address
from bench.web.process import WebProcess
from storage.directory import CrawlDirectory

DIRECTORY = Path("demo-data")
MARK = DIRECTORY / "PRACTICE"
LIMIT = "22s"
SEEDS = 4
TOPICS = (  # noqa: SIM905
    "almanac atlas bakery birds chess cycling ferries fossils garden harbour jazz knots "
    "lighthouse maps museum origami pottery railway recipes sailing stars theatre tides weather"
).split()


def plans() -> list[Plan]:
    hosts = [f"{topic}.example" for topic in TOPICS]
    return [
        Plan(
            host,
            nth_address(number // 2),
            pages=4 + number % 4,
            latency=0.05 * (1 + number % 5),
            dns_latency=0.1 * (number % 3),
            neighbours=tuple(hosts[(number * 5 + step) % len(hosts)] for step in range(4, 9)),
        )
        for number, host in enumerate(hosts)
    ]


def main(flags: list[str]) -> int:
    if CrawlDirectory(DIRECTORY).is_locked():
        sys.exit(f"A crawl is running in {DIRECTORY}; wait for it to end.")
    if DIRECTORY.exists() and not MARK.exists():
        sys.exit(f"{DIRECTORY} was not left by a practice crawl; move it away, and run this again.")
    shutil.rmtree(DIRECTORY, ignore_errors=True)

    print(
        f"No seeds were given, so this crawls a practice web, served on this machine, into {DIRECTORY}/.\n", flush=True
    )
    with WebProcess(plans()) as web:
        command = [SITEWALK, "crawl", *web.urls[:SEEDS], "--dir", str(DIRECTORY), *web.crawl_flags]
        command += ["--contact", "practice@sitewalk.example", "--duration", LIMIT, *flags]
        with subprocess.Popen(command, env=clean_environment()) as crawl:
            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, lambda number, _: crawl.send_signal(number))
    if not DIRECTORY.exists():
        return crawl.returncode
    MARK.write_text("The next practice crawl replaces this directory.\n")

    sitewalk = os.path.relpath(SITEWALK)
    print(
        "\nThe practice web is shut down again. Try next:",
        "  make status",
        f"  {sitewalk} sites --dir {DIRECTORY}",
        f"  {sitewalk} get {web.urls[0]} --dir {DIRECTORY}",
        f"  {sitewalk} export --dir {DIRECTORY} -o pages.jsonl",
        '  make crawl SEEDS="example.org" ARGS="--scope site --contact you@example.org"',
        sep="\n",
    )
    return crawl.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
