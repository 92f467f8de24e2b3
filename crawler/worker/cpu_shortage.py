"""Whether a worker spends too much of its time computing, or waiting for a core, to pack bodies as well."""

from math import exp

MOST_SHARE = 0.5  # of its time; packing adds about as much again
_MEMORY_SECONDS = 2.0


class CpuShortage:
    def __init__(self, now: float) -> None:
        self._at, self._waited = now, 0.0
        self._busy = self._all = 0.0  # seconds, of which older ones count for less

    def waited(self, seconds: float) -> None:
        """For the network or the disk."""
        self._waited += seconds

    def is_short_of_cpu(self, now: float) -> bool:
        seconds, weight = now - self._at, exp((self._at - now) / _MEMORY_SECONDS)
        self._busy, self._all = self._busy * weight + seconds - self._waited, self._all * weight + seconds
        self._at, self._waited = now, 0.0
        return self._busy > MOST_SHARE * self._all
