"""Names the damaged file when LMDB crashes on it.

LMDB trusts its file, so damage can end a process with SIGBUS, SIGSEGV or a failed assertion. A handler of the `signal`
module would never run, as it waits for the C code to return. So this one is given to the C library.
"""

import os
import signal
import threading
from collections.abc import Callable
from pathlib import Path

from storage.errors import DamagedFile
from storage.files import DATA_FILE

CRASH_SIGNALS = signal.SIGBUS, signal.SIGSEGV, signal.SIGABRT


class _InUse(threading.local):
    environment: Path | None = None  # in which this thread has a transaction


in_use = _InUse()
_handlers: list[object] = []  # the C library holds no reference to them


def exit_on_crash(report: Callable[[DamagedFile], object]) -> None:
    """From now on, a crash within a transaction is reported and exits with 1. Any other takes its course."""
    import ctypes  # spares a program that only reads a crawl its import

    set_handler = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(("signal", ctypes.CDLL(None)))

    def handle(number: int) -> None:
        if environment := in_use.environment:
            try:
                report(DamagedFile({environment / DATA_FILE: f"reading it ends in {signal.Signals(number).name}"}))
            finally:
                os._exit(1)
        set_handler(number, earlier[number])
        signal.raise_signal(number)

    _handlers.append(handler := ctypes.CFUNCTYPE(None, ctypes.c_int)(handle))
    earlier: dict[int, int | None] = {number: set_handler(number, handler) for number in CRASH_SIGNALS}
