"""A hosts file of 5 million domains: how long does a crawl wait for it, and how much memory does it take?"""

import gzip
import os
import random
import signal
import time
from base64 import b32encode
from pathlib import Path

from bench import measure
from bench.figures import Figure
from bench.web.hosting import Web
from bench.web.http import Hit, Reply, Site

DOMAINS = 5_000_000
_ENDINGS = ("com", "com", "com", "net", "org", "de", "ru", "co.uk", "blogspot.com", "xyz")
_PATIENCE_SECONDS = 120


def run(folder: Path) -> list[Figure]:
    hosts = folder / "hosts.gz"
    _write_list(hosts)
    with Web() as web:
        listed, added = (web.add(f"{name}.example", _endless) for name in ("www2.listed", "added"))
        home = web.add("home.example", _endless)
        flags = [home.url, listed.url, *web.crawl_flags, "--delay", "0.05", "--duration", "3"]
        _, without_list = _crawl(folder / "without", home, [home.url, *flags[2:]])
        first_seconds, first = _crawl(folder / "with", home, [*flags, "--blocklist", str(hosts)])
        later_seconds, later = _crawl(folder / "with", home, flags)
        change_seconds, longest_gap, changing = _change(folder / "with", hosts, added, home)
        asked = len(listed.hits) + sum("listed" in question.name for question in web.dns.log)
    return [
        Figure("first start: seconds to the first request", first_seconds, decimals=1),
        Figure("first start: CPU-seconds more than a later one", first.cpu_seconds - later.cpu_seconds, decimals=1),
        Figure("later start: seconds to the first request", later_seconds, decimals=1),
        Figure("memory without a list, MB", without_list.peak_anonymous_bytes / 1e6),
        Figure("memory of the first run, MB", first.peak_anonymous_bytes / 1e6),
        Figure("memory of a later run, MB", later.peak_anonymous_bytes / 1e6),
        Figure("memory while the list changes, MB", changing.peak_anonymous_bytes / 1e6),
        Figure("the mapped index, MB", sum(it.stat().st_size for it in folder.glob("with/crawl/blocklists/*")) / 1e6),
        Figure("seconds from a change to the last request it forbids", change_seconds, decimals=1),
        Figure("longest gap in another site's requests meanwhile, seconds", longest_gap, decimals=2),
        Figure("requests and DNS queries for a listed seed", asked, "at most", 0),
    ]


def _endless(hit: Hit) -> Reply:
    return Reply(f'<p>{random.randbytes(99).hex()}</p><a href="/{random.randbytes(8).hex()}">next</a>'.encode())


def _write_list(path: Path) -> None:
    draw = random.Random(1)
    with gzip.open(path, "wt", compresslevel=1) as file:
        for number in range(DOMAINS - 1):
            label = b32encode(draw.randbytes(10)).decode().lower()[: draw.randrange(10, 17)]
            file.write(f"0.0.0.0 {label}.{_ENDINGS[number % len(_ENDINGS)]}\n")
        file.write("0.0.0.0 listed.example\n")


def _crawl(folder: Path, home: Site, arguments: list[str]) -> tuple[float, measure.Cost]:
    """Also the seconds until its first request."""
    folder.mkdir(exist_ok=True)
    began, before = time.time(), len(home.hits)
    cost = measure.run_command(folder, "crawl", *arguments)
    return home.hits[before].at - began, cost


def _change(folder: Path, hosts: Path, added: Site, home: Site) -> tuple[float, float, measure.Cost]:
    """Adds a site to the list while it is being crawled."""
    process, changed_at = measure.start(folder, "crawl", added.url, "--duration", str(_PATIENCE_SECONDS)), 0.0

    def steer() -> None:
        nonlocal changed_at
        if added.hits and not changed_at:
            with gzip.open(hosts, "at") as file:
                file.write(f"0.0.0.0 {added.host}\n")
            changed_at = time.time()
        elif added.hits and time.time() > added.hits[-1].at + 5:
            os.kill(process.pid, signal.SIGTERM)  # `terminate` might reap it

    cost = measure.finish(folder, process, steer)
    moments = [hit.at for hit in home.hits if hit.at > changed_at]
    return added.hits[-1].at - changed_at, max(map(float.__sub__, moments[1:], moments)), cost
