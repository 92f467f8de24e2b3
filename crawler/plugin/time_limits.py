"""How long a plug-in's function may take, and when one that keeps hanging is no longer called."""

CALL_SECONDS = 5
PAGE_SECONDS = 30  # for all the calls for one page
LEAST_CALL_SECONDS = 0.5
TIMES_SLOWEST = 10
FREE_SECONDS = 10  # that may be lost to hangs at once
LOST_SHARE = 0.1  # of the time, beyond those
MAX_HUNG_URLS = 1000


class TimeLimit:
    """Of one function in one worker."""

    def __init__(self) -> None:
        self._hung_urls: dict[int, None] = {}  # by hash, the oldest first
        self._slowest = self._made_up_at = 0.0

    def seconds(self, now: float) -> float:
        """For one call. Soon after a hang, a function that has always been quick is given less."""
        if now >= self._made_up_at:
            return CALL_SECONDS
        return min(CALL_SECONDS, max(LEAST_CALL_SECONDS, TIMES_SLOWEST * self._slowest))

    def is_suspended(self, now: float) -> bool:
        return (self._made_up_at - now) * LOST_SHARE > FREE_SECONDS

    def may_call(self, url: str, now: float) -> bool:
        """A link in a menu would otherwise hang on every page."""
        return hash(url) not in self._hung_urls and not self.is_suspended(now)

    def returned(self, seconds: float) -> None:
        self._slowest = max(self._slowest, seconds)

    def hung(self, url: str) -> None:
        self._hung_urls[hash(url)] = None
        if len(self._hung_urls) > MAX_HUNG_URLS:
            del self._hung_urls[next(iter(self._hung_urls))]

    def lost(self, seconds: float, now: float) -> None:
        self._made_up_at = max(self._made_up_at, now) + seconds / LOST_SHARE
