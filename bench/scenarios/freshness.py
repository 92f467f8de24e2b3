"""A simulated month of revisits: how soon are new pages found, and how many stored pages are stale?

Both crawls run sitewalk's scheduler and visits. In the oldest-first one all pages have one level, nothing is moved
forward, and no feed is read. Its budget is raised until it makes at least as many requests.
"""

import dataclasses
import random
import tempfile
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import fmean, quantiles
from typing import NamedTuple, get_args
from unittest.mock import patch

from bench.figures import Figure
from bench.simulation.crawl import SimulatedCrawl
from bench.simulation.publishers import DAY, Feed, Plan, Publisher, Publishers, Story, log_uniform
from crawler.settings.model import Settings
from crawler.visit import history, news
from storage.directory import CrawlDirectory
from storage.shards.store import PageStore
from storage.sites.intake import Seeding
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.records import NewSeed, Seed

SITES = 18
STORIES = 150, 600
NEW_PER_DAY = 0.1, 10
EDITS_PER_DAY = 0.0001, 1
EVEN_EDITS_PER_DAY = 0.03, 0.03
QUIET_EDITS_PER_DAY = 0.01  # and fewer
SETTINGS = Settings(workers=1, sites_per_worker=SITES, delay=0, revisit=2 * DAY, pages_per_visit=40)
START = 2_000_000_000
DAYS = 30
_FIRST_VISIT_SECONDS = 600


class Month(NamedTuple):
    sites: list[Publisher]
    end: float

    @property
    def requests(self) -> int:
        """With those for robots.txt and feeds."""
        return sum(at >= START for site in self.sites for times in site.fetched_at.values() for at in times)

    def delays(self, is_meant: Callable[[Plan], bool] = lambda _: True) -> list[float]:
        """In hours, for each new page. One that is never found counts until the month's end."""
        stories = ((site, it) for site in self.sites if is_meant(site.plan) for it in site.stories)
        return [self._wait(site, it, it.written_at[0]) / 3600 for site, it in stories if it.written_at[0] >= START]

    def stale_share(self, is_meant: Callable[[Story], bool] = lambda _: True) -> float:
        """In percent, over the month: of the stories that are stored, those that have been edited since."""
        stale = stored = 0.0
        for site, story in ((each, it) for each in self.sites for it in each.stories if is_meant(it)):
            if times := site.fetched_at.get(story.path):
                stored, until = stored + self.end - max(START, times[0]), times[0]
                for edited_at in story.written_at:
                    if edited_at > until:
                        until = edited_at + self._wait(site, story, edited_at)
                        stale += until - edited_at
        return 100 * stale / stored

    def _wait(self, site: Publisher, story: Story, since: float) -> float:
        times = [*site.fetched_at.get(story.path, ()), self.end]
        return times[bisect_left(times, since)] - since


def run(folder: Path, seed: int) -> list[Figure]:
    ours, oldest = compare(folder, draw_plans(seed, SITES), seed, DAYS)
    even = [
        dataclasses.replace(it, edits_per_day=EVEN_EDITS_PER_DAY, feed="none", new_per_day=NEW_PER_DAY[0])
        for it in draw_plans(seed, SITES // 3)
    ]
    measures: dict[str, Callable[[Month], float]] = {
        "mean hours to find a new page": lambda it: fmean(it.delays()),
        "  on sites with a feed": lambda it: fmean(it.delays(lambda plan: plan.feed != "none")),
        "  on sites without": lambda it: fmean(it.delays(lambda plan: plan.feed == "none")),
        "hours to find 95% of new pages": lambda it: quantiles(it.delays(), n=20)[-1],
        "stale pages, %": Month.stale_share,
        "  among those edited less than every 100 days": lambda it: it.stale_share(_is_quiet),
    }
    delay_ratio = fmean(ours.delays()) / fmean(oldest.delays())
    figures = [
        Figure("requests", ours.requests, "at most", oldest.requests),
        Figure("delay to a new page, over oldest-first's", delay_ratio, decimals=3),
        Figure("stale pages, over oldest-first's", ours.stale_share() / oldest.stale_share(), decimals=3),
    ]
    for what, measure in measures.items():
        figures += [Figure(what, measure(ours), decimals=2), Figure("    oldest-first", measure(oldest), decimals=2)]
    ours, oldest = compare(folder, even, seed, DAYS)
    what = "stale pages if all change alike, over oldest-first's"
    return [*figures, Figure(what, ours.stale_share() / oldest.stale_share(), decimals=3)]


def draw_plans(seed: int, count: int) -> list[Plan]:
    """Half of the sites have no feed, and a sixth have one that lists edits too."""
    chance, (none, new, edited) = random.Random(seed), get_args(Feed)
    return [
        Plan(
            f"site{number}.example",
            f"203.0.113.{number + 1}",
            round(log_uniform(*STORIES, chance)),
            log_uniform(*NEW_PER_DAY, chance),
            EDITS_PER_DAY,
            [none, new, none, edited, none, new][number % 6],
            has_clock=number % 4 < 2,
        )
        for number in range(count)
    ]


def compare(folder: Path, plans: list[Plan], seed: int, days: int) -> tuple[Month, Month]:
    """sitewalk's month, and that of oldest-first with the least budget that gives it as many requests."""
    ours, months = _live(folder, plans, seed, days, SETTINGS), {}
    too_few, enough, budget = 0, None, SETTINGS.pages_per_visit
    while too_few + 1 != enough:
        with _oldest_first():
            settings = dataclasses.replace(SETTINGS, pages_per_visit=budget, feeds=False)
            month = months[budget] = _live(folder, plans, seed, days, settings)
        too_few, enough = (too_few, budget) if month.requests >= ours.requests else (budget, enough)
        if ours.requests <= month.requests <= 1.02 * ours.requests:
            break
        budget = max(too_few + 1, min(round(budget * ours.requests / month.requests), (enough or 10**6) - 1))
    return ours, months[enough or 0]


def _is_quiet(story: Story) -> bool:
    return story.edits_per_day < QUIET_EDITS_PER_DAY


@contextmanager
def _oldest_first() -> Iterator[None]:
    with (
        patch.object(history, "after_fetch", lambda *_: (None, history.EVERY_VISIT)),
        patch.object(news, "fetch_first", lambda *_: True),
    ):
        yield


def _live(folder: Path, plans: list[Plan], seed: int, days: int, settings: Settings) -> Month:
    """The first visit takes each site whole, just before the month. So no page has a history when it begins."""
    end = START + days * DAY
    sites = [Publisher(plan, START, end, random.Random(f"{seed} {plan.host}")) for plan in plans]
    with ExitStack() as cleanup:
        directory = CrawlDirectory(Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=folder))))
        queue = cleanup.enter_context(closing(LocalSiteQueue(directory.sites, writable=True)))
        pages = cleanup.enter_context(closing(PageStore(directory, writable=True)))
        queue.add_seeds([NewSeed(it.host, it.host, it.host, Seed(f"http://{it.host}/")) for it in plans], Seeding())
        whole = dataclasses.replace(settings, pages_per_visit=10_000)
        crawl = SimulatedCrawl(Publishers(sites), whole, queue, pages, START - _FIRST_VISIT_SECONDS)
        crawl.run_until(START)
        crawl.settings = settings
        crawl.restart()
        crawl.run_until(end)
    return Month(sites, end)
