"""Adds up the children's stats: totals for the run, rates over the last few seconds, and their history."""

import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

import psutil

from crawler.worker.messages import WorkerStats
from storage.directory import CrawlDirectory
from storage.live import HISTORY_STEP_SECONDS, HISTORY_STEPS, Live, Process

WINDOW_SECONDS = 10
DISK_STEP_SECONDS = 5
DISK_STEPS = 720  # an hour


class Totals(NamedTuple):
    at: float
    pages: float = 0
    requests: float = 0
    received_bytes: float = 0
    cpu_seconds: float = 0
    commit_seconds: float = 0
    commit_bytes: float = 0


class Meter:
    def __init__(self, now: float) -> None:
        self.total = WorkerStats()
        self.latest: dict[int, WorkerStats] = {}  # by pid
        self._samples = deque([Totals(now)])
        self._history: deque[float] = deque(maxlen=HISTORY_STEPS)
        self._disk: deque[tuple[float, int]] = deque(maxlen=DISK_STEPS)
        self._cpu: deque[dict[int, tuple[float, float]]] = deque([{}], maxlen=2)
        self._step_at = now

    def add(self, pid: int, stats: WorkerStats) -> None:
        self.latest[pid] = stats
        for name in *Totals._fields[1:], "dns_queries", "dns_hits":
            setattr(self.total, name, getattr(self.total, name) + getattr(stats, name))

    def rates(self, now: float) -> Totals:
        """Each per second."""
        last = Totals(now, *(getattr(self.total, name) for name in Totals._fields[1:]))
        self._samples.append(last)
        while self._samples[1].at <= now - WINDOW_SECONDS:
            self._samples.popleft()
        first = self._samples[0]
        seconds = max(1, now - first.at)
        return Totals(now, *((new - old) / seconds for new, old in zip(last[1:], first[1:], strict=True)))

    def fill_in(self, live: Live, rates: Totals, directory: CrawlDirectory) -> None:
        total, now = self.total, rates.at
        if now >= self._step_at:
            self._step_at = max(self._step_at + HISTORY_STEP_SECONDS, now)
            self._history.append(round(rates.pages, 2))
            self._cpu.append(_cpu_marks(live.processes))
        if not self._disk or now >= self._disk[-1][0] + DISK_STEP_SECONDS:
            self._disk.append((now, directory.used_bytes()))
        (began, used_then), (ended, used) = self._disk[0], self._disk[-1]
        live.disk_growth = max(0, used - used_then) / (ended - began) if ended > began else 0
        live.pages, live.requests, live.received_bytes = total.pages, total.requests, total.received_bytes
        live.pages_per_second, live.requests_per_second = rates.pages, rates.requests
        live.bytes_per_second, live.history = rates.received_bytes, list(self._history)
        live.dns_queries, live.dns_hits = total.dns_queries, total.dns_hits
        for process in live.processes:
            process.marked_at, process.cpu_seconds = self._cpu[0].get(process.pid, (0, 0))


def _cpu_marks(processes: list[Process]) -> dict[int, tuple[float, float]]:
    """`status` measures from these, and so need not wait."""
    marks = {}
    for process in processes:
        with suppress(psutil.Error):
            marks[process.pid] = time.monotonic(), sum(psutil.Process(process.pid).cpu_times()[:2])
    return marks
