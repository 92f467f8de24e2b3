"""What an export is asked for, and what it has to tell afterwards."""

from collections import Counter
from pathlib import Path

from msgspec import Struct, field

from crawler.export import fields as names
from crawler.export.selection import Selection
from storage.shards.damage import Damage


class Export(Struct):
    path: Path
    selection: Selection
    until: list[int]  # where the shards stand
    since: list[int] | None = None  # where the cursor stands
    only_changes: bool = False
    only_links: bool = False
    fields: tuple[str, ...] = names.WITH_BODY
    max_file_bytes: int | None = None
    hashes: Path | None = None  # of the records that the cursor's reader holds
    chosen: Path | None = None  # the folder in which --dedupe has listed the pages to keep

    @property
    def records_text(self) -> bool:
        return not set(self.fields).isdisjoint(names.TEXT)

    @property
    def extracted_fields(self) -> set[str]:
        """Those to read from each page, for its record or for a filter."""
        recorded = {"links"} if self.only_links else set(self.fields).intersection(names.TEXT)
        return recorded | ({"detected_language"} if self.selection.language else set())

    @property
    def parses_pages(self) -> bool:
        return bool(self.extracted_fields or self.selection.dedupe)


class Tally(Struct):
    """The counts of records by their kind, and of pages by the reason for leaving them out or their problem."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = {}  # a URL for each problem
    damage: Damage = field(default_factory=Damage)

    def note(self, problem: str, url: str) -> None:
        self.counts[problem] += 1
        self.examples.setdefault(problem, url)

    def add(self, other: "Tally") -> None:
        self.counts, self.examples = self.counts + other.counts, other.examples | self.examples
        self.damage.add(other.damage)
