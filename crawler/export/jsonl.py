"""Pages, or their changes, as JSON Lines."""

from collections.abc import Iterator

from crawler.export.compression import Compression
from crawler.export.job import Export
from crawler.json_lines import json_line


def chunks(export: Export, compression: Compression, filename: str | None) -> Iterator[bytes]:
    return compression.pack(export.encoded(lambda shard: map(json_line, shard.records())))
