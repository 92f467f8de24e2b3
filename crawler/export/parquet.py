"""Records as the rows of a Parquet file. They come from the child processes as JSON Lines."""

from collections.abc import Iterable, Iterator
from io import RawIOBase
from typing import Any

import orjson
import pyarrow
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
        as_in_json = pyarrow.schema(it.with_type(_STRING) if it.type == _TIME else it for it in schema)
        sink, group, json_bytes = _Sink(), [], 0
        with pyarrow.parquet.ParquetWriter(sink, schema, compression="zstd", write_statistics=_WITH_STATISTICS) as file:
            for block in blocks:
                # Arrow's own reader of JSON refuses a line of over 1 MB.
                group.append(pyarrow.Table.from_pylist(list(map(orjson.loads, block.splitlines())), as_in_json))
                if (json_bytes := json_bytes + len(block)) >= group_bytes:
                    file.write_table(pyarrow.concat_tables(group).cast(schema))
                    group, json_bytes = [], 0
                    yield sink.take()
            if group:
                file.write_table(pyarrow.concat_tables(group).cast(schema))
        yield sink.take()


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
