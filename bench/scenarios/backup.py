"""For how long does a backup hold up a crawl that runs flat out, how fast does it copy, and what does it cost in disk?

A worker that waits for a store asks none of its sites, so a hold-up shows as a gap between one site's requests.
"""

import shutil
import subprocess
import time
from itertools import pairwise
from pathlib import Path

from bench.figures import Figure
from bench.measure import moments_by, run_command, start
from bench.scenarios.export import drop_from_the_cache
from bench.web import content
from bench.web.hosting import nth_address
from bench.web.process import WebProcess
from storage.directory import CrawlDirectory
from storage.files import DATA_FILE

SITES = 32
SITE_PAGES = 1_000_000  # more than it gets to
ARTICLES = 4096  # once a site repeats them, the sorting out of its junk makes gaps that no backup has caused
BEFORE_SECONDS = 10  # with which the time of the backup is compared


def run(folder: Path, seconds: float) -> list[Figure]:
    plans = [
        content.Plan(f"site{n}.example", nth_address(n), SITE_PAGES, 0.01, articles=ARTICLES) for n in range(SITES)
    ]
    directory, copy = CrawlDirectory(folder / "crawl"), CrawlDirectory(folder / "copy" / "crawl")
    flags = ["--delay", "0", "--workers", "2", "--sites-per-worker", str(SITES // 2), "--no-trap-rules"]
    with WebProcess(plans) as web:
        crawl = start(folder, "crawl", *web.urls, *web.crawl_flags, *flags, "--pages-per-visit", str(SITE_PAGES))
        try:
            time.sleep(seconds - BEFORE_SECONDS)
            first = time.time(), directory.used_bytes()
            time.sleep(BEFORE_SECONDS)
            second = time.time(), directory.used_bytes()
            beside = run_command(folder, "backup", str(copy.path))
            third = time.time(), directory.used_bytes()
            time.sleep(3)  # for a gap to end
        finally:
            crawl.terminate()
            crawl.wait()
        by_site = list(moments_by(web.log().hits, "host").values())
    megabytes, faults = copy.used_bytes() / 1e6, start(copy.path.parent, "check").wait()
    figures = [
        Figure("a backup beside the crawl, MB", megabytes),
        Figure("MB a second", megabytes / beside.seconds),
        Figure("memory, MB", beside.peak_anonymous_bytes / 1e6),
        Figure("exit status of check", faults, "at most", 0),
    ]
    for when, ((began, before), (ended, after)) in {"before": (first, second), "during": (second, third)}.items():
        gap = max(b - a for moments in by_site for a, b in pairwise(moments) if b > began and a < ended)
        pages = sum(began <= moment < ended for moments in by_site for moment in moments)
        figures += [
            Figure(f"{when} it: longest gap between a site's requests, seconds", gap, decimals=2),
            Figure(f"{when} it: pages a second", pages / (ended - began)),
            Figure(f"{when} it: growth of the crawl directory, kB a page", (after - before) / pages / 1e3, decimals=1),
        ]
    return [*figures, *_of_the_stopped_crawl(folder, directory, copy)]


def _of_the_stopped_crawl(folder: Path, directory: CrawlDirectory, copy: CrawlDirectory) -> list[Figure]:
    stores, figures = [it / DATA_FILE for it in directory.environments], []
    for where in "the kernel's cache", "the disk":
        shutil.rmtree(copy.path)
        if where == "the disk":
            drop_from_the_cache(stores)
        cost, megabytes = run_command(folder, "backup", str(copy.path)), copy.used_bytes() / 1e6
        figures.append(Figure(f"the stopped crawl, from {where}: MB a second", megabytes / cost.seconds))
        figures.append(Figure(f"the stopped crawl, from {where}: MB a CPU-second", megabytes / cost.cpu_seconds))
    shutil.rmtree(copy.path)
    drop_from_the_cache(stores)
    began = time.monotonic()
    subprocess.run(["cp", "-a", "--reflink=never", directory.path, copy.path], check=True)
    subprocess.run(["sync", *(it / DATA_FILE for it in copy.environments)], check=True)
    rate = copy.used_bytes() / 1e6 / (time.monotonic() - began)
    return [*figures, Figure("the same by cp -a and sync, from the disk: MB a second", rate)]
