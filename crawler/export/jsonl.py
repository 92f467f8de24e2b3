"""Records as JSON Lines."""

from collections.abc import Iterable

from crawler.export.encoder import Encoder
from crawler.export.shard_export import ShardExport
from crawler.json_lines import json_line


class JsonLines(Encoder):
    def encode(self, shard: ShardExport) -> Iterable[bytes]:
        return map(json_line, shard.records())
