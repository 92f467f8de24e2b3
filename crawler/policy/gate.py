"""The one gate that every request passes: scope, robots.txt, the address guard, pace."""

from collections.abc import Callable
from dataclasses import dataclass

from crawler.policy.exchange import Failure, Request, Trouble
from crawler.policy.pace import Pace
from crawler.policy.permissions import Permissions
from crawler.policy.pins import Pins
from crawler.policy.scope import Scope
from crawler.web import media, robots
from crawler.web.urls import origin_of
from storage.lane import Queued
from storage.records import Entry

NEVER = float("inf")


@dataclass(frozen=True, slots=True)
class Refused:
    reason: str


@dataclass(frozen=True, slots=True)
class Closed:
    """Nothing at this origin can be fetched during this turn."""

    origin: str
    failure: Failure


@dataclass(frozen=True, slots=True)
class Wait:
    until: float = NEVER  # or until an answer comes


@dataclass(slots=True)
class Gate:
    scope: Scope
    permissions: Permissions
    pins: Pins
    pace: Pace
    max_page_bytes: int
    next_request_to: Callable[[str], float]  # the stored pace of another site

    def early_refusal(self, entry: Entry) -> str | None:
        """Why the URL is not worth queueing, by what is known so far."""
        if reason := self._unwanted(entry):
            return reason
        return "robots.txt" if self.permissions.forbid_early(origin_of(entry.url).text, entry.url) else None

    def check(self, queued: Queued, now: float) -> Request | Refused | Closed | Wait:
        """The request is for the URL's robots.txt as long as that is unread."""
        origin = origin_of(queued.entry.url).text
        robots_file = self.permissions.file(origin, now)
        if reason := self._unwanted(queued.entry):
            return Refused(reason)
        if self.permissions.forbid(origin, queued.entry.url):
            return Refused("robots.txt")
        if robots_file.failure:
            return Closed(origin, Failure(Trouble(robots_file.failure[0]), robots_file.failure[1]))

        url = robots_file.next_url or queued.entry.url
        destination = origin_of(url)
        pin = self.pins.get(destination, now)
        if pin is None:
            return Wait()
        if failure := pin.failure(destination.port):
            self.permissions.close(origin, failure, now)
            return Closed(origin, failure)

        if destination.site == self.pins.needs.other_site:
            self.pace.wait(0, self.next_request_to(destination.site))
        if now < self.pace.ready_at:
            return Wait(self.pace.ready_at)
        if robots_file.next_url:
            return Request(url, destination, pin.addresses, robots.MAX_BYTES, robots_of=origin)
        return Request(url, destination, pin.addresses, self.max_page_bytes, queued)

    def _unwanted(self, entry: Entry) -> str | None:
        if entry.is_seed:
            return None
        if not self.scope.admits(entry.url):
            return "out of scope"
        return "media type" if media.names_other_type(entry.url) else None
