"""Adds up the children's pulses: totals for the run, and rates over the last few seconds."""

from collections import deque
from typing import NamedTuple

from crawler.runtime.messages import Pulse

WINDOW_SECONDS = 10


class Totals(NamedTuple):
    at: float
    pages: float = 0
    cpu_seconds: float = 0
    commit_seconds: float = 0
    commit_bytes: float = 0


class Gauges:
    def __init__(self, now: float) -> None:
        self.total = Pulse()
        self.latest: dict[int, Pulse] = {}  # by pid
        self._samples = deque([Totals(now)])

    def add(self, pid: int, pulse: Pulse) -> None:
        self.latest[pid] = pulse
        self.total.pages += pulse.pages
        self.total.cpu_seconds += pulse.cpu_seconds
        self.total.commit_seconds += pulse.commit_seconds
        self.total.commit_bytes += pulse.commit_bytes
        self.total.dns_queries += pulse.dns_queries
        self.total.dns_hits += pulse.dns_hits

    def rates(self, now: float) -> Totals:
        """Each per second."""
        total = self.total
        last = Totals(now, total.pages, total.cpu_seconds, total.commit_seconds, total.commit_bytes)
        self._samples.append(last)
        while self._samples[1].at <= now - WINDOW_SECONDS:
            self._samples.popleft()
        first = self._samples[0]
        seconds = max(1, now - first.at)
        return Totals(now, *((new - old) / seconds for new, old in zip(last[1:], first[1:], strict=True)))
