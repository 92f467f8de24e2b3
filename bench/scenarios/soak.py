"""A long crawl with a process killed every few seconds: is anything lost, pressed harder, or growing?

A replaced process would hide a leak, so the supervisor and one worker are spared for the first two thirds.
Backups are begun just before some of the kills. Each is checked, and the first and the last go on to a whole crawl.
"""

import os
import random
import shutil
import signal
import time
from bisect import bisect_right
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from bench.figures import Figure
from bench.measure import anonymous_bytes, family, moments_by, most_within, run_command, start
from bench.web import content
from bench.web.hosting import nth_address
from bench.web.http import Hit
from bench.web.process import WebProcess
from crawler import open_crawl
from storage.directory import CrawlDirectory
from storage.files import DATA_FILE
from storage.live import read_live
from storage.reader import Reader

DELAY = 0.5
SITE_PAGES = 100
SITES_PER_SECOND = 1.2  # a little more than the crawl takes
WINDOW_SECONDS = 10
FLAT = 1.1
DESCRIPTORS_PER_STORE = 4
ROWS = (
    "memory, MB",
    "memory with shared pages counted in each process, MB",
    "memory of the spared two, MB",
    "descriptors of the spared two, beside their stores",
    "disk a page, kB",
)
LEAKS = ROWS[1:4]  # the first row also moves as processes are replaced
UNDONE_SECONDS = 10.5  # that a slow site's pages gather, and the commit itself
BACKUPS = 12  # at most, at even intervals
SERVER_LAG_SECONDS = 0.1  # it may log a request after the kill that followed it


class Sample(NamedTuple):
    memory: float  # MB, of all processes
    unshared_memory: float  # the same if they shared nothing; workers forked from different forkservers do not
    elders_memory: float  # of the two that are spared, with what they share
    descriptors: float  # of those two, but for the stores, which a worker opens as it meets them
    disk_per_page: float  # kB


class Backups:
    """Taken and checked one after another, beside the crawl."""

    def __init__(self, folder: Path, interval: float) -> None:
        self.kept: list[Path] = []  # the first and the latest, each a folder with a crawl in it
        self._folder, self._interval, self._due_at = folder, interval, time.time() + interval
        self._thread = ThreadPoolExecutor(1)
        self._taken: list[Future[bool]] = []

    def begin_if_due(self) -> bool:
        if time.time() < self._due_at or not all(it.done() for it in self._taken):
            return False
        self._due_at += self._interval
        self._taken.append(self._thread.submit(self._take, self._folder / f"backup{len(self._taken)}"))
        return True

    def finish(self) -> list[bool]:
        """Whether each was made and passed `check`."""
        self._thread.shutdown()
        return [it.result() for it in self._taken]

    def _take(self, folder: Path) -> bool:
        if start(self._folder, "backup", str(folder / "crawl")).wait() or start(folder, "check").wait():
            return False
        if len(self.kept) == 2:
            shutil.rmtree(self.kept.pop())
        self.kept.append(folder)
        return True


def run(folder: Path, seconds: float, seed: int) -> list[Figure]:
    chance = random.Random(seed)
    hosts = [f"site{number}.example" for number in range(round(seconds * SITES_PER_SECOND))]
    plans = [
        # Each is linked to from one other, so a found site that is lost stays lost.
        content.Plan(
            host, nth_address(n), SITE_PAGES, chance.uniform(0.05, 0.5), 0, tuple(hosts[4 * n + 1 : 4 * n + 5])
        )
        for n, host in enumerate(hosts)
    ]
    with WebProcess(plans) as web:
        flags = [*web.crawl_flags, "--delay", str(DELAY), "--sites-per-worker", "4"]
        run_command(folder, "add", web.urls[0])
        backups = Backups(folder, seconds / BACKUPS)
        kills, samples = _crawl_and_kill(folder, flags, seconds, chance, backups)
        are_whole = backups.finish()
        run_command(folder, "crawl")
        hits = web.log().hits
        for restored in backups.kept:
            run_command(restored, "crawl", "--delay", "0", "--sites-per-worker", "20")
    urls = dict(zip(hosts, web.urls, strict=True))
    lost, *lost_after_restoring = (_count_lost(it, plans, urls) for it in (folder, *backups.kept))
    faults = start(folder, "check").wait()

    fifth = len(samples) // 5  # the first is left out, as the crawl is still filling its workers
    early, late = (
        Sample(*map(median, zip(*part, strict=True))) for part in (samples[fifth : 2 * fifth], samples[-fifth:])
    )
    rows = list(zip(ROWS, early, late, strict=True))
    by_site, by_page = moments_by(hits, "host"), defaultdict(list)
    for hit in hits:
        by_page[hit.host, hit.target].append(hit)
    busiest = max(most_within(moments, WINDOW_SECONDS) for moments in by_site.values())
    return [
        Figure("kills", len(kills)),
        Figure("requests", len(hits)),
        Figure("of those, repeats", len(hits) - len(by_page)),
        *(Figure(f"{name}, late", after, decimals=1) for name, _, after in rows),
        Figure("pages lost or wrong", lost, "at most", 0),
        Figure("exit status of check", faults, "at most", 0),
        Figure("backups", len(are_whole)),
        Figure("of those, failed or faulty", are_whole.count(False), "at most", 0),
        Figure("of those, crawled on to the end", len(backups.kept), "at least", 1),
        Figure("pages lost or wrong in those", sum(lost_after_restoring), "at most", 0),
        Figure(
            "seconds of work undone by a kill",
            _most_undone(list(by_page.values()), kills),
            "at most",
            UNDONE_SECONDS,
            decimals=2,
        ),
        Figure(f"requests to a site in {WINDOW_SECONDS} s", busiest, "at most", round(WINDOW_SECONDS / DELAY) + 1),
        *(
            Figure(f"{name}, late over early", after / before, "at most" if name in LEAKS else None, FLAT, 2)
            for name, before, after in rows
        ),
    ]


