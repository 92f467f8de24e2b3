"""Sites that answer in 1 to 10 s behind DNS that takes up to 10 s: how fast, and how hard on the busiest address?"""

import asyncio
import math
import random
import time
from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from bench import measure
from bench.figures import Figure
from bench.peers.naive import NaiveCrawler
from bench.web.content import Plan
from bench.web.hosting import nth_address
from bench.web.process import Log, WebProcess
from crawler.process.pool import cores
from crawler.settings.model import Settings

TTL = 120  # short enough for names to expire during the run
WINDOW_SECONDS = 300
SMALL_HOSTINGS = 25
PARALLEL = 128
FULL_PACE = 0.9  # of the rate in the run's second half
PACE_SECONDS = 5
WIDE, WIDE_SLOTS = "5,000 sites", 4400
CRAWLS = {
    "defaults": [],
    "128 workers": ["--workers", "128"],
    WIDE: ["--workers", str(cores()), "--sites-per-worker", str(math.ceil(WIDE_SLOTS / cores()))],
}


def plans(seed: int, count: int, shared: float, site_pages: int | None, least_pages: int = 0) -> list[Plan]:
    """Half of the sites that share an address have the same one, and the others one of 25."""
    chance = random.Random(seed)
    hosts = [f"site{number}.example" for number in range(count)]
    return [
        Plan(
            host,
            nth_address(chance.choice([0, chance.randint(1, SMALL_HOSTINGS)]) if chance.random() < shared else 100 + n),
            pages=site_pages or max(least_pages, round(10 ** chance.uniform(1, 4))),
            latency=chance.uniform(1, 10),
            dns_latency=chance.uniform(0, 10),
            neighbours=tuple(chance.sample(hosts, 3)),
        )
        for n, host in enumerate(hosts)
    ]


@dataclass(slots=True)
class Trial:
    name: str
    log: Log
    began: float
    seconds: float
    cost: measure.Cost | None

    def page_moments(self) -> list[float]:
        """In seconds from the start: when each distinct page was served."""
        served = (hit for hit in self.log.hits if hit.status == 200 and hit.target != "/robots.txt")
        moments = {(hit.host, hit.target): hit.answered_at - self.began for hit in served}
        return sorted(moment for moment in moments.values() if moment <= self.seconds)

    def pages_an_hour(self) -> Figure:
        rate = len(self.page_moments()) / self.seconds * 3600
        return Figure(f"{self.name}: pages an hour", rate)

    def busiest_address(self) -> Figure:
        arrivals = measure.moments_by(self.log.hits, "address")
        most = max(measure.most_within(moments, WINDOW_SECONDS) for moments in arrivals.values())
        return Figure(
            f"{self.name}: most requests to an address in 5 minutes", most, "at most" if self.cost else None, 600
        )

    def costs(self) -> list[Figure]:
        assert self.cost
        return [
            self.busiest_address(),
            Figure(f"{self.name}: memory, MB", self.cost.peak_anonymous_bytes / 1e6),
            Figure(f"{self.name}: CPU-seconds of the crawl", self.cost.cpu_seconds),
            Figure(f"{self.name}: CPU-seconds of the simulated web", self.log.cpu_seconds),
        ]


def run(folder: Path, seconds: float, seed: int, site_pages: int | None, only: str | None = None) -> list[Figure]:
    """The crawls that mostly wait run at once. The widest needs the cores, so it runs alone."""
    waiting = [name for name in ("defaults", "128 workers", "no caps, 128 in parallel") if only in (None, name)]
    figures = _together(folder, seconds, waiting, plans(seed, 3000, 0.5, site_pages)) if waiting else []
    if only in (None, WIDE):
        least_pages = round(seconds)  # or the web would run out of sites
        figures += _together(folder, seconds, [WIDE], plans(seed, 5000, 0.2, site_pages, least_pages))
    return figures


def _together(folder: Path, seconds: float, names: list[str], web: list[Plan]) -> list[Figure]:
    """Each crawler has its own copy of the web."""
    with ExitStack() as stack, ThreadPoolExecutor(len(names)) as pool:
        served = {name: stack.enter_context(WebProcess(web, TTL)) for name in names}
        began = time.time()
        costs = list(pool.map(partial(_crawl, folder, seconds), served, served.values()))
        trials = [
            Trial(name, served[name].log(), began, seconds, cost) for name, cost in zip(served, costs, strict=True)
        ]
    return [figure for trial in trials for figure in _figures(trial, web)]


def _crawl(folder: Path, seconds: float, name: str, web: WebProcess) -> measure.Cost | None:
    if name not in CRAWLS:
        asyncio.run(NaiveCrawler(web.urls, web.dns_endpoint).run(PARALLEL, seconds))
        return None
    (folder / name).mkdir()
    return measure.run_crawl(folder / name, web.urls, [*web.crawl_flags, *CRAWLS[name], "--duration", str(seconds)])


def _figures(trial: Trial, web: list[Plan]) -> list[Figure]:
    name, moments = trial.name, trial.page_moments()

    def percent_allowed(slots: int) -> float:
        return 100 * len(moments) / (slots * allowed_rate(trial.log, web) * trial.seconds)

    if name == "defaults":
        return [
            trial.pages_an_hour(),
            Figure(f"{name}: percent of what politeness allows", percent_allowed(Settings().slots), decimals=1),
            Figure(f"{name}: DNS questions repeated within their TTL", _repeats(trial.log)),
            *trial.costs(),
        ]
    if name == "128 workers":
        return [
            trial.pages_an_hour(),
            Figure(f"{name}: percent of what politeness allows", percent_allowed(128), decimals=1),
            *trial.costs(),
        ]
    if name == WIDE:
        return [
            Figure(f"{name}: pages a second", len(moments) / trial.seconds),
            Figure(f"{name}: seconds to full pace", seconds_to_full_pace(moments, trial.seconds)),
            *trial.costs(),
        ]
    return [trial.pages_an_hour(), trial.busiest_address()]


def allowed_rate(log: Log, web: list[Plan]) -> float:
    """Pages a second of a slot that never idled, on the sites that were met, each for as long as it was."""
    settings, latencies = Settings(), {plan.host: plan.latency for plan in web}
    arrivals = measure.moments_by(log.hits, "host")
    spans = {host: max(moments) - min(moments) + latencies[host] for host, moments in arrivals.items()}
    pages = sum(span / max(settings.delay, latencies[host] / settings.connections) for host, span in spans.items())
    return pages / sum(spans.values())


def seconds_to_full_pace(moments: list[float], seconds: float) -> float:
    """The middle of the first 5 s that are nearly as fast as the run's second half."""

    def rate(start: float, end: float) -> float:
        return (bisect_left(moments, end) - bisect_left(moments, start)) / (end - start)

    full = FULL_PACE * rate(seconds / 2, seconds)
    return next(start for start in range(int(seconds)) if rate(start, start + PACE_SECONDS) >= full) + PACE_SECONDS / 2


def _repeats(log: Log) -> int:
    askings = measure.moments_by(log.questions, "name", "type")
    return sum(later - earlier < TTL for moments in askings.values() for earlier, later in pairwise(moments))
