"""Whether a backup fits, and when it must give up so that the crawl does not run out of room."""

from pathlib import Path

from msgspec import Struct

from crawler import text
from crawler.errors import CommandError

SPARE_BYTES = 16 * 2**20  # more than a worker wants for a commit
SPARE_SECONDS = 10  # of the crawl's growth. The crawl itself stops when it has room for about four.


class Room(Struct, frozen=True):
    """As it is at one moment."""

    source: Path
    destination: Path
    is_one_disk: bool
    free_at_source: int
    free_at_destination: int
    min_free_disk: int
    below_max_disk: int | None  # bytes by which the crawl directory may still grow

    def require_for(self, size: int) -> None:
        kept = self.min_free_disk + SPARE_BYTES if self.is_one_disk and self.min_free_disk else 0
        if size + kept > self.free_at_destination:
            floor = f", of which --min-free-disk keeps {text.size(kept)} for the crawl" if kept else ""
            raise CommandError(
                f"The backup needs {text.size(size)}, and the disk of {self.destination} has "
                f"{text.size(self.free_at_destination)} free{floor}; free some space, or name another disk."
            )

    def require_for_crawl(self, grown: int, seconds: float, unwritten: int) -> None:
        """`grown` is by how much the stores' files have, in the seconds since the snapshot. If 0, we do no harm."""
        needed = SPARE_BYTES + SPARE_SECONDS * grown / max(1, seconds)
        if grown and self.free_at_source - unwritten * self.is_one_disk - needed < self.min_free_disk:
            raise self._gave_up("--min-free-disk", "free some space")
        if grown and self.below_max_disk is not None and self.below_max_disk < needed:
            raise self._gave_up("--max-disk", "raise that")

    def _gave_up(self, limit: str, cure: str) -> CommandError:
        return CommandError(
            f"Gave up the backup, since {self.source} grows while it is copied and came near {limit}; "
            f"{cure}, or pause the crawl during the backup."
        )
