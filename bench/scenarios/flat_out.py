"""Real manuals with no delay: what does a page cost each crawler, in CPU and in disk?"""

import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import measure, nginx
from bench.figures import Figure
from bench.peers.crawlers import BARE, OURS, SCRAPY, TUNED, WGET, Crawler

TITLES = {"python": "Python's manual", "postgresql": "PostgreSQL's manual"}
SITES = {"python": 8, "postgresql": 16}
DISK_SHARE = {"python": 0.2, "postgresql": 0.5}  # of wget's
TIMES_SCRAPY = 15
SCRAPY_SHARE = 4  # it gets one in so many of the copies, or it alone would take 6 minutes
ORDER = (OURS, WGET, BARE, SCRAPY, TUNED, OURS)  # ours twice, as the machine's speed may drift


class Outcome(NamedTuple):
    pages: int
    pages_per_cpu_second: float
    pages_per_second: float
    disk_kb_per_page: float
    memory_mb: float
    server_cpu_seconds: float


def run(folder: Path) -> list[Figure]:
    return [figure for manual in SITES for figure in _compare(folder / manual, manual)]


def _compare(folder: Path, manual: str) -> list[Figure]:
    folder.mkdir()
    runs: dict[Crawler, list[Outcome]] = {crawler: [] for crawler in ORDER}
    root = nginx.gzipped_ahead(nginx.MANUALS[manual], folder / "root")
    with nginx.serve(root, SITES[manual], folder) as served:
        fewer = replace(served, urls_by_address=served.urls_by_address[: SITES[manual] // SCRAPY_SHARE])
        for crawler in ORDER:
            runs[crawler].append(crawl(crawler, fewer if crawler is SCRAPY else served, root))
    medians = {crawler: Outcome(*map(median, zip(*outcomes, strict=True))) for crawler, outcomes in runs.items()}
    if len({it.pages * (SCRAPY_SHARE if crawler is SCRAPY else 1) for crawler, it in medians.items()}) > 1:
        raise RuntimeError(f"The crawlers did not take the same pages: {[it.pages for it in medians.values()]}")
    figures, panel = [], f"{TITLES[manual]}: pages per CPU-second"
    for (name, *_), outcome in medians.items():
        figures += [
            Figure(f"{manual}, {name}: pages served and stored whole", outcome.pages),
            Figure(f"{manual}, {name}: pages per CPU-second", outcome.pages_per_cpu_second, compared=(panel, name)),
            Figure(f"{manual}, {name}: disk a page, kB", outcome.disk_kb_per_page, decimals=1),
        ]
    ours, scrapy, wget = medians[OURS], medians[SCRAPY], medians[WGET]
    rate, disk = ours.pages_per_cpu_second, ours.disk_kb_per_page
    return [
        *figures,
        Figure(f"{manual}, sitewalk: pages a second", ours.pages_per_second),
        Figure(f"{manual}, sitewalk: memory, MB", ours.memory_mb),
        Figure(f"{manual}, sitewalk: CPU-seconds", ours.pages / rate, decimals=1),
        Figure(f"{manual}, nginx serving it: CPU-seconds", ours.server_cpu_seconds, decimals=1),
        Figure(f"{manual}: times Scrapy's rate", rate / scrapy.pages_per_cpu_second, "at least", TIMES_SCRAPY, 1),
        Figure(f"{manual}: times wget's rate", rate / wget.pages_per_cpu_second, "over", 1, 2),
        Figure(f"{manual}: share of wget's disk", disk / wget.disk_kb_per_page, "at most", DISK_SHARE[manual], 3),
    ]


def crawl(crawler: Crawler, served: nginx.Served, root: Path) -> Outcome:
    """Pages are counted in the server's log. Each must be in the crawler's store, byte for byte."""
    store, server_before = served.folder / "store", measure.cpu_seconds(served.pid)
    cost = measure.finish(served.folder, measure.launch(served.folder, crawler.command(served, store)))
    server_seconds = measure.cpu_seconds(served.pid) - server_before
    pages = {(it.host, it.target) for it in served.take_log() if it.status == "200" and it.target.endswith(".html")}
    read, whole = cache(Path.read_bytes), set()
    for url, content in crawler.stored(store):
        authority, _, path = url.partition("/")
        if content == read(root / path):
            whole.add((authority.partition(":")[0], f"/{path}"))
    if not pages or pages - whole:
        raise RuntimeError(
            f"{crawler.name} was served {len(pages):,} pages, and lost or changed {len(pages - whole):,}."
        )
    disk = sum(file.stat().st_blocks * 512 for file in store.rglob("*"))
    shutil.rmtree(store)
    count, memory = len(pages), cost.peak_anonymous_bytes / 1e6
    return Outcome(count, count / cost.cpu_seconds, count / cost.seconds, disk / count / 1e3, memory, server_seconds)
