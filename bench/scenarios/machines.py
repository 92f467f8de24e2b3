"""Where politeness is the limit, do three machines bring three times the pages of one, and press no server harder?"""

import random
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from bench import measure
from bench.figures import Figure
from bench.postgres import Postgres
from bench.web.content import Plan
from bench.web.hosting import nth_address
from bench.web.http import Hit
from bench.web.process import WebProcess
from crawler import open_crawl
from storage import request_log
from storage.directory import CrawlDirectory

SITES, HOSTINGS, MACHINES = 1000, 5, 3
LATENCY = 0.3  # under the delay, which is then the limit
WINDOW_SECONDS = 60
MOST_IN_WINDOW = 2 * (WINDOW_SECONDS + 1)  # two sites at an address, at a request a second
LEAST_GAP = 0.999  # the log has milliseconds


def run(folder: Path, seconds: float, seed: int) -> list[Figure]:
    """The lone machine uses no coordinator. It runs at the same time, on its own copy of the web."""
    plans = _plans(seed)
    with Postgres() as server, WebProcess(plans) as lone_web, WebProcess(plans) as web, ThreadPoolExecutor(4) as pool:
        sharing = [*web.crawl_flags, "--coordinator", server.new_database()]
        crawls = {"lone": (lone_web.urls, lone_web.crawl_flags)} | {
            f"{n}": (web.urls, sharing) for n in range(MACHINES)
        }

        def crawl(name: str) -> measure.Cost:
            (folder / name).mkdir()
            return measure.run_crawl(folder / name, crawls[name][0], [*crawls[name][1], "--duration", str(seconds)])

        began = time.time()
        lone_cost, *costs = pool.map(crawl, crawls)
        lone_hits, hits = lone_web.log().hits, web.log().hits
    lone_pages, pages = (len(_pages(it, began + seconds)) for it in (lone_hits, hits))
    directories = [CrawlDirectory(folder / name / "crawl") for name in crawls if name != "lone"]
    stored = list(map(_stored, directories))
    busiest = max(measure.most_within(it, WINDOW_SECONDS) for it in measure.moments_by(hits, "address").values())
    sent = _least_gap(_sent(directories))
    seen, lone_seen = (_least_gap(measure.moments_by(it, "host").values()) for it in (hits, lone_hits))
    return [
        Figure("pages of one machine", lone_pages),
        Figure("pages of three", pages),
        Figure("three over one", pages / lone_pages, decimals=2),
        Figure("pages stored on two machines", sum(map(len, stored)) - len(set().union(*stored)), "at most", 0),
        Figure("most requests to an address in a minute", busiest, "at most", MOST_IN_WINDOW),
        Figure("shortest gap at a site in the three request logs, seconds", sent, "at least", LEAST_GAP, 3),
        Figure("and as the server noted arrivals", seen, decimals=3),
        Figure("and as the lone machine's server did", lone_seen, decimals=3),
        Figure("CPU-seconds of the one", lone_cost.cpu_seconds, decimals=1),
        Figure("CPU-seconds of each of the three", sum(it.cpu_seconds for it in costs) / MACHINES, decimals=1),
    ]


def _plans(seed: int) -> list[Plan]:
    """Half of the sites share a few addresses."""
    chance, hosts = random.Random(seed), [f"site{number}.example" for number in range(SITES)]
    return [
        Plan(
            host,
            nth_address(chance.randrange(HOSTINGS) if chance.random() < 0.5 else 100 + number),
            pages=round(10 ** chance.uniform(1, 3)),
            latency=LATENCY,
            neighbours=tuple(chance.sample(hosts, 3)),
        )
        for number, host in enumerate(hosts)
    ]


def _pages(hits: list[Hit], until: float) -> set[tuple[str, str]]:
    served = (hit for hit in hits if hit.status == 200 and hit.answered_at <= until)
    return {(hit.host, hit.target) for hit in served if hit.target != "/robots.txt"}


def _stored(directory: CrawlDirectory) -> set[str]:
    with open_crawl(directory.path) as crawl:
        return {page.url for page in crawl.pages()}


def _sent(directories: list[CrawlDirectory]) -> list[list[float]]:
    moments = defaultdict(list)
    for directory in directories:
        for line in request_log.read(directory, b"http", 0):
            moments[urlsplit(line.url).hostname].append(line.milliseconds / 1000)
    return list(map(sorted, moments.values()))


def _least_gap(series: Iterable[list[float]]) -> float:
    return round(min(later - earlier for moments in series for earlier, later in pairwise(moments)), 3)
