"""When a site may get its next request. That time moves earlier only when the user lowers the delay."""

from collections.abc import Callable

from crawler.page import retries
from crawler.page.http import Request, Response
from crawler.settings.model import Settings
from crawler.visit import rate_limit
from crawler.web import headers
from storage.frontier.records import QueueEntry
from storage.frontier.site_state import SiteState
from storage.sites.records import SitePace

MAX_WAIT_SECONDS = 365 * 86_400  # for Crawl-delay and Retry-After

LEAST_BACKOFF_BASE_SECONDS = 0.1
MAX_BACKOFF_SECONDS = 8  # or this many times the usual gap:
MAX_BACKOFF_FACTOR = 4
_MAX_BACKOFF_LEVEL = 7

# A server has slowed down if its latest answers take this many times, and this much, longer than is usual for it.
SLOWED_FACTOR = 2
SLOWED_BY_SECONDS = 0.5
MAX_SLOWED_GAP_SECONDS = 60
RECENT_ANSWERS = 5
_USUAL_ANSWERS = 50
_USUAL_ANSWERS_WHILE_SLOWED = 200  # a lasting change is accepted in the end


class Throttle:
    def __init__(self, state: SiteState, delay: float) -> None:
        self._state, self._delay = state, delay
        self._last_start = 0.0
        self._paused_until = state.next_request_at  # for any reason but the gap after the last start

    @property
    def ready_at(self) -> float:
        return self._state.next_request_at

    @property
    def crawl_delay(self) -> float:
        return self._state.crawl_delay

    @property
    def usual_gap(self) -> float:
        return max(self._delay, self._state.crawl_delay)

    @property
    def gap(self) -> float:
        gap = max(self.usual_gap, limit.gap) if (limit := self._state.rate_limit) else self.usual_gap
        if level := self._state.backoff_level:
            longest = max(MAX_BACKOFF_SECONDS, MAX_BACKOFF_FACTOR * self.usual_gap, 2 * gap)
            gap = min(max(gap, LEAST_BACKOFF_BASE_SECONDS) * 2.0**level, longest)
        # A slowed server rests for as long as it works.
        return max(gap, min(2 * slowed, MAX_SLOWED_GAP_SECONDS)) if (slowed := self.slowed_seconds) else gap

    @property
    def slowed_seconds(self) -> float:
        """How long the server now takes to answer, or 0 if that is about as long as usual."""
        recent = self._state.stats.recent_waits
        if len(recent) < RECENT_ANSWERS or max(recent) <= SLOWED_BY_SECONDS:
            return 0
        return median if self._is_unusual(median := sorted(recent)[RECENT_ANSWERS // 2]) else 0

    def request_started(self, now: float) -> None:
        if limit := self._state.rate_limit:  # a pause between turns or for Retry-After says little about the limit
            longest = max(self.gap, MAX_BACKOFF_SECONDS)
            limit.seconds += min(now - self._last_start, longest) if self._last_start else self.gap
        self._last_start = now
        self._state.next_request_at = max(self._state.next_request_at, self._end_of_gap)

    def wait(self, seconds: float, now: float) -> None:
        self._paused_until = max(self._paused_until, now + min(seconds, MAX_WAIT_SECONDS))
        self._state.next_request_at = max(self._state.next_request_at, self._paused_until)

    def change_delay(self, delay: float) -> None:
        """The gap that is under way follows it. A pause that the site has asked for stays."""
        has_changed, self._delay = delay != self._delay, delay
        if has_changed and self._last_start:
            self._state.next_request_at = max(self._paused_until, self._end_of_gap)

    def obey_crawl_delay(self, seconds: float) -> bool:
        """The origins of a site share one pace, so the longest that this visit has read counts. True if it grew."""
        stats, before = self._state.stats, self.usual_gap
        self._state.crawl_delay = stats.crawl_delay = max(stats.crawl_delay, min(seconds, MAX_WAIT_SECONDS))
        if self._last_start:
            self.wait(seconds, self._last_start)
        return self.usual_gap > before

    def obey_retry_after(self, response: Response, now: float) -> bool:
        """True if a pause was asked for."""
        if response.is_good:
            return False
        asked, date = response.fields.get("retry-after", ()), response.header("date") or ""
        if seconds := max((headers.retry_after(it, response.arrived_at, date) or 0 for it in asked), default=0):
            self.wait(seconds, now)
        return bool(seconds)

    def obey_shared(self, pace: SitePace, now: float) -> None:
        self._state.crawl_delay = max(self._state.crawl_delay, pace.crawl_delay)
        self.wait(pace.ready_at - now, now)

    def back_off(self, now: float) -> None:
        self._state.backoff_level = min(self._state.backoff_level + 1, _MAX_BACKOFF_LEVEL)
        self.wait(self.gap, now)

    def answered(self, entry: QueueEntry | None, response: Response, now: float, *, is_new: bool) -> None:
        """A robots.txt has no entry."""
        if entry and not entry.is_sitemap and not response.is_error:
            self._page_took(response.waited)
        self._learn_rate_limit(response, is_retry=bool(entry and entry.attempts))
        if entry is None:
            is_overloaded = retries.is_robots_worth_repeating(response)
        else:
            # Other pages came between the tries of a new one, so its second 500 says that the page is broken.
            is_broken_page = response.status == 500 and entry.attempts and is_new
            is_overloaded = retries.shows_overload(response) and not is_broken_page
        if is_overloaded:
            self.back_off(now)
        elif not response.failure:
            self._state.backoff_level //= 2

    @property
    def _end_of_gap(self) -> float:
        return self._last_start + min(self.gap, MAX_WAIT_SECONDS)

    def _learn_rate_limit(self, response: Response, *, is_retry: bool) -> None:
        state = self._state
        if retries.shows_rate_limit(response):
            if is_retry and state.rate_limit and state.rate_limit.gap:  # the URL may be refused at any pace
                return
            state.rate_limit = rate_limit.after_refusal(state.rate_limit, is_explicit=response.status == 429)
        elif state.rate_limit and response.status:
            state.rate_limit = rate_limit.after_acceptance(state.rate_limit, self.usual_gap)

    def _page_took(self, seconds: float) -> None:
        """From the request to its final status, so that a long page is not taken for a slow server."""
        state = self._state
        state.stats.recent_waits = [*state.stats.recent_waits[1 - RECENT_ANSWERS :], seconds]
        is_unusual = state.timed_pages >= RECENT_ANSWERS and self._is_unusual(seconds)
        state.timed_pages += not is_unusual
        weight = _USUAL_ANSWERS_WHILE_SLOWED if is_unusual else min(state.timed_pages, _USUAL_ANSWERS)
        state.usual_wait += (seconds - state.usual_wait) / weight

    def _is_unusual(self, seconds: float) -> bool:
        return seconds > max(SLOWED_FACTOR * self._state.usual_wait, self._state.usual_wait + SLOWED_BY_SECONDS)


class Throttles:
    """A visit's own throttle, and that of each other site from which it fetches a robots.txt or a sitemap."""

    def __init__(
        self, site: str, state: SiteState, settings: Settings, state_of: Callable[[str], SiteState | None]
    ) -> None:
        self.own = Throttle(state, settings.for_site(site).delay)
        self._by_site, self._settings, self._state_of = {site: self.own}, settings, state_of
        self._shared: set[str] = set()  # sites of which other machines know a pace

    def obey_shared(self, paces: list[SitePace], now: float) -> None:
        for pace in paces:
            self._shared.add(pace.site)
            self.of(pace.site).obey_shared(pace, now)

    def of(self, site: str) -> Throttle:
        if site not in self._by_site:
            self._by_site[site] = Throttle(self._state_of(site) or SiteState(), self._settings.for_site(site).delay)
        return self._by_site[site]

    def over(self, request: Request) -> set[Throttle]:
        return {self.own, self.of(request.origin.site)}

    def borrowed(self) -> list[SitePace]:
        """To be stored before the turn ends, since those sites may then be visited."""
        return self._paces()[1:]

    def to_share(self, now: float) -> list[SitePace]:
        """With other machines, for which the caps already keep --delay."""
        usual = now + self._settings.delay
        return [it for it in self._paces() if it.site in self._shared or it.crawl_delay or it.ready_at > usual]

    def _paces(self) -> list[SitePace]:
        return [SitePace(site, it.ready_at, it.crawl_delay) for site, it in self._by_site.items()]
