"""The one gate that every request passes: the URL rules, robots.txt, the address guard and the throttle."""

from math import inf
from typing import NamedTuple

from msgspec import Struct

from crawler.page.http import ErrorKind, Failure, Prerequisite, Request
from crawler.rules.rule import Link, Refusal, SiteContext
from crawler.rules.url_rules import judge
from crawler.visit import cookies, issuers, site_headers
from crawler.visit.address_pins import Pins
from crawler.visit.robots import RobotsFiles
from crawler.visit.tdmrep import TdmrepFiles
from crawler.visit.throttle import Throttles
from crawler.web import headers, robots, sitemaps, tdmrep
from crawler.web.urls import origin_of
from storage.counters import Skip
from storage.frontier.records import Queued
from storage.frontier.session import SiteSession
from storage.frontier.site_state import RobotsFile

MAX_WAIT_FOR_OTHER_SITE_SECONDS = 60  # unless it has our robots.txt
_MAX_BYTES: dict[Prerequisite, int] = {
    "robots.txt": robots.MAX_BYTES,
    "certificates": 0,
    "issuer": issuers.MAX_BYTES,
    "tdmrep.json": tdmrep.MAX_BYTES,
}


class Closed(NamedTuple):
    """Nothing at this origin can be fetched during this turn."""

    origin: str
    failure: Failure
    blocked_by: str = ""


class Wait(NamedTuple):
    until: float = inf  # or until an answer comes


class Gate(Struct):
    site: SiteContext
    session: SiteSession
    robots: RobotsFiles
    tdmrep: TdmrepFiles
    pins: Pins
    throttles: Throttles

    def check(self, queued: Queued, now: float) -> Request | Refusal | Closed | Wait:
        """The request is for a prerequisite of the URL's origin, such as its robots.txt, as long as one is unread."""
        entry, blocks, link = queued.entry, self.site.blocks, Link.of(queued.entry)
        robots_file = self.robots.file(origin := origin_of(entry.url).text, now)
        if entry.source and self.session.is_settled(entry.url):  # a fruitful page has linked to it since
            link.entry = None
        if isinstance(verdict := judge(link, self.site), Refusal):
            return verdict
        if robots_file.failure:
            return Closed(origin, Failure(ErrorKind(robots_file.failure[0]), robots_file.failure[1]))

        prerequisite, url = self._prerequisite(origin, robots_file, entry.is_sitemap) or (None, entry.url)
        destination = origin_of(url)
        # A prefix such as /r must not close a whole site by hiding its rules.
        by_name = blocks.on_site(destination.site) if url == f"{destination.text}/robots.txt" else blocks.on_url(url)
        if (pin := self.pins.get(destination, now, is_blocked=bool(by_name))) is None:
            return Wait()
        block = by_name or blocks.on_addresses(pin.all_addresses, destination.site)
        known_failure = self.robots.known_failure(destination.port, pin.addresses) if prerequisite else None
        failure, throttle = pin.failure(destination.port) or known_failure, self.throttles.of(destination.site)
        is_resting = throttle is not self.throttles.own and throttle.ready_at > now + MAX_WAIT_FOR_OTHER_SITE_SECONDS
        if prerequisite == "tdmrep.json" and (block or failure or is_resting):
            self.tdmrep.give_up(origin)
            return self.check(queued, now)
        if robots_file.issuer_search and (block or is_resting):
            failure = Failure(ErrorKind.TLS, f"{url} is blocked" if block else f"{url} may not be asked yet")
        elif block and prerequisite:
            words = f"{url} is blocked, so the rules cannot be read"
            return Closed(origin, Failure(ErrorKind.ROBOTS, words), block.key)
        elif block:
            return Refusal(Skip.BLOCKED)
        if failure:
            return Closed(origin, self.robots.close(origin, failure, now))

        if throttle is not self.throttles.own:
            if rules := self.robots.rules_for(url):
                throttle.obey_crawl_delay(rules.crawl_delay)
            if entry.is_sitemap and throttle.ready_at > now + MAX_WAIT_FOR_OTHER_SITE_SECONDS:
                return Refusal(Skip.SITEMAP_HOST_PAUSED)
            self.throttles.own.wait(0, throttle.ready_at)
        if now < (ready_at := max(self.throttles.own.ready_at, entry.not_before)):
            return Wait(ready_at)

        state = self.session.state
        request = Request(url, destination, pin.addresses, self.site.settings.max_page_size)
        request.http1_only, request.issuers = now < state.http1_until, state.issuers
        request.cookies = cookies.to_send(url, self.session.visit_state)
        request.site_headers = site_headers.to_send(destination, self.site)
        if prerequisite:
            request.prerequisite, request.for_origin, request.max_bytes = prerequisite, origin, _MAX_BYTES[prerequisite]
            return request
        request.queued = queued
        if entry.is_sitemap:
            request.sitemap = sitemaps.Reader(url)
            # A visit reads a sitemap whole, since it may not have had room for all that the last one named.
            if (reading := self.session.last_reading(url)) and (reading.kind == "feed" or entry.urgency):
                is_wanted_whole = reading.has_refused and self.site.record.history.is_recrawl
                request.conditions = [] if is_wanted_whole else reading.conditions
        elif not (self.session.is_new(queued) or entry.is_repeat) and (page := self.session.page_record(url)):
            request.conditions = headers.conditions(page.headers) if page.is_good and not page.truncated else []
        return request

    def _prerequisite(self, origin: str, file: RobotsFile, is_sitemap: bool) -> tuple[Prerequisite, str] | None:
        if file.next_url and file.issuer_search:
            return "issuer" if file.issuer_search.has_url else "certificates", file.next_url
        if file.next_url:
            return "robots.txt", file.next_url
        if is_sitemap or not (url := self.tdmrep.next_url(origin)):
            return None
        if (rules := self.robots.rules_for(url)) and not rules.allow(url):
            self.tdmrep.give_up(origin)
            return None
        return "tdmrep.json", url
