"""Sites that answer in 1 to 10 s behind DNS that takes up to 10 s: how fast, and how hard on the busiest address?"""

import asyncio
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from statistics import mean

from bench.measure import most_within, run_crawl
from bench.naive import NaiveCrawler
from bench.report import Target, print_table
from bench.web.content import Plan
from bench.web.hosting import nth_address
from bench.web.process import Log, WebProcess

SITES = 3000
TTL = 120  # short enough for names to expire during the run
WINDOW_SECONDS = 300
SMALL_HOSTINGS = 25


def plans(seed: int, site_pages: int | None) -> list[Plan]:
    """A quarter of the sites share one address, a quarter share 25, and the rest have their own."""
    chance = random.Random(seed)
    hosts = [f"site{number}.example" for number in range(SITES)]
    return [
        Plan(
            host,
            nth_address(chance.choice([0, chance.randint(1, SMALL_HOSTINGS), 100 + number, 100 + number])),
            pages=site_pages or round(10 ** chance.uniform(1, 4)),
            latency=chance.uniform(1, 10),
            dns_latency=chance.uniform(0, 10),
            neighbours=tuple(chance.sample(hosts, 3)),
        )
        for number, host in enumerate(hosts)
    ]


def run(folder: Path, seconds: float, seed: int, site_pages: int | None) -> list[Target]:
    print(f"Slow web: {SITES:,} sites; three crawlers, each on its own copy, for {seconds:.0f} s.", flush=True)
    planned = plans(seed, site_pages)
    with ExitStack() as stack:
        single, parallel, ours = webs = [stack.enter_context(WebProcess(planned, TTL)) for _ in range(3)]
        end = time.time() + seconds
        with ThreadPoolExecutor() as pool:
            peers = [
                pool.submit(asyncio.run, NaiveCrawler(web.urls, web.dns_endpoint).run(requests, seconds))
                for web, requests in ((single, 1), (parallel, 128))
            ]
            cost = run_crawl(folder, ours.urls, [*ours.crawl_flags, "--duration", str(seconds)])
            for peer in peers:
                peer.result()
        logs = [web.log() for web in webs]

    names = "one request at a time", "128 in parallel, no caps", "sitewalk's defaults"
    figures = [(_pages(log, end) / seconds * 3600, _busiest_address(log)) for log in logs]
    rows = [[name, f"{hourly:,.0f}", f"{busiest:,}"] for name, (hourly, busiest) in zip(names, figures, strict=True)]
    print_table([["", "pages an hour", "busiest address, requests in 5 minutes"], *rows])
    visited = {hit.host for hit in logs[2].hits}
    latency = mean(plan.latency for plan in planned if plan.host in visited)
    print(f"sitewalk met {len(visited)} sites, which answer in {latency:.1f} s on average (the whole web: 5.5 s).")
    return [
        Target("pages an hour", figures[2][0], "at least", 20_000),
        Target("requests to one address in 5 minutes", figures[2][1], "at most", 600),
        Target(
            f"DNS questions repeated within their TTL, of {len(logs[2].questions):,}", _repeats(logs[2]), "at most", 0
        ),
        Target("anonymous memory of all processes, MB", cost.peak_anonymous_bytes / 1e6, "under", 250),
    ]


def _pages(log: Log, end: float) -> int:
    served = (hit for hit in log.hits if hit.status == 200 and hit.target != "/robots.txt" and hit.answered_at <= end)
    return len({(hit.host, hit.target) for hit in served})


def _busiest_address(log: Log) -> int:
    arrivals = defaultdict(list)
    for hit in log.hits:
        arrivals[hit.address].append(hit.at)
    return max((most_within(moments, WINDOW_SECONDS) for moments in arrivals.values()), default=0)


def _repeats(log: Log) -> int:
    askings = defaultdict(list)
    for asked in log.questions:
        askings[asked.name, asked.type].append(asked.at)
    return sum(later - earlier < TTL for moments in askings.values() for earlier, later in pairwise(moments))
