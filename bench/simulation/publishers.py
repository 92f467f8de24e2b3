"""Sites that publish and edit pages at random moments. All of those are drawn beforehand, so no crawl alters them."""

import random
import time
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from email.utils import formatdate
from string import ascii_lowercase
from typing import Literal
from zlib import crc32

from bench.web.http import Hit, Reply
from crawler.page.http import Request
from crawler.worker.routes import Route
from dnscache.answer import Answer

DAY = 86_400
SECTIONS = 4
ON_HOME_PAGE, ON_SECTION_PAGE, ON_ARCHIVE_PAGE, IN_FEED = 5, 10, 25, 20  # stories
DEAD_LINKS = 10  # on the page /about

Feed = Literal["none", "new pages", "new and edited pages"]


@dataclass(frozen=True, slots=True)
class Plan:
    host: str
    address: str
    stories: int  # at the start
    new_per_day: float
    edits_per_day: tuple[float, float]  # of a story: the bounds of a log-uniform distribution
    feed: Feed
    has_clock: bool  # in each page's footer. It then sends no ETag.


@dataclass(frozen=True, slots=True)
class Story:
    path: str
    section: int
    edits_per_day: float
    written_at: list[float]  # its publication, and each edit


class Publisher:
    def __init__(self, plan: Plan, start: float, end: float, chance: random.Random) -> None:
        self.plan, self.stories = plan, []
        self.fetched_at: dict[str, list[float]] = defaultdict(list)  # by path
        old = sorted(start - chance.uniform(1, 365) * DAY for _ in range(plan.stories))
        for number, published_at in enumerate(old + _moments(plan.new_per_day, start, end, chance)):
            rate = log_uniform(*plan.edits_per_day, chance)
            edits = _moments(rate, max(start, published_at), end, chance)
            self.stories.append(Story(f"/story/{number}", chance.randrange(SECTIONS), rate, [published_at, *edits]))
        self._by_path = {story.path: story for story in self.stories}
        self._published_at = [story.written_at[0] for story in self.stories]
        versions = None if plan.feed == "new and edited pages" else 1
        self._events = sorted((at, story.path) for story in self.stories for at in story.written_at[:versions])

    def answer(self, hit: Hit) -> Reply | None:
        self.fetched_at[hit.target].append(hit.at)
        is_feed = hit.target == "/feed" and self.plan.feed != "none"
        if (body := self._feed(hit.at) if is_feed else self._page(hit.target, hit.at)) is None:
            return None
        headers = {"Content-Type": "application/rss+xml" if is_feed else "text/html"}
        if self.plan.has_clock and not is_feed:
            body += f"<footer>Generated at {time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime(hit.at))}</footer>"
        else:
            headers["ETag"] = f'"{crc32(body.encode())}"'
        is_unchanged = "ETag" in headers and hit.headers.get("if-none-match") == headers["ETag"]
        return Reply(b"", 304, headers) if is_unchanged else Reply(body.encode(), 200, headers)

    def _page(self, path: str, now: float) -> str | None:
        stories, parts = self.stories[: bisect_right(self._published_at, now)], path.split("/")
        if (story := self._by_path.get(path)) and (version := bisect_right(story.written_at, now)):
            return self._html(path, [], f"<p>{self._words(f'{path} {version}', 8)}</p>" + f"<p>{self._words(path, 80)}")
        if path == "/":
            return self._html(path, [it.path for it in stories[-ON_HOME_PAGE:]])
        if path == "/about":
            return self._html(path, [f"/gone/{it}" for it in range(DEAD_LINKS)], f"<p>{self._words(path, 80)}")
        if parts[1] not in ("section", "archive"):
            return None
        paths = [it.path for it in stories if it.section == int(parts[2])]
        if parts[1] == "archive":
            return self._html(path, paths[int(parts[3]) * ON_ARCHIVE_PAGE :][:ON_ARCHIVE_PAGE])
        archives = [f"/archive/{parts[2]}/{it}" for it in range(-(-len(paths) // ON_ARCHIVE_PAGE))]
        return self._html(path, paths[-ON_SECTION_PAGE:] + archives)

    def _html(self, path: str, links: list[str], text: str = "") -> str:
        menu = ["/", *(f"/section/{it}" for it in range(SECTIONS)), "/about"]
        feed = '<link rel="alternate" type="application/rss+xml" href="/feed">' * (self.plan.feed != "none")
        anchors = "".join(f'<a href="{it}">{self._words(it + " title", 4)}</a>' for it in menu + links)
        return f"<!doctype html><title>{self._words(path + ' title', 4)}</title>{feed}{anchors}{text}"

    def _feed(self, now: float) -> str:
        latest = self._events[: bisect_right(self._events, (now, "~"))][-IN_FEED:]
        items = (f"<item><link>{path}</link><pubDate>{formatdate(at)}</pubDate></item>" for at, path in latest[::-1])
        return f"<rss><channel>{''.join(items)}</channel></rss>"

    def _words(self, key: str, count: int) -> str:
        letters = "".join(random.Random(self.plan.host + key).choices(ascii_lowercase, k=6 * count))
        return " ".join(letters[it : it + 6] for it in range(0, len(letters), 6))


class Publishers:
    """A `World`."""

    def __init__(self, sites: list[Publisher]) -> None:
        self.sites = {site.plan.host: site for site in sites}
        self._answers: list[Answer] = []

    def answer(self, hit: Hit) -> Reply | None:
        return self.sites[hit.host].answer(hit)

    def latency(self, host: str) -> float:
        return 0.1

    def kills_worker(self, request: Request) -> bool:
        return False

    def route_to(self, address: str) -> Route:
        return "open"

    def look_up(self, host: str) -> Answer:
        return Answer(host, (self.sites[host].plan.address,) if host in self.sites else (), 300)

    def ask(self, host: str, now: float) -> None:
        self._answers.append(self.look_up(host))

    def collect(self, now: float) -> list[Answer]:
        answers, self._answers = self._answers, []
        return answers


def log_uniform(least: float, most: float, chance: random.Random) -> float:
    return float(least * (most / least) ** chance.random())


def _moments(per_day: float, start: float, end: float, chance: random.Random) -> list[float]:
    """Of a Poisson process."""
    moments: list[float] = []
    while (start := start + chance.expovariate(per_day / DAY)) < end:
        moments.append(start)
    return moments
