"""One site in one visit: do ten times the pages, or pages ten times as large, cost more for each page or byte?"""

from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from bench.figures import Figure
from bench.measure import run_crawl
from bench.web.content import ARTICLES, Plan
from bench.web.hosting import nth_address
from bench.web.process import WebProcess
from crawler import open_crawl

SIZED_PAGES = 2 * ARTICLES


class Outcome(NamedTuple):
    cpu_seconds: float
    content_bytes: int
    memory_mb: float


def run(folder: Path, pages: int) -> list[Figure]:
    """What a crawl of one page costs is taken off, since start-up would flatter the larger crawl."""
    start_up = _middle_of_three(folder, 1).cpu_seconds
    few, many = _middle_of_three(folder, pages // 10), _crawl(folder, pages, 2)
    small, large = _crawl(folder, SIZED_PAGES, 20), _crawl(folder, SIZED_PAGES, 200)
    a_page = (few.cpu_seconds - start_up) / (pages // 10), (many.cpu_seconds - start_up) / pages
    a_byte = [(it.cpu_seconds - start_up) / it.content_bytes for it in (small, large)]
    return [
        Figure(f"CPU a page, of {pages:,} over {pages // 10:,}", a_page[1] / a_page[0], decimals=2),
        Figure(f"memory for {pages // 10:,} pages, MB", few.memory_mb),
        Figure(f"memory for {pages:,} pages, MB", many.memory_mb),
        Figure("CPU a byte, of 280 kB pages over 30 kB", a_byte[1] / a_byte[0], decimals=2),
    ]


def _middle_of_three(folder: Path, pages: int) -> Outcome:
    """A crawl of a second or two is at the mercy of the host."""
    return sorted(_crawl(folder, pages, 2) for _ in range(3))[1]


def _crawl(parent: Path, pages: int, sections: int) -> Outcome:
    folder = Path(mkdtemp(dir=parent))
    with WebProcess([Plan("big.example", nth_address(0), pages, sections=(sections, sections))]) as web:
        flags = "--delay", "0", "--workers", "1", "--pages-per-visit", str(pages)
        cost = run_crawl(folder, web.urls, [*web.crawl_flags, *flags])
        requests = len(web.log().hits)
    with open_crawl(folder / "crawl") as crawl:
        sizes = [len(page.body) for page in crawl.pages()]
    if (len(sizes), requests) != (pages, pages + 1):
        raise RuntimeError(f"Of {pages:,} pages, {len(sizes):,} were stored after {requests:,} requests.")
    return Outcome(cost.cpu_seconds, sum(sizes), cost.peak_anonymous_bytes / 1e6)
