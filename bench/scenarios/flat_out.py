"""Real manuals with no delay: what does a page cost each crawler, in CPU and in disk?"""

import re
import shutil
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import measure, nginx
from bench.figures import Figure
from bench.peers.crawlers import BARE, OURS, SCRAPY, SPIDER_RS, TUNED, WGET, Crawler, missing_peers

TITLES = {"python": "Python's manual", "postgresql": "PostgreSQL's manual"}
SITES = {"python": 8, "postgresql": 16}
SCRAPY_SHARE = 4  # it gets one in so many of the copies, or it alone would take 6 minutes
# The machine's speed drifts, so the crawlers whose ratios matter most take turns.
ORDER = (OURS, WGET, BARE, *(SCRAPY, TUNED, SPIDER_RS) * 3, OURS)
_XML_DECLARATION = re.compile(rb"\A<\?xml[^>]*>\s*")


class Outcome(NamedTuple):
    pages: int
    pages_per_cpu_second: float
    pages_per_second: float
    disk_kb_per_page: float
    memory_mb: float
    server_cpu_seconds: float


def run(folder: Path) -> list[Figure]:
    for crawler, command in (missing := missing_peers()).items():
        print(f"{crawler.name} is left out; it needs `{command}`.", file=sys.stderr)
    order = [crawler for crawler in ORDER if crawler not in missing]
    return [figure for manual in SITES for figure in _compare(folder / manual, manual, order)]


def without_xml_declaration(content: bytes) -> bytes:
    """spider-rs follows no link on a page that begins with one. Every crawler is served the same copy."""
    return _XML_DECLARATION.sub(b"", content)


def _compare(folder: Path, manual: str, order: list[Crawler]) -> list[Figure]:
    folder.mkdir()
    runs: dict[Crawler, list[Outcome]] = {crawler: [] for crawler in order}
    root = nginx.gzipped_ahead(nginx.MANUALS[manual], folder / "root", without_xml_declaration)
    with nginx.serve(root, SITES[manual], folder) as served:
        fewer = replace(served, urls_by_address=served.urls_by_address[: SITES[manual] // SCRAPY_SHARE])
        for crawler in order:
            runs[crawler].append(crawl(crawler, fewer if crawler is SCRAPY else served, root))
    medians = {crawler: Outcome(*map(median, zip(*outcomes, strict=True))) for crawler, outcomes in runs.items()}
    if len({it.pages * (SCRAPY_SHARE if crawler is SCRAPY else 1) for crawler, it in medians.items()}) > 1:
        raise RuntimeError(f"The crawlers did not take the same pages: {[it.pages for it in medians.values()]}")
    figures, panel = [], f"{TITLES[manual]}: pages per CPU-second"
    for (name, *_), outcome in medians.items():
        figures += [
            Figure(f"{manual}, {name}: pages served and stored whole", outcome.pages),
            Figure(f"{manual}, {name}: pages per CPU-second", outcome.pages_per_cpu_second, compared=(panel, name)),
            Figure(f"{manual}, {name}: pages a second", outcome.pages_per_second),
            Figure(f"{manual}, {name}: disk a page, kB", outcome.disk_kb_per_page, decimals=1),
            Figure(f"{manual}, {name}: memory, MB", outcome.memory_mb),
        ]
    ours = medians[OURS]
    figures += [
        Figure(f"{manual}, sitewalk: CPU-seconds", ours.pages / ours.pages_per_cpu_second, decimals=1),
        Figure(f"{manual}, nginx serving it: CPU-seconds", ours.server_cpu_seconds, decimals=1),
    ]
    for peer in [it for it in (SCRAPY, SPIDER_RS, WGET) if it in runs]:
        for crawler in OURS, TUNED:
            figures += times(f"{manual}, {crawler.name}: times {peer.name}'s rate", runs[crawler], runs[peer])
    return figures


def times(what: str, ours: list[Outcome], theirs: list[Outcome]) -> list[Figure]:
    """Of pages per CPU-second. Crawlers that took turns are compared round by round."""
    our_rates, their_rates = ([it.pages_per_cpu_second for it in outcomes] for outcomes in (ours, theirs))
    if len(ours) != len(theirs):
        return [Figure(what, median(our_rates) / median(their_rates), decimals=2)]
    ratios = [our / their for our, their in zip(our_rates, their_rates, strict=True)]
    return [
        Figure(what, median(ratios), decimals=2),
        Figure(f"{what}, lowest round", min(ratios), decimals=2),
        Figure(f"{what}, highest round", max(ratios), decimals=2),
    ]


def crawl(crawler: Crawler, served: nginx.Served, root: Path) -> Outcome:
    store, server_before = served.folder / "store", measure.cpu_seconds(served.pid)
    cost = measure.finish(served.folder, measure.launch(served.folder, crawler.command(served, store)))
    server_seconds = measure.cpu_seconds(served.pid) - server_before
    require_whole(crawler, store, pages := served.take_pages(), root)
    disk = measure.disk_bytes(store)
    shutil.rmtree(store)
    count, memory = len(pages), cost.peak_anonymous_bytes / 1e6
    return Outcome(count, count / cost.cpu_seconds, count / cost.seconds, disk / count / 1e3, memory, server_seconds)


def require_whole(crawler: Crawler, store: Path, pages: set[tuple[str, str]], root: Path) -> None:
    """Each page that was served must be in the crawler's store, byte for byte."""
    read, whole = cache(Path.read_bytes), set()
    for url, content in crawler.stored(store):
        authority, _, path = url.partition("/")
        if content == read(root / path):
            whole.add((authority.partition(":")[0], f"/{path}"))
    if not pages or pages - whole:
        raise RuntimeError(
            f"{crawler.name} was served {len(pages):,} pages, and lost or changed {len(pages - whole):,}."
        )
