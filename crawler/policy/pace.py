"""When a site may get its next request. That time only ever moves later."""

from storage.records import SiteState

MAX_WAIT_SECONDS = 365 * 86_400  # for Crawl-delay and Retry-After
FIRST_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 8
_MAX_STRAIN = 6


class Pace:
    def __init__(self, state: SiteState, delay: float) -> None:
        self._state, self._delay = state, delay
        self._last_start = 0.0

    @property
    def ready_at(self) -> float:
        return self._state.next_request_at

    @property
    def gap(self) -> float:
        backoff = max(self._delay, FIRST_BACKOFF_SECONDS) * 2.0**self._state.strain if self._state.strain else 0
        return max(self._delay, self._state.crawl_delay, min(backoff, MAX_BACKOFF_SECONDS))

    def request_started(self, now: float) -> None:
        self._last_start = now
        self.wait(self.gap, now)

    def wait(self, seconds: float, now: float) -> None:
        self._state.next_request_at = max(self._state.next_request_at, now + min(seconds, MAX_WAIT_SECONDS))

    def obey_crawl_delay(self, seconds: float) -> None:
        """The origins of a site share one pace, so the longest that this visit has read counts."""
        tally = self._state.tally
        self._state.crawl_delay = tally.crawl_delay = max(tally.crawl_delay, seconds)
        if self._last_start:
            self.wait(seconds, self._last_start)

    def server_struggled(self, now: float) -> None:
        self._state.strain = min(self._state.strain + 1, _MAX_STRAIN)
        self.wait(self.gap, now)

    def server_coped(self) -> None:
        self._state.strain //= 2
