"""What one process of an export does: it encodes its share of the shards, and sends that in blocks."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from crawler.export.request import Export, Tally
from crawler.export.shard_export import ShardExport
from storage.db.crashes import exit_on_crash
from storage.db.keys import SHARDS
from storage.errors import DamagedFile
from storage.reader import Reader
from storage.shards.read_ahead import reading_ahead
from storage.shards.store import PageStore

Encode = Callable[[ShardExport], Iterable[bytes]]
BLOCK_BYTES = 2**17
_LEAST_BLOCKS_PER_FILE = 16


class Share(NamedTuple):
    shards: list[int]
    resumes_at: bytes | None = None  # a key in the first, on which another process has crashed


class Ended(NamedTuple):
    """The process's last message."""

    tally: Tally
    rest: Share  # that a crash has left


def read_share(export: Export, encode: Encode, room: int, share: Share, send: Callable[[bytes | Ended], None]) -> None:
    blocks = _Blocks(send, min(BLOCK_BYTES, (export.max_file_bytes or 2**62) // _LEAST_BLOCKS_PER_FILE))
    tally, unread = Tally(), list(share.shards)
    (damage := tally.damage).resumes_at = share.resumes_at
    damage.next_key = share.resumes_at or b""

    def end_at(crash: DamagedFile) -> None:
        damage.note(crash)
        blocks.flush()
        is_stuck = damage.next_key == damage.resumes_at
        send(Ended(tally, Share(unread[1:]) if is_stuck else Share(unread, damage.next_key)))

    with closing(Reader.open(export.path)) as reader, ExitStack() as cleanup:
        extractor = None
        if export.parses_pages:
            from crawler.export.extractor import Extractor  # which is slow to import

            extractor = cleanup.enter_context(closing(Extractor(tally.note)))
        exit_on_crash(end_at)
        while unread:
            index = unread[0]
            with damage, reading_ahead(_worth_reading_ahead(export, reader.pages, unread[:2]), room):
                reader.pages.shard(index).sequence()  # raises if that is why its position is unknown
                for chunk in encode(ShardExport(export, reader.pages, index, extractor, tally, damage)):
                    blocks.write(chunk)
            blocks.flush()
            reader.pages.close()  # or all that was read would stay mapped
            unread, damage.next_key, damage.resumes_at = unread[1:], b"", None
    send(Ended(tally, Share([])))


def _worth_reading_ahead(export: Export, store: PageStore, indexes: list[int]) -> list[Path]:
    sites, since = export.selection.site, export.since or [0] * SHARDS
    return [store.directory.shard(it) for it in indexes if store.is_worth_reading_ahead(it, sites, since[it])]


class _Blocks:
    def __init__(self, send: Callable[[bytes], None], block_bytes: int) -> None:
        self._send, self._block_bytes = send, block_bytes
        self._block = BytesIO()  # a list would hold on to the spare room with which orjson allocates each line

    def write(self, chunk: bytes) -> None:
        self._block.write(chunk)
        if self._block.tell() >= self._block_bytes:
            self.flush()

    def flush(self) -> None:
        if self._block.tell():
            self._send(self._block.getvalue())
            self._block = BytesIO()
