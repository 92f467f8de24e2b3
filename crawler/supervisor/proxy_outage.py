"""Tells a site that fails behind the proxy from an outage of the proxy, for which no site is to blame.

No site is asked for this. The evidence is what the proxy replies, the tunnels that it opens to other sites, and a probe
that the proxy answers itself.
"""

from math import inf
from typing import Literal

from crawler.web.urls import Origin
from crawler.worker.messages import PendingFailure

PROBE_SECONDS = 0.2  # between probes
FEW_ORIGINS = 3  # so many fail together by chance; with more, and no tunnel opened since, it is the proxy
MAX_ORIGINS = 10_000  # in each table

ProbeResult = Literal["answered", "closed", "dead"]


class ProxyOutage:
    def __init__(self) -> None:
        self.trouble: str | None = None
        self._opened: dict[Origin, None] = {}
        self._open_ports: set[int] = set()
        self._refused_at: dict[Origin, float] = {}  # for the first time
        self._lost: set[Origin] = set()  # had a tunnel, and were unreachable since the last one opened
        self._opened_at = self._failed_at = self._probe_left_at = self._probed_at = -inf
        self._doubted_at = 0.0  # so the first probe leaves at once, and shows how a working proxy takes it
        self._answers_probes = False

    def opened(self, origin: Origin, at: float) -> None:
        self._opened_at = max(self._opened_at, at)
        self._opened.pop(origin, None)
        self._opened[origin] = None
        if len(self._opened) > MAX_ORIGINS:
            del self._opened[next(iter(self._opened))]
        self._open_ports.add(origin.port)
        self._refused_at.pop(origin, None)
        self._lost.clear()
        self._worked(at)

    def is_our_fault(self, failure: PendingFailure, now: float) -> bool | None:
        """None until there is evidence."""
        assert failure.origin
        if failure.tunnel == "failed":
            return self._fail(failure.words, failure.ended_at)
        if failure.tunnel == "refused" or (failure.tunnel == "dropped" and not self._answers_probes):
            return self._is_refusal_of_all(failure.origin, failure)
        if failure.tunnel != "unreachable":  # the proxy has said nothing, and may be dead or stuck
            if failure.began_at <= self._failed_at:
                return True
            if self._probed_at < failure.ended_at:
                self._doubted_at = max(self._doubted_at, failure.ended_at)
                return None
        if failure.tunnel != "open":
            self._lost |= {failure.origin} & self._opened.keys()
            if len(self._lost) > FEW_ORIGINS:
                return self._fail("the proxy reaches none of the sites that it reached before", now)
        self._worked(failure.began_at)
        return False

    def starts_probe(self, now: float) -> bool:
        """If so, call `probed` before asking again."""
        if self._probed_at >= self._doubted_at or now < self._probe_left_at + PROBE_SECONDS:
            return False
        self._probe_left_at = now
        return True

    def probed(self, result: ProbeResult, now: float) -> None:
        """A proxy that knows only CONNECT may hang up on every probe."""
        self._probed_at = self._probe_left_at
        self._answers_probes |= result == "answered"
        if result == "dead" or (result == "closed" and self._answers_probes):
            self._fail(self.trouble or "the proxy does not answer", now)

    def _is_refusal_of_all(self, origin: Origin, failure: PendingFailure) -> bool:
        """A proxy says the same whether it bars a port, a site or us. Until that shows, the site is tried again."""
        if self._open_ports and origin.port not in self._open_ports:
            return False
        if (first_at := self._refused_at.get(origin)) is None:
            if len(self._refused_at) >= MAX_ORIGINS:
                del self._refused_at[next(iter(self._refused_at))]
            self._refused_at[origin] = failure.ended_at
            return True if self._opened else self._fail(failure.words, failure.ended_at)
        if self._opened_at > first_at:
            return False
        refused = (it for it, at in self._refused_at.items() if at >= self._opened_at)
        if not self._opened or any(n >= FEW_ORIGINS or it in self._opened for n, it in enumerate(refused)):
            return self._fail(failure.words, failure.ended_at)
        return False

    def _fail(self, words: str, at: float) -> bool:
        self.trouble, self._failed_at = words, max(self._failed_at, at)
        return True

    def _worked(self, at: float) -> None:
        if at > self._failed_at:
            self.trouble = None
