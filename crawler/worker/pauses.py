"""The transfers that --max-bandwidth has paused. Their timeouts are kept here, since libcurl's would run on."""

from collections import deque
from math import inf

import pycurl
from msgspec import Struct

from crawler.worker.transfer import Transfer


class _Clock(Struct):
    deadline: float  # had it never been paused
    paused_at: float = inf
    paused_seconds: float = 0


class Pauses:
    def __init__(self) -> None:
        self.paused: deque[Transfer] = deque()
        self.clocks: dict[Transfer, _Clock] = {}  # of those that have ever been paused
        self.check_at = inf

    def note(self, transfer: Transfer, now: float) -> None:
        if transfer not in self.clocks:
            self.clocks[transfer] = _Clock(now + transfer.timeout - transfer.curl.getinfo(pycurl.TOTAL_TIME))
            transfer.curl.setopt(pycurl.TIMEOUT_MS, 0)
        if self.clocks[transfer].paused_at == inf:
            self.clocks[transfer].paused_at = now
            self.paused.append(transfer)

    def take_longest_paused(self, now: float) -> Transfer:
        clock = self.clocks[transfer := self.paused.popleft()]
        clock.paused_seconds, clock.paused_at = clock.paused_seconds + now - clock.paused_at, inf
        self.check_at = min(self.check_at, clock.deadline + clock.paused_seconds)
        return transfer

    def timed_out(self, now: float) -> list[Transfer]:
        if now < self.check_at:
            return []
        running = {it: c.deadline + c.paused_seconds for it, c in self.clocks.items() if c.paused_at == inf}
        self.check_at = min((at for at in running.values() if at > now), default=inf)
        return [transfer for transfer, at in running.items() if at <= now]

    def forget(self, transfer: Transfer, now: float) -> float:
        """Returns how long it was paused. Its handle has no timeout any more, and must not be used again."""
        clock = self.clocks.pop(transfer)
        if clock.paused_at != inf:
            self.paused.remove(transfer)
        return clock.paused_seconds + max(0, now - clock.paused_at)
