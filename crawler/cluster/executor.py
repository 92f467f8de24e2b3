"""Runs the calls to the coordinator in a thread, so that the supervisor never waits for it."""

import threading
from collections import Counter
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from storage.errors import Unreachable

Result = TypeVar("Result")
RETRY_SECONDS = 0.5


class _Call(NamedTuple):
    kind: str
    work: Callable[[], Any]
    then: Callable[[Any, float], object]


class ThreadExecutor:
    """Runs calls in order, each until the coordinator has answered it. `then` runs in the thread of `deliver`."""

    def __init__(self, at_end: Callable[[], None]) -> None:
        self.trouble: Unreachable | None = None  # that holds up the first call
        self._pending: Counter[str] = Counter()
        self._sent: SimpleQueue[_Call | None] = SimpleQueue()
        self._back: SimpleQueue[tuple[_Call, Any, Exception | None]] = SimpleQueue()
        self._is_closed = threading.Event()
        # A daemon, so that a database that hangs cannot keep the crawl from exiting.
        threading.Thread(target=self._run, args=(at_end,), daemon=True).start()

    def call(self, kind: str, work: Callable[[], Result], then: Callable[[Result, float], object], now: float) -> None:
        self._pending[kind] += 1
        self._sent.put(_Call(kind, work, then))

    def is_pending(self, kind: str) -> bool:
        return self._pending[kind] > 0

    def deliver(self, now: float) -> None:
        """Raises what a call raised."""
        while not self._back.empty():
            call, result, error = self._back.get()
            self._pending[call.kind] -= 1
            if error:
                raise error
            call.then(result, now)

    def close(self) -> None:
        self._is_closed.set()
        self._sent.put(None)

    def _run(self, at_end: Callable[[], None]) -> None:
        while call := self._sent.get():
            while not (self._is_closed.is_set() or self._try(call)):
                self._is_closed.wait(RETRY_SECONDS)
        at_end()

    def _try(self, call: _Call) -> bool:
        try:
            self._back.put((call, call.work(), None))
        except Unreachable as trouble:
            self.trouble = trouble
            return False
        except Exception as error:
            self._back.put((call, None, error))
        self.trouble = None
        return True
