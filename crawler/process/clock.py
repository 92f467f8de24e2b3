"""The crawl's time: Unix time that never steps, so that setting the machine's clock changes no delay or due time."""

import time

from storage.crawl_time import Timeline

_CLOCK_BOOTTIME = 7  # Linux's number; a Python built against old headers lacks the name
booted_at = time.time() - time.clock_gettime(_CLOCK_BOOTTIME)  # a child takes the supervisor's


def now() -> float:
    return booted_at + time.clock_gettime(_CLOCK_BOOTTIME)


def wall() -> float:
    """The machine's own, for records and for people."""
    return time.time()


def timeline() -> Timeline:
    return Timeline(now(), now() - wall())


def resume(last_run: Timeline) -> None:
    """Counts the time since then by the machine's clock, unless that has gone back."""
    global booted_at
    booted_at += max(wall() + last_run.ahead, last_run.reached) - now()