def _crawl_and_kill(
    folder: Path, flags: list[str], seconds: float, chance: random.Random, backups: Backups
) -> tuple[list[float], list[Sample]]:
    directory, began = CrawlDirectory(folder / "crawl"), time.time()
    crawl = start(folder, "crawl", *flags, "--forever")
    kills: list[float] = []
    samples: list[Sample] = []
    elders: list[int] = []
    try:
        while time.time() < began + seconds:
            time.sleep(chance.uniform(1, 5))
            if crawl.poll() is not None:
                raise RuntimeError(f"The crawl ended by itself:\n{(folder / 'output.txt').read_text()[-2000:]}")
            if backups.begin_if_due():
                time.sleep(chance.uniform(0.1, 0.5))  # so that the kill falls before, on or after its snapshot
            members = family(crawl.pid)
            if time.time() < began + seconds * 2 / 3:
                elders = elders or [it.pid for it in read_live(directory).processes if it.role == "worker"][:1]
                samples.append(_sample(directory, members, [crawl.pid, *elders]))
                victim = chance.choice([it.pid for it in members if it.pid not in (crawl.pid, *elders)])
            else:  # the negative number is all of them
                victim = chance.choice([crawl.pid, -crawl.pid, *(chance.choice(members).pid for _ in range(4))])
            with suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
            kills.append(time.time())
            if abs(victim) == crawl.pid:
                crawl.wait()
                crawl = start(folder, "crawl", "--forever")
    finally:
        time.sleep(1)
        crawl.terminate()
        crawl.wait()
    return kills, samples


def _sample(directory: CrawlDirectory, members: list[psutil.Process], spared: list[int]) -> Sample:
    elders = [process for process in members if process.pid in spared]
    with closing(Reader.open(directory.path)) as reader:
        pages = reader.pages.counters().pages
    return Sample(
        sum(map(anonymous_bytes, members)) / 1e6,
        sum(anonymous_bytes(process, "Anonymous:") for process in members) / 1e6,
        sum(anonymous_bytes(process, "Anonymous:") for process in elders) / 1e6,
        sum(process.num_fds() - DESCRIPTORS_PER_STORE * _open_stores(process) for process in elders),
        directory.used_bytes() / max(1, pages) / 1e3,
    )


def _open_stores(process: psutil.Process) -> int:
    return len({file.path for file in process.open_files() if file.path.endswith(DATA_FILE)})


def _count_lost(folder: Path, plans: list[content.Plan], urls: dict[str, str]) -> int:
    lost = 0
    with open_crawl(folder / "crawl") as crawl:
        for plan in plans:
            for number in range(plan.pages):
                page = crawl.get(urls[plan.host] + (f"article/{number}" if number else ""))
                expected = content.page(plan, number, [urls[host] for host in plan.neighbours])
                lost += page is None or page.body != expected
    return lost


def _most_undone(askings: list[list[Hit]], kills: list[float]) -> float:
    """For each answer that was asked for again, the time until the next kill: it was not yet committed then."""
    waits = [0.0]
    for first, again in (pair for hits in askings for pair in pairwise(hits)):
        between = kills[bisect_right(kills, first.at - SERVER_LAG_SECONDS) : bisect_right(kills, again.at)]
        waits += [kill - first.answered_at for kill in between[:1]]
    return max(waits)
