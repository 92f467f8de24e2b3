"""Runs an export on all cores, a share of the shards in each process."""

import errno
import os
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from crawler.errors import CommandError
from crawler.export import duplicates
from crawler.export.request import Export, Tally
from crawler.export.shard_export import ShardExport
from crawler.export.share import Encode, Share, read_share
from crawler.process.pool import cores, run_in_pool
from crawler.terminal import command_for
from storage.db.compaction import size_of
from storage.db.keys import SHARDS
from storage.directory import CrawlDirectory
from storage.shards.read_ahead import room_for_each
from storage.shards.store import UNKNOWN_POSITION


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
        tally.damage.add(again.damage)


def _encoded(export: Export, encode: Encode, tally: Tally) -> Generator[bytes, None, None]:
    room = room_for_each(min(cores(), len(export.selection.shards)))
    shares = _shares(export, SHARDS if _waits_for_the_disk(export, room) else cores())
    while shares:  # again for what is left where LMDB has crashed
        begun, shares, ended = shares, [], []
        with closing(run_in_pool(partial(read_share, export, encode, room), begun, len(begun))) as results:
            for share, result in results:
                if isinstance(result, bytes):
                    yield result
                elif result:
                    tally.add(result.tally)
                    shares += [result.rest] if result.rest.shards else []
                    ended.append(share)
                elif share not in ended:
                    check = command_for("check", export.path)
                    raise CommandError(
                        f"A process of this export died; see whether memory ran out, or {check} finds damage."
                    )


def _waits_for_the_disk(export: Export, room: int) -> bool:
    """Shards that are too large for the cache are read at random, which goes faster with many requests at once."""
    readable = (it for it in export.selection.shards if export.until[it] != UNKNOWN_POSITION)
    sizes = (size_of(CrawlDirectory(export.path).shard(index)) for index in readable)
    return not export.parses_pages and max(sizes, default=0) > room


def _shares(export: Export, most: int) -> list[Share]:
    """The shards that can have something to give, in groups with about as many changes each."""
    until, since = export.until, export.since or [0] * SHARDS
    changes = {it: 1 if until[it] == UNKNOWN_POSITION else until[it] - since[it] for it in export.selection.shards}
    shares: list[list[int]] = [[] for _ in range(most)]
    for index in sorted(filter(changes.get, changes), key=lambda it: -changes[it]):
        min(shares, key=lambda share: sum(changes[it] for it in share)).append(index)
    return [Share(share) for share in shares if share]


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
