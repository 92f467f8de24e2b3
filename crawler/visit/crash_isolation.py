"""Finds the URL that kills workers, without blaming those that were under way beside it.

After its worker has died, a visit commits a strike against each URL before it asks for it, and takes it back once the
answer is dealt with. A URL's last chance comes with no other such request in the worker.
"""

from crawler.page.http import Request
from storage.frontier.site_state import SiteState
from storage.sites.records import History

MAX_STRIKES = 3
MAX_PUT_ASIDE = 3  # URLs in one visit; then the site is
WAIT_SECONDS = 0.1
# Isolation lasts for both of these, which cover what the dead worker may have done since its last commit.
ISOLATION_SECONDS = 12
ISOLATION_REQUESTS = 8


class Suspects:
    """The requests in one worker that have a strike against them."""

    def __init__(self) -> None:
        self.requests: set[Request] = set()
        self.last_chance: Request | None = None


class CrashIsolation:
    def __init__(self, state: SiteState, history: History, suspects: Suspects, now: float) -> None:
        self._state, self._suspects = state, suspects
        self._until = now + ISOLATION_SECONDS if history.crashes else 0
        self._requests_left = ISOLATION_REQUESTS if history.crashes else 0
        if history.interrupted_at and not history.crashes:  # the whole crawl was cut short, which is no URL's doing
            self._strikes.clear()

    @property
    def _strikes(self) -> dict[str, int]:
        return self._state.stats.strikes

    def is_fatal(self, request: Request) -> bool:
        return self._strikes.get(request.url, 0) >= MAX_STRIKES

    def must_wait(self, request: Request, now: float) -> bool:
        if self._is_last_chance(request):
            return bool(self._suspects.requests)
        return self._suspects.last_chance is not None and self._is_called_for(request, now)

    def sending(self, request: Request, now: float) -> bool:
        """True if a strike is to be committed first."""
        if not self._is_called_for(request, now):
            return False
        self._suspects.requests.add(request)
        if self._is_last_chance(request):
            self._suspects.last_chance = request
        self._strikes[request.url] = self._strikes.get(request.url, 0) + 1
        self._requests_left -= 1
        return True

    def survived(self, request: Request) -> bool:
        """True if its strikes were taken back."""
        if request not in self._suspects.requests:
            return False
        self._suspects.requests.remove(request)
        self._suspects.last_chance = None
        self._strikes.pop(request.url, None)
        return True

    def _is_called_for(self, request: Request, now: float) -> bool:
        return self._requests_left > 0 or now < self._until or request.url in self._strikes

    def _is_last_chance(self, request: Request) -> bool:
        return self._strikes.get(request.url) == MAX_STRIKES - 1
