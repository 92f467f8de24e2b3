"""Runs jobs on all cores, each in a child of its own. The caller may have no store open."""

import os
import socket
from collections import deque
from collections.abc import Callable, Generator, Iterable
from functools import partial
from math import ceil
from typing import TypeVar

from crawler.process import cgroup, child
from crawler.process.channel import Channel

Job = TypeVar("Job")
Result = TypeVar("Result")
Work = Callable[[Job, Callable[[Result], None]], None]  # is handed a job, and a function to send its results with

_AHEAD_BYTES = 2**20  # of results, so that a child can work on while the others are read


def cores() -> int:
    """Those that this process may use, by its affinity and its quota."""
    return ceil(min(len(os.sched_getaffinity(0)), cgroup.cpu_quota()))


def run_in_pool(
    work: Work[Job, Result], jobs: Iterable[Job], processes: int | None = None
) -> Generator[tuple[Job, Result | None], None, None]:
    """Each result with its job, and None for a job whose process died. What `work` raises is raised here.

    The children are read in rotation, so the same jobs give the same order. Closing the generator kills them.
    """
    waiting, running = deque(jobs), deque[tuple[Job, child.Child]]()
    try:
        while waiting or running:
            while waiting and len(running) < (processes or cores()):
                running.append((job := waiting.popleft(), child.start(partial(_work_on, work, job))))
            job, first = running[0]
            if isinstance(result := first.channel.wait(), Exception):
                raise result
            if result is not None:
                running.rotate(-1)
                yield job, result
            elif running.popleft()[1].end(kill=False):
                yield job, None
    finally:
        for _, unfinished in running:
            unfinished.end(kill=True)


def _work_on(work: Work[Job, Result], job: Job, channel: Channel) -> None:
    def send(result: Result) -> None:
        channel.send(result)
        channel.drain()
        channel.receive()
        if not channel.is_open:  # the parent is gone
            raise SystemExit

    channel.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _AHEAD_BYTES)
    work(job, send)
