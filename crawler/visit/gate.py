"""The one gate that every request passes: blocks, scope, trap rules, robots.txt, the address guard, pace."""

from dataclasses import dataclass

from crawler.page.request import Request
from crawler.page.response import ErrorKind, Failure
from crawler.rules.block_index import Blocks
from crawler.rules.scope import Scope
from crawler.rules.trap_detector import Traps
from crawler.visit.pins import Pins
from crawler.visit.robots import RobotsFiles
from crawler.visit.throttle import Throttles
from crawler.web import robots, sitemaps
from crawler.web.urls import origin_of
from storage.counters import Skip
from storage.frontier.records import QueueEntry
from storage.frontier.url_queue import Queued

NEVER = float("inf")
MAX_WAIT_FOR_SITEMAP_SECONDS = 60  # on another site, while ours has pages to give


@dataclass(frozen=True, slots=True)
class Refused:
    reason: Skip


@dataclass(frozen=True, slots=True)
class Closed:
    """Nothing at this origin can be fetched during this turn."""

    origin: str
    failure: Failure
    blocked_by: str = ""


@dataclass(frozen=True, slots=True)
class Wait:
    until: float = NEVER  # or until an answer comes


@dataclass(slots=True)
class Gate:
    blocks: Blocks
    scope: Scope
    traps: Traps
    robots_files: RobotsFiles
    pins: Pins
    paces: Throttles
    max_page_bytes: int

    def early_refusal(self, entry: QueueEntry) -> Skip | None:
        """Why the URL is not worth queueing, by what is known so far."""
        if reason := self._unwanted(entry, is_provisional=True):
            return reason
        return Skip.ROBOTS if self.robots_files.forbid_early(origin_of(entry.url).text, entry.url) else None

    def check(self, queued: Queued, is_provisional: bool, now: float) -> Request | Refused | Closed | Wait:
        """The request is for the URL's robots.txt as long as that is unread."""
        origin = origin_of(queued.entry.url).text
        robots_file = self.robots_files.file(origin, now)
        if reason := self._unwanted(queued.entry, is_provisional=is_provisional):
            return Refused(reason)
        if self.robots_files.forbid(origin, queued.entry.url):
            return Refused(Skip.ROBOTS)
        if robots_file.failure:
            return Closed(origin, Failure(ErrorKind(robots_file.failure[0]), robots_file.failure[1]))

        url = robots_file.next_url or queued.entry.url
        destination = origin_of(url)
        pin = self.pins.get(destination, now)
        if pin is None:
            return Wait()
        # A prefix such as /r must not close a whole site by hiding its rules.
        by_name = (
            self.blocks.on_site(destination.site)
            if url == f"{destination.text}/robots.txt"
            else self.blocks.on_url(url)
        )
        if block := by_name or self.blocks.on_addresses(pin.addresses, destination.site):
            if not robots_file.next_url:
                return Refused(Skip.BLOCKED)
            return Closed(
                origin, Failure(ErrorKind.ROBOTS, f"{url} is blocked, so the rules cannot be read"), block.key
            )
        if failure := pin.failure(destination.port):
            self.robots_files.close(origin, failure, now)
            return Closed(origin, failure)

        if (throttle := self.paces.of(destination.site)) is not self.paces.own:
            if rules := self.robots_files.rules(destination.text):
                throttle.obey_crawl_delay(rules.crawl_delay)
            if queued.entry.is_sitemap and throttle.ready_at > now + MAX_WAIT_FOR_SITEMAP_SECONDS:
                return Refused(Skip.SITEMAP_HOST_PAUSED)
            self.paces.own.wait(0, throttle.ready_at)
        if now < (ready_at := max(self.paces.own.ready_at, queued.entry.not_before)):
            return Wait(ready_at)
        if robots_file.next_url:
            return Request(url, destination, pin.addresses, robots.MAX_BYTES, robots_of=origin)
        if queued.entry.is_sitemap:
            return Request(url, destination, pin.addresses, self.max_page_bytes, queued, sitemap=sitemaps.Reader(url))
        return Request(url, destination, pin.addresses, self.max_page_bytes, queued)

    def _unwanted(self, entry: QueueEntry, *, is_provisional: bool) -> Skip | None:
        if self.blocks.on_url(entry.url):
            return Skip.BLOCKED
        if entry.is_seed:
            return None
        if entry.is_sitemap:
            return self.scope.sitemap_refusal(entry.url)
        if reason := self.scope.refusal(entry.url):
            return reason
        if self.scope.is_too_deep(entry.depth):
            return Skip.DEPTH
        return Skip.TRAP if is_provisional and self.traps.refuse(entry) else None
