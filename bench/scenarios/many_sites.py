"""A ranking of many sites: what do adding it, starting, asking for the status and keeping it cost?"""

import random
import time
from contextlib import closing
from pathlib import Path
from string import ascii_lowercase

from bench.figures import Figure
from bench.measure import finish, run_command, start
from bench.web.content import Plan
from bench.web.hosting import nth_address
from bench.web.process import WebProcess
from crawler.supervisor import revisit
from crawler.visit.turn import TurnReport
from storage.counters import Counters
from storage.db.compaction import size_of
from storage.directory import CrawlDirectory
from storage.frontier.site_state import VisitStats
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.records import ExtraHosts

LIVE_SITES = 300  # at the top of the ranking; DNS denies the rest
CRAWL_SECONDS = 20
MOST_VISITED = 1_000_000  # beyond it, recording a visit to each takes too long to be worth it


def run(folder: Path, count: int) -> list[Figure]:
    plans = [Plan(f"site{number}.example", nth_address(number), 20, latency=0.1) for number in range(LIVE_SITES)]
    directory = CrawlDirectory(folder / "crawl")
    with WebProcess(plans) as web:
        write_ranking(folder / "ranking.csv", web.urls, count)
        adding = run_command(folder, "add", "--seeds", str(folder / "ranking.csv"))
        added_bytes = size_of(directory.sites)

        status_seconds: list[float] = []
        began = time.time()

        def ask_for_status() -> None:
            if time.time() > began + 5 * (len(status_seconds) + 1):
                status_seconds.append(run_command(folder, "status", "--json").seconds)

        process = start(folder, "crawl", *web.crawl_flags, "--duration", str(CRAWL_SECONDS))
        crawling = finish(folder, process, ask_for_status)
        first_request = web.log().hits[0].at - began

    figures = [
        Figure("sites added a second", count / adding.seconds),
        Figure("anonymous memory of add, MB", adding.peak_anonymous_bytes / 1e6),
        Figure("seconds from starting to the first request", first_request, decimals=2),
        Figure("seconds for status, at most", max(status_seconds), decimals=2),
        Figure("anonymous memory of the crawl, MB", crawling.peak_anonymous_bytes / 1e6),
        Figure("bytes of disk a site", added_bytes / count),
    ]
    if count <= MOST_VISITED:
        _record_visits(directory)
        figures.append(Figure("the same once each has a visit recorded", size_of(directory.sites) / count))
    return figures


def write_ranking(path: Path, live_urls: list[str], count: int) -> None:
    """Like a real one, it is in no order of names, and a fifth of its names have three labels."""
    chance = random.Random(1)
    with path.open("w") as file:
        file.writelines(f"{rank},{url}\n" for rank, url in enumerate(live_urls, 1))
        for rank in range(len(live_urls) + 1, count + 1):
            label = "".join(chance.choices(ascii_lowercase, k=chance.randint(6, 16)))
            file.write(f"{rank},{label}.{chance.choice(['com', 'org', 'net', 'de', 'co.uk'])}\n")


def _record_visits(directory: CrawlDirectory) -> None:
    """Through the queue's own interface. A fifth of the sites fail."""
    stats, now = VisitStats(1, 1234, answered=1234, responses=1235, response_seconds=700.1, seconds=1300.5), time.time()
    with closing(LocalSiteQueue(directory.sites, writable=True)) as queue:
        while claimed := queue.claim(1000, now, {}):
            sites = [turn.site for turn in queue.begin([site.name for site in claimed], now)]
            for site in sites:
                if site.order % 5:
                    report = TurnReport(site.name, "finished", stats, now, ExtraHosts())
                    site.history = revisit.after_turn(site.history, report, 604_800, now)
                else:
                    site.history = revisit.failed(site.history, f"DNS knows no address for {site.name}", now)
            queue.release(sites, Counters())
