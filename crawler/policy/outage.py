"""Tells a name whose own servers are broken from an outage of our DNS, which must not mark sites dead.

After a lookup fails, a name that nobody has is asked for. Only a working DNS can say that it does not exist.
"""

from collections.abc import Callable

from dnscache.client import Answer

PROBE_SECONDS = 3


class OutageWatch:
    def __init__(self, new_label: Callable[[], str]) -> None:
        self.is_down = False
        self._new_label = new_label
        self._probes: set[str] = set()
        self._doubted: list[str] = []  # sites that await the next probe
        self._on_trial: list[str] = []
        self._suffix = "com"
        self._next_probe_at = 0.0

    def doubt(self, site: str, host: str) -> None:
        self._doubted.append(site)
        self._suffix = host.rpartition(".")[2]  # a private resolver may know only its own suffix

    def probes_to_send(self, now: float) -> set[str]:
        if self._probes or now < self._next_probe_at or not (self._doubted or self.is_down):
            return set()
        self._on_trial, self._doubted = self._doubted, []
        self._next_probe_at = now + PROBE_SECONDS
        label = self._new_label()
        self._probes = {f"{label}.com", f"{label}.{self._suffix}"}
        return self._probes

    def verdicts(self, answer: Answer) -> list[str]:
        """The sites whose trial this answer ends. They are to blame unless `is_down`."""
        if answer.host not in self._probes:
            return []
        self._probes = self._probes - {answer.host} if answer.failed else set()
        if self._probes:
            return []
        self.is_down = answer.failed
        judged, self._on_trial = self._on_trial, []
        return judged
