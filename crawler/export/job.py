"""Reads the pages of an export on all cores, a share of the shards in each process, and counts them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from crawler.errors import CommandError
from crawler.export import delivered
from crawler.export.page import Page, page_from, page_record
from crawler.export.selection import Selection
from crawler.process.pool import cores, run_in_pool
from crawler.terminal import command_for
from crawler.web.urls import origin_of
from storage.db.keys import hash_of, shards_for
from storage.pages import records
from storage.reader import Reader
from storage.shards.changes import Deletion, Span
from storage.shards.damage import Damage
from storage.shards.shard import Shard

Encode = Callable[["ShardExport"], Iterable[bytes]]
BLOCK_BYTES = 2**17


class Export(Struct):
    path: Path
    selection: Selection
    until: list[int]  # where the shards stand
    since: list[int] | None = None  # where the cursor stands
    only_changes: bool = False
    as_text: bool = False
    hashes: Path | None = None  # of the records that the cursor's reader holds
    counts: Counter[str] = field(default_factory=Counter)  # "pages" or each change; "refused", "damaged", "scanned"
    first_scanned: str = ""

    def encoded(self, encode: Encode) -> Iterator[bytes]:
        """All that `encode` makes of each shard. It runs in child processes, and no chunk of its output is split."""
        with closing(run_in_pool(partial(self._read, encode), self._shares(cores()))) as results:
            for _, result in results:
                if result is None:
                    check = command_for("check", self.path)
                    raise CommandError(
                        f"A process of this export died; see whether memory ran out, or {check} finds damage."
                    )
                if isinstance(result, bytes):
                    yield result
                else:
                    self.counts, self.first_scanned = self.counts + result[0], self.first_scanned or result[1]

    def _shares(self, most: int) -> list[list[int]]:
        """The shards that can have something to give, in groups with about as many changes each."""
        changes = {it: self.until[it] - (self.since[it] if self.since else 0) for it in shards_for(self.selection.site)}
        shares: list[list[int]] = [[] for _ in range(most)]
        for index in sorted(filter(changes.get, changes), key=lambda it: -changes[it]):
            min(shares, key=lambda share: sum(changes[it] for it in share)).append(index)
        return [share for share in shares if share]

    def _read(self, encode: Encode, share: list[int], send: Callable[[bytes | tuple[Counter[str], str]], None]) -> None:
        counts, damage, texts = Counter[str](), Damage(), None
        with closing(Reader.open(self.path)) as reader, ExitStack() as cleanup:
            if self.as_text:
                from crawler.export.text_records import TextRecords

                texts = cleanup.enter_context(closing(TextRecords()))
            record_of = texts.record_of if texts else page_record
            for index in share:
                shard = ShardExport(self, reader.pages.shard(index), index, record_of, counts, damage)
                for block in _in_blocks(encode(shard)):
                    send(block)
        counts.update(damaged=damage.count, scanned=texts.scanned if texts else 0)
        send((counts, texts.first_scanned if texts else ""))


class ShardExport(Struct):
    """One shard's part. A format reads either its pages or its records."""

    export: Export
    shard: Shard
    index: int
    record_of: Callable[[Page], dict[str, Any]]
    counts: Counter[str]
    damage: Damage

    def pages(self) -> Iterator[Page]:
        selection, for_any_purpose = self.export.selection, replace(self.export.selection, purpose=None)

        def count_refused(page: records.Page) -> None:
            self.counts["refused"] += for_any_purpose.admits(page)

        for stored in self.shard.scan(selection.site, selection.admits, self.damage, selection.unique, count_refused):
            self.counts["pages"] += 1
            yield page_from(stored)

    def records(self) -> Iterator[dict[str, Any]]:
        """As --text and --changes shape them."""
        if not self.export.only_changes:
            yield from map(self.record_of, self.pages())
            return
        hashes, changes = self.export.hashes, self._changes()
        for record in delivered.without_repeats(hashes, changes) if hashes else (it for it, _ in changes):
            self.counts[record["change"]] += 1
            yield record

    def _changes(self) -> Iterator[tuple[dict[str, Any], bytes]]:
        """Each with its body."""
        selection, since, until = self.export.selection, self.export.since, self.export.until[self.index]
        span = Span(self.shard, since[self.index] if since else None, until, selection.exclusion, selection.unique)
        for it in span.changes(hash_of(selection.site) if selection.site else b"", self.damage):
            if isinstance(it, Deletion):
                yield {"change": it.change, "url": it.url, "site": origin_of(it.url).site, "reason": it.reason}, b""
            else:
                yield {"change": it.change} | self.record_of(page_from(it.stored)), it.stored.content


def _in_blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    block = BytesIO()  # a list would hold on to the spare room with which orjson allocates each line
    for chunk in chunks:
        block.write(chunk)
        if block.tell() >= BLOCK_BYTES:
            yield block.getvalue()
            block = BytesIO()
    if block.tell():
        yield block.getvalue()
