"""Records as the rows of a Parquet file. They come from the child processes as JSON Lines, which Arrow reads."""

from collections.abc import Iterable, Iterator
from io import BytesIO, RawIOBase
from typing import Any

import pyarrow
import pyarrow.json
import pyarrow.parquet

from crawler.export.jsonl import JsonLines

ROW_GROUP_BYTES = 2**25  # as JSON
_LEAST_ROW_GROUPS_PER_FILE = 4
_STRING, _BOOL, _TIME = pyarrow.string(), pyarrow.bool_(), pyarrow.timestamp("ms", "UTC")
_STRINGS = pyarrow.list_(_STRING)
_LINK = pyarrow.struct({"url": _STRING, "text": _STRING, "nofollow": _BOOL, "rel": _STRINGS})
# Any other field is a string.
_TYPES = {
    "status": pyarrow.int32(),
    "headers": pyarrow.list_(_STRINGS),
    "links": pyarrow.list_(_LINK),
    **dict.fromkeys(["fetched_at", "checked_at", "published_at"], _TIME),
    **dict.fromkeys(["truncated", "soft_404"], _BOOL),
    **dict.fromkeys(["directives", "rel"], _STRINGS),
}
# The writer holds each row group's statistics until the end, so only the columns that readers filter by have them.
_WITH_STATISTICS = ["site", "status", "fetched_at", "checked_at", "published_at", "detected_language"]


class Parquet(JsonLines):
    def file(self, blocks: Iterable[bytes], filename: str | None) -> Iterator[bytes]:
        schema = pyarrow.schema({name: _TYPES.get(name, _STRING) for name in self.export.fields})
        group_bytes = min(ROW_GROUP_BYTES, (self.export.max_file_bytes or 2**62) // _LEAST_ROW_GROUPS_PER_FILE)
        sink, lines = _Sink(), BytesIO()
        with pyarrow.parquet.ParquetWriter(sink, schema, compression="zstd", write_statistics=_WITH_STATISTICS) as file:
            for block in blocks:
                lines.write(block)
                if lines.tell() >= group_bytes:
                    file.write_table(_table(lines.getvalue(), schema))
                    lines = BytesIO()
                    yield sink.take()
            if lines.tell():
                file.write_table(_table(lines.getvalue(), schema))
        yield sink.take()


def _table(lines: bytes, schema: pyarrow.Schema) -> pyarrow.Table:
    # One block, since a line may not span two.
    whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
    return pyarrow.json.read_json(pyarrow.BufferReader(lines), whole, pyarrow.json.ParseOptions(schema))


class _Sink(RawIOBase):
    """A file that holds what was written until it is taken."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, chunk: Any) -> int:
        self._chunks.append(bytes(chunk))
        return len(self._chunks[-1])

    def take(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)
