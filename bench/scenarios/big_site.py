"""One large site in one visit: do its last pages cost more than its first?"""

import time
from bisect import bisect_left
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from bench.measure import family, finish, start
from bench.report import Target, print_table
from bench.web.content import Plan
from bench.web.hosting import nth_address
from bench.web.process import WebProcess
from crawler import open_crawl

PARTS = 5


def run(folder: Path, pages: int) -> list[Target]:
    print(f"Big site: {pages:,} small pages in one visit, with --delay 0.", flush=True)
    samples: list[tuple[float, float]] = []  # the time, and the CPU seconds so far
    with WebProcess([Plan("big.example", nth_address(0), pages, sections=(1, 3))]) as web:
        flags = "--delay", "0", "--workers", "1", "--pages-per-visit", str(pages)
        process = start(folder, "crawl", *web.urls, *web.crawl_flags, *flags)
        cost = finish(folder, process, lambda: samples.append((time.time(), _cpu_seconds(process.pid))))
        hits = web.log().hits
    moments = [hit.at for hit in hits]
    progress = [(bisect_left(moments, at), cpu) for at, cpu in samples if moments[0] < at < moments[-1]]
    bounds = [min(progress, key=lambda sample: abs(sample[0] - part * pages / PARTS)) for part in range(PARTS + 1)]
    micros = [(cpu - cpu_before) / (done - before) * 1e6 for (before, cpu_before), (done, cpu) in pairwise(bounds)]
    print_table([["fifth of the site", *"12345"], ["CPU microseconds a page", *(f"{it:,.0f}" for it in micros)]])
    print(f"It took {cost.seconds:.0f} s and {cost.peak_anonymous_bytes / 1e6:.0f} MB.")
    with open_crawl(folder / "crawl") as crawl:
        stored = next(crawl.sites()).pages
    return [
        Target("pages stored", stored, "at least", pages),
        Target("visits", sum(hit.target == "/robots.txt" for hit in hits), "at most", 1),
        Target("CPU of a page in the last fifth, over the first", micros[-1] / micros[0], "at most", 1, decimals=2),
        # The first fifth also queues all the links, which would hide a slow growth.
        Target("the same over the second", micros[-1] / micros[1], "at most", 1.1, decimals=2),
    ]


def _cpu_seconds(leader: int) -> float:
    total = 0.0
    for process in family(leader):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total
