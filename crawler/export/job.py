"""Runs an export on all cores, a share of the shards in each process."""

import errno
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from crawler.errors import CommandError
from crawler.export import duplicates
from crawler.export.request import Export, Tally
from crawler.export.shard_export import ShardExport
from crawler.process.pool import cores, run_in_pool
from crawler.terminal import command_for
from storage.db.compaction import size_of
from storage.db.keys import SHARDS
from storage.directory import CrawlDirectory
from storage.reader import Reader
from storage.shards.damage import Damage
from storage.shards.read_ahead import reading_ahead, room_for_each
from storage.shards.store import PageStore

Encode = Callable[[ShardExport], Iterable[bytes]]
BLOCK_BYTES = 2**17
_LEAST_BLOCKS_PER_FILE = 16


def blocks(export: Export, encode: Encode, tally: Tally) -> Generator[bytes, None, None]:
    """All that `encode` makes of each shard. It runs in child processes, and no chunk of its output is split."""
    if export.parses_pages:
        import_module("crawler.export.extractor")  # once, for all the children
    if not export.selection.dedupe:
        yield from _encoded(export, encode, tally)
        return
    with _temporary_folder() as folder:
        with closing(_encoded(export, ShardExport.entries, tally)) as entries:
            left_out = duplicates.choose(entries, folder, near=export.selection.dedupe == "near")
        tally.counts["duplicates"] = left_out
        yield from _encoded(replace(export, chosen=folder), encode, again := Tally())
        tally.counts |= again.counts  # not the sum, since the same pages were read again
        tally.examples = again.examples | tally.examples


def _encoded(export: Export, encode: Encode, tally: Tally) -> Generator[bytes, None, None]:
    room = room_for_each(min(cores(), len(export.selection.shards)))
    shares = _shares(export, SHARDS if _waits_for_the_disk(export, room) else cores())
    with closing(run_in_pool(partial(_read, export, encode, room), shares, len(shares))) as results:
        for _, result in results:
            if result is None:
                check = command_for("check", export.path)
                raise CommandError(
                    f"A process of this export died; see whether memory ran out, or {check} finds damage."
                )
            if isinstance(result, bytes):
                yield result
            else:
                tally.add(result)


def _waits_for_the_disk(export: Export, room: int) -> bool:
    """Shards that are too large for the cache are read at random, which goes faster with many requests at once."""
    sizes = (size_of(CrawlDirectory(export.path).shard(index)) for index in export.selection.shards)
    return not export.parses_pages and max(sizes) > room


def _shares(export: Export, most: int) -> list[list[int]]:
    """The shards that can have something to give, in groups with about as many changes each."""
    changes = {it: export.until[it] - (export.since[it] if export.since else 0) for it in export.selection.shards}
    shares: list[list[int]] = [[] for _ in range(most)]
    for index in sorted(filter(changes.get, changes), key=lambda it: -changes[it]):
        min(shares, key=lambda share: sum(changes[it] for it in share)).append(index)
    return [share for share in shares if share]


def _read(export: Export, encode: Encode, room: int, share: list[int], send: Callable[[bytes | Tally], None]) -> None:
    block_bytes = min(BLOCK_BYTES, (export.max_file_bytes or 2**62) // _LEAST_BLOCKS_PER_FILE)
    tally, damage = Tally(), Damage()
    with closing(Reader.open(export.path)) as reader, ExitStack() as cleanup:
        extractor = None
        if export.parses_pages:
            from crawler.export.extractor import Extractor  # which is slow to import

            extractor = cleanup.enter_context(closing(Extractor(tally.note)))
        for place, index in enumerate(share):
            shard = ShardExport(export, reader.pages, index, extractor, tally, damage)
            with reading_ahead(_worth_reading_ahead(export, reader.pages, share[place : place + 2]), room):
                for block in _in_blocks(encode(shard), block_bytes):
                    send(block)
            reader.pages.close()  # or all that was read would stay mapped
    tally.counts["damaged"] = damage.count
    send(tally)


def _worth_reading_ahead(export: Export, store: PageStore, indexes: list[int]) -> list[Path]:
    sites, since = export.selection.site, export.since or [0] * SHARDS
    return [store.directory.shard(it) for it in indexes if store.is_worth_reading_ahead(it, sites, since[it])]


def _in_blocks(chunks: Iterable[bytes], block_bytes: int) -> Iterator[bytes]:
    block = BytesIO()  # a list would hold on to the spare room with which orjson allocates each line
    for chunk in chunks:
        block.write(chunk)
        if block.tell() >= block_bytes:
            yield block.getvalue()
            block = BytesIO()
    if block.tell():
        yield block.getvalue()


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    parent = os.environ.get("TMPDIR") or "/var/tmp"  # /tmp is often kept in memory
    try:
        with TemporaryDirectory(prefix="sitewalk-dedupe-", dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.ENOMEM, errno.EMFILE):  # a process could not be started
            raise
        raise CommandError(
            f"--dedupe cannot keep its files in {parent} ({error.strerror}); set TMPDIR to a folder with free space."
        ) from None
