"""Unix time that never steps, so that setting the machine's clock cannot shorten a delay."""

import time

_BOOTED_AT = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)


def now() -> float:
    return _BOOTED_AT + time.clock_gettime(time.CLOCK_BOOTTIME)
