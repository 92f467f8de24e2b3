"""Wikis, a blog and repository browsers: how many requests does each crawler need for 95% of the articles?"""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bench import measure
from bench.figures import Figure
from bench.software import articles
from bench.software.backends import ADDRESS
from bench.software.products import PRODUCTS
from bench.software.server import Server, serve
from bench.software.tally import PERCENT, Tally
from bench.web.hosting import Web

CAP = 1500
SECONDS = 300  # for one crawl


class Crawler(NamedTuple):
    name: str
    command: Callable[[str, Path, Web], list[str]]  # for a URL and a folder to store into
    exit_codes: tuple[int, ...] = (0,)


def _sitewalk(url: str, store: Path, web: Web) -> list[str]:
    pace = ["--delay", "0", "--connections", "1", "--workers", "1"]
    network = ["--dns-upstream", web.dns_endpoint, "--allow-network", f"{ADDRESS}/32"]
    return [measure.SITEWALK, "crawl", url, "--dir", str(store), "--scope", "site", *pace, *network]


def _scrapy(url: str, store: Path, web: Web) -> list[str]:
    return [sys.executable, "-m", "bench.peers.site_spider", url]


def _wget(url: str, store: Path, web: Web) -> list[str]:
    """It keeps no files, since a path such as /index.php may name both a page and a folder."""
    flags = "--no-config --no-proxy --no-hsts --no-verbose --recursive --level=inf --follow-tags=a,area"
    return ["wget", *flags.split(), "--no-directories", "--delete-after", f"--directory-prefix={store}", url]


OURS = Crawler("sitewalk", _sitewalk)
CRAWLERS = (OURS, Crawler("Scrapy", _scrapy), Crawler("wget", _wget, (0, 6, 8)))  # 6 and 8: some URL gave an error


def run(folder: Path, names: tuple[str, ...]) -> list[Figure]:
    content, figures = articles.from_manual(), []
    for name in names:
        product = PRODUCTS[name]
        (folder / name).mkdir()
        with serve(product, content, folder / name) as server:
            for crawler in CRAWLERS:
                tally = Tally(product.is_article, len(content.articles), CAP)
                timed_out = crawl(crawler, server, tally, folder / f"{name}-{crawler.name}")
                figures += figures_of(product.title, crawler.name, tally, timed_out)
    return figures


def crawl(crawler: Crawler, server: Server, tally: Tally, folder: Path) -> bool:
    """Returns whether the time ran out."""
    folder.mkdir()
    server.watch, deadline = tally.add, time.monotonic() + SECONDS
    # The simulated web is only there to be sitewalk's DNS server.
    with Web() as web, measure.launch(folder, crawler.command(server.url, folder / "store", web)) as process:
        try:
            while process.poll() is None and not tally.is_over:
                if time.monotonic() > deadline:
                    return True
                time.sleep(0.05)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if not tally.is_over and (process.returncode not in crawler.exit_codes or not tally.requests):
        raise RuntimeError(f"{crawler.name} failed:\n{(folder / 'output.txt').read_text()[-2000:]}")
    return False


def figures_of(title: str, crawler: str, tally: Tally, timed_out: bool) -> list[Figure]:
    what = f"requests for {PERCENT}% of the articles"
    requests = Figure(
        f"{title}, {crawler}: {what}",
        tally.requests,
        compared=(f"{title}: {what}", crawler if tally.has_enough else f"{crawler}, not reached"),
        is_unfinished=not tally.has_enough,
    )
    if tally.has_enough:
        return [requests]
    end = "at the cap" if tally.is_over else f"after {SECONDS} s" if timed_out else "when it ended by itself"
    return [requests, Figure(f"{title}, {crawler}: articles {end}", len(tally.found))]
