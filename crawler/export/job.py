"""The records of an export, a share of the shards at a time, and a tally of what they held."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any

from crawler.export.changes import change_records
from crawler.export.page import Page, page_from
from crawler.export.records import page_record
from crawler.export.selection import Selection
from crawler.json_lines import json_line
from storage.db.keys import shards_for
from storage.pages import records
from storage.reader import Reader
from storage.shards.damage import Damage
from storage.shards.shard import Shard

Recorder = Callable[[Page], dict[str, Any]]
BLOCK_BYTES = 2**17


@dataclass(slots=True)
class ExportStats:
    # "pages" or each kind of change, and "refused", "damaged" and "scanned"
    counts: Counter[str] = field(default_factory=Counter)
    first_scanned: str = ""

    def add(self, other: "ExportStats") -> None:
        self.counts += other.counts
        self.first_scanned = self.first_scanned or other.first_scanned


@dataclass(frozen=True, slots=True)
class Export:
    path: Path
    selection: Selection
    until: list[int]  # where the shards stand
    since: list[int] | None = None  # where a feed's cursor stands
    is_feed: bool = False
    as_text: bool = False
    as_archive: Callable[[Iterable[Page]], Iterable[bytes]] | None = None  # in place of JSON Lines

    def shares(self, most: int) -> list[list[int]]:
        """The shards that can have something to give, in groups with about as many changes each."""
        changes = {it: self.until[it] - (self.since[it] if self.since else 0) for it in shards_for(self.selection.site)}
        shares: list[list[int]] = [[] for _ in range(most)]
        for index in sorted(filter(changes.get, changes), key=lambda it: -changes[it]):
            min(shares, key=lambda share: sum(changes[it] for it in share)).append(index)
        return [share for share in shares if share]

    def read(self, share: list[int], send: Callable[[bytes | ExportStats], None]) -> None:
        """Sends blocks of whole records, and then the tally."""
        stats, damage = ExportStats(), Damage()
        with closing(Reader.open(self.path)) as reader, self._recorder(stats) as record_of:
            for index in share:
                for block in _in_blocks(self._records(reader.pages.shard(index), index, record_of, stats, damage)):
                    send(block)
        stats.counts["damaged"] = damage.count
        send(stats)

    @contextmanager
    def _recorder(self, stats: ExportStats) -> Iterator[Recorder]:
        if not self.as_text:
            yield page_record
            return
        from crawler.export.text_records import TextRecords

        with closing(TextRecords()) as texts:
            yield texts.record_of
        stats.counts["scanned"], stats.first_scanned = texts.scanned, texts.first_scanned

    def _records(
        self, shard: Shard, index: int, record_of: Recorder, stats: ExportStats, damage: Damage
    ) -> Iterator[bytes]:
        if self.is_feed:
            since = self.since[index] if self.since else None
            for record in change_records(shard, self.selection, since, self.until[index], damage, record_of):
                stats.counts[record["change"]] += 1
                yield json_line(record)
        elif self.as_archive:
            yield from self.as_archive(self._pages(shard, stats, damage))
        else:
            yield from map(json_line, map(record_of, self._pages(shard, stats, damage)))

    def _pages(self, shard: Shard, stats: ExportStats, damage: Damage) -> Iterator[Page]:
        selection, for_any_purpose = self.selection, replace(self.selection, purpose=None)

        def count_refused(page: records.Page) -> None:
            stats.counts["refused"] += for_any_purpose.admits(page)

        for stored in shard.scan(selection.site, selection.admits, damage, selection.unique, count_refused):
            stats.counts["pages"] += 1
            yield page_from(stored)


def _in_blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    block = BytesIO()  # a list would hold on to the spare room with which orjson allocates each line
    for chunk in chunks:
        block.write(chunk)
        if block.tell() >= BLOCK_BYTES:
            yield block.getvalue()
            block = BytesIO()
    if block.tell():
        yield block.getvalue()
