"""Unix time that never steps, so that setting the machine's clock cannot shorten a delay."""

import time

_CLOCK_BOOTTIME = 7  # Linux's number; a Python built against old headers lacks the name
_BOOTED_AT = time.time() - time.clock_gettime(_CLOCK_BOOTTIME)


def now() -> float:
    return _BOOTED_AT + time.clock_gettime(_CLOCK_BOOTTIME)
