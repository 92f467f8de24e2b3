"""When the disk is about to have less than --min-free-disk, and when it has room again."""

from collections import deque

LOOKBACK_SECONDS = 2  # a stop writes about as much as the crawl did in this time
SPARE_BYTES = 2**20  # for the small commits that end a turn
GAINED_BYTES = 4 * 2**20
AMPLE_BYTES = 64 * 2**20


class Room:
    def __init__(self, floor: int) -> None:
        self._floor = floor
        self._samples: deque[tuple[float, int]] = deque()

    def is_running_out(self, free: int, now: float) -> bool:
        self._samples.append((now, free))
        while self._samples[0][0] < now - LOOKBACK_SECONDS:
            self._samples.popleft()
        return not fits(max(0, self._samples[0][1] - free), free, self._floor)


def fits(size: int, free: int, floor: int) -> bool:
    return not floor or free - size >= floor + SPARE_BYTES


def has_come_back(free: int, least_free: int, floor: int) -> bool:
    return free >= min(max(least_free, floor) + GAINED_BYTES, floor + AMPLE_BYTES)
