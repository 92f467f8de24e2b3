"""Shares --max-bandwidth among the workers that ask for it: one token bucket, served in the order of asking."""

from collections import deque
from collections.abc import Hashable
from typing import Generic, TypeVar

GRANT_SECONDS = 0.1  # of the rate, shared by the busy workers: fewer bytes would take too many messages
BURST_SECONDS = 0.25  # of unused bandwidth are kept, which bridges the supervisor's ticks
_RECENT_SECONDS = 2

Worker = TypeVar("Worker", bound=Hashable)


class Bandwidth(Generic[Worker]):
    def __init__(self) -> None:
        self._asking: deque[tuple[Worker, int]] = deque()  # with their debts
        self._granted_at: dict[Worker, float] = {}
        self._rate: int | None = None
        self._tokens = 0.0  # below zero after a large debt
        self._counted_at = self._short_at = float("-inf")

    def is_limiting(self, now: float) -> bool:
        return now < self._short_at + _RECENT_SECONDS

    def ask(self, worker: Worker, debt: int) -> None:
        self._asking.append((worker, debt))

    def grants(self, rate: int | None, now: float) -> list[tuple[Worker, int]]:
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
        while self._asking and self._tokens > 0:
            worker, debt = self._asking.popleft()
            grants.append((worker, count := debt + max(1, int(rate * GRANT_SECONDS / busy))))
            self._tokens, self._granted_at[worker] = self._tokens - count, now
        if self._asking:
            self._short_at = now
        return grants
