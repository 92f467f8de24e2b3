"""When a crawl is about to pass --min-free-disk or --max-disk, and when it has room again."""

from math import inf

from crawler import text
from storage.directory import CrawlDirectory
from storage.errors import DiskFull

OVERHEAD = 2  # disk taken for each byte committed, at worst: keys, and pages that are part empty
STOPPING_SECONDS = 2  # a stop writes about as much as the crawl does in this time
SPARE_BYTES = 2**20  # for the small commits that end a turn
WORTH_STARTING_BYTES = 4 * 2**20
RECOUNT_SECONDS = 5  # of the files beside the stores, which are many and grow slowly


def fits(size: float, room: float) -> bool:
    return room >= OVERHEAD * size + SPARE_BYTES


def is_running_out(bytes_per_second: float, room: float) -> bool:
    return not fits(STOPPING_SECONDS * bytes_per_second, room)


def is_worth_starting(room: float) -> bool:
    return room >= WORTH_STARTING_BYTES


class DiskLimits:
    def __init__(self, directory: CrawlDirectory, min_free: int, max_used: int | None) -> None:
        self._directory, self._min_free, self._max_used = directory, min_free, max_used
        self._other_bytes, self._recount_at = 0, -inf

    def room(self, now: float) -> float:
        """The bytes that may still be written, which is infinite if there is no limit."""
        return min(self._room_on_disk(), self._room_in_directory(now))

    def require_room(self, size: float, now: float) -> None:
        if not fits(size, self.room(now)):
            raise self.reached(now)

    def reached(self, now: float) -> DiskFull:
        path = self._directory.path
        if self._max_used and (room := self._room_in_directory(now)) < self._room_on_disk():
            return DiskFull(
                f"{path} takes {text.size(self._max_used - room)}, too near --max-disk ({text.size(self._max_used)}); "
                "raise that, or free some space with `sitewalk compact`, then run the command again."
            )
        return DiskFull(
            f"The disk of {path} has {text.size(self._directory.free_bytes())} free, too near --min-free-disk "
            f"({text.size(self._min_free)}); free some space or lower that, then run the command again."
        )

    def _room_on_disk(self) -> float:
        return self._directory.free_bytes() - self._min_free if self._min_free else inf

    def _room_in_directory(self, now: float) -> float:
        if not self._max_used:
            return inf
        stores = self._directory.stored_bytes()
        if now >= self._recount_at:
            self._other_bytes, self._recount_at = self._directory.used_bytes() - stores, now + RECOUNT_SECONDS
        return self._max_used - stores - self._other_bytes
