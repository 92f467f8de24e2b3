"""What a file's name promises: its compression, and its format."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import PurePath
from typing import Any

import zstandard
from isal import isal_zlib

from crawler.errors import BadUsage, CommandError

_GZIP_WINDOW = 31
_NOT_WRITTEN = {".7z", ".br", ".bz", ".lz", ".lz4", ".lzma", ".lzo", ".rar", ".snappy", ".sz", ".z", ".zlib", ".zz"}
_ARCHIVES = {".tar", ".tbz", ".tbz2", ".tgz", ".txz", ".tzst", ".wacz", ".zip"}


# A Python can be built without the last two.
_COMPRESSORS: dict[str, Callable[[], Any]] = {
    ".gz": lambda: isal_zlib.compressobj(2, wbits=_GZIP_WINDOW),
    ".zst": lambda: zstandard.ZstdCompressor(write_checksum=True).compressobj(),
    ".bz2": lambda: import_module("bz2").BZ2Compressor(),
    ".xz": lambda: import_module("lzma").LZMACompressor(preset=2),
}
_COMPRESSORS |= {".gzip": _COMPRESSORS[".gz"], ".zstd": _COMPRESSORS[".zst"], ".bzip2": _COMPRESSORS[".bz2"]}
COMPRESSED = frozenset(_COMPRESSORS)


class Compression:
    def __init__(self, name: str) -> None:
        stem, last = _split(PurePath(name).name.lower())
        self._compressor = _COMPRESSORS.get(last)
        inner = _split(stem)[1] if self._compressor else last
        self.is_compressed, self.format_name = bool(self._compressor), inner.removeprefix(".")
        if inner in {*_NOT_WRITTEN, *_ARCHIVES, *_COMPRESSORS}:
            promised = inner + last if self._compressor else last
            raise BadUsage(f"export writes no {promised} file; end the name in one of .gz, .zst, .bz2 and .xz.")
        try:
            if self._compressor:
                self._compressor()
        except ImportError:
            raise CommandError(
                f"This Python was built without {last} compression; end the name in .gz or .zst."
            ) from None

    def pack(self, records: Iterable[bytes]) -> Iterator[bytes]:
        """The stream gets its end only if the records come to theirs, so a reader can tell one that was cut short."""
        if not self._compressor:
            yield from records
            return
        stream = self._compressor()
        yield from map(stream.compress, records)
        yield stream.flush()

    def pack_each(self, records: Iterable[bytes]) -> Iterator[bytes]:
        """So that a reader can begin at any record (WARC 1.1, "Record-at-time compression")."""
        return (b"".join(self.pack([record])) for record in records)


def _split(name: str) -> tuple[str, str]:
    stem, dot, extension = name.rpartition(".")
    return stem, dot and dot + extension
