"""When the disk is about to have less than --min-free-disk, and when it has room again."""

from crawler import text
from storage.directory import CrawlDirectory
from storage.errors import DiskFull

OVERHEAD = 2  # disk taken for each byte committed, at worst: keys, and pages that are part empty
STOPPING_SECONDS = 2  # a stop writes about as much as the crawl does in this time
SPARE_BYTES = 2**20  # for the small commits that end a turn
WORTH_STARTING_BYTES = 4 * 2**20


def fits(size: float, free: int, floor: int) -> bool:
    return not floor or free - OVERHEAD * size >= floor + SPARE_BYTES


def is_running_out(bytes_per_second: float, free: int, floor: int) -> bool:
    return not fits(STOPPING_SECONDS * bytes_per_second, free, floor)


def is_worth_starting(free: int, floor: int) -> bool:
    return free >= floor + WORTH_STARTING_BYTES


def disk_is_low(directory: CrawlDirectory, floor: int) -> DiskFull:
    return DiskFull(
        f"The disk of {directory.path} has {text.size(directory.free_bytes())} free, too near --min-free-disk "
        f"({text.size(floor)}); free some space or lower that, then run the command again."
    )
