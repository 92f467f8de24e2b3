"""What a file's name promises: its compression, and whether it is WARC."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath
from typing import Protocol

import zstandard
from isal import isal_zlib

from crawler.errors import WRONG_USAGE, CommandError

_GZIP_WINDOW = 31
_NOT_WRITTEN = {".7z", ".br", ".bz", ".lz", ".lz4", ".lzma", ".lzo", ".rar", ".snappy", ".sz", ".z", ".zlib", ".zz"}
_ARCHIVES = {".tar", ".tbz", ".tbz2", ".tgz", ".txz", ".tzst", ".wacz", ".zip"}


class Compressor(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


def _gzip() -> Compressor:
    return isal_zlib.compressobj(2, wbits=_GZIP_WINDOW)


def _zstd() -> Compressor:
    return zstandard.ZstdCompressor(write_checksum=True).compressobj()


def _bzip2() -> Compressor:
    import bz2  # a Python can be built without it

    return bz2.BZ2Compressor()


def _xz() -> Compressor:
    import lzma  # likewise

    return lzma.LZMACompressor(preset=2)


_COMPRESSORS: dict[str, Callable[[], Compressor]] = {
    ".gz": _gzip,
    ".gzip": _gzip,
    ".zst": _zstd,
    ".zstd": _zstd,
    ".bz2": _bzip2,
    ".bzip2": _bzip2,
    ".xz": _xz,
}


class Compression:
    def __init__(self, name: str) -> None:
        stem, last = _split(PurePath(name).name.lower())
        self._compressor = _COMPRESSORS.get(last)
        inner = _split(stem)[1] if self._compressor else last
        self.is_compressed, self.is_warc = bool(self._compressor), inner == ".warc"
        if inner in {*_NOT_WRITTEN, *_ARCHIVES, *_COMPRESSORS}:
            promised = inner + last if self._compressor else last
            raise CommandError(
                f"export writes no {promised} file; end the name in one of .gz, .zst, .bz2 and .xz.", WRONG_USAGE
            )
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
