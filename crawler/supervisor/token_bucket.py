"""Shares the bytes of --max-bandwidth, or the requests of --rate, among the workers in the order of their asking."""

from collections import deque
from collections.abc import Hashable
from math import ceil
from typing import Generic, TypeVar

GRANT_SECONDS = 0.1  # of the rate, shared by the busy workers: less would take too many messages
BURST_SECONDS = 0.25  # of an unused rate are kept, which bridges the supervisor's ticks
_RECENT_SECONDS = 2

Worker = TypeVar("Worker", bound=Hashable)


class TokenBucket(Generic[Worker]):
    def __init__(self) -> None:
        self._asking: deque[tuple[Worker, int]] = deque()  # with their debts
        self._granted_at: dict[Worker, float] = {}
        self._rate: float | None = None
        self._tokens = 0.0  # below zero after a large debt
        self._counted_at = self._short_at = float("-inf")

    def is_limiting(self, now: float) -> bool:
        return now < self._short_at + _RECENT_SECONDS

    def ask(self, worker: Worker, debt: int = 0) -> None:
        self._asking.append((worker, debt))

    def grants(self, rate: float | None, now: float) -> list[tuple[Worker, int]]:
        """The rate may differ from call to call."""
        if rate != self._rate:  # what was granted at a high rate would take hours to pay off at a low one
            self._rate, self._tokens, self._counted_at = rate, 0, now
        if rate is None:
            return [(self._asking.popleft()[0], 0) for _ in range(len(self._asking))]
        self._tokens = min(self._tokens + rate * (now - self._counted_at), rate * BURST_SECONDS)
        self._counted_at, grants = now, []
        if self._asking:
            self._granted_at = {it: at for it, at in self._granted_at.items() if now < at + _RECENT_SECONDS}
        busy = max(len(self._granted_at), len(self._asking))
        while self._asking and self._tokens > 0 and (share := self._take_share(rate, busy, now)):
            worker, debt = self._asking.popleft()
            grants.append((worker, count := debt + share))
            self._tokens, self._granted_at[worker] = self._tokens - count, now
        if self._asking:
            self._short_at = now
        return grants

    def _take_share(self, rate: float, busy: int, now: float) -> int:
        return max(1, int(rate * GRANT_SECONDS / busy))


class RequestBucket(TokenBucket[Worker]):
    """It also grants no more than the rate within any second, since no buffer evens out a burst of requests."""

    def __init__(self) -> None:
        super().__init__()
        self._window: deque[tuple[float, int]] = deque()
        self.in_last_second = 0

    def grants(self, rate: float | None, now: float) -> list[tuple[Worker, int]]:
        while self._window and self._window[0][0] <= now - 1:
            self.in_last_second -= self._window.popleft()[1]
        return super().grants(rate, now)

    def _take_share(self, rate: float, busy: int, now: float) -> int:
        # Half as much at a time, since a worker may keep its share into the next second.
        share = max(0, min(super()._take_share(rate / 2, busy, now), ceil(rate) - self.in_last_second))
        if share:
            self._window.append((now, share))
            self.in_last_second += share
        return share
