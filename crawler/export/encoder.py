"""What a format has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from crawler.export.compression import Compression
from crawler.export.request import Export
from crawler.export.shard_export import ShardExport


class Encoder(ABC):
    def __init__(self, export: Export, compression: Compression) -> None:
        self.export, self.compression = export, compression

    @abstractmethod
    def encode(self, shard: ShardExport) -> Iterable[bytes]:
        """A shard's records. This runs in child processes, and a file may end after any of the chunks."""

    def file(self, blocks: Iterable[bytes], filename: str | None) -> Iterator[bytes]:
        """The bytes of one file. Each block is some chunks of `encode`, joined."""
        return self.compression.pack(blocks)
