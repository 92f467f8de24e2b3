"""Bodies in their codecs. The names are those of Content-Encoding."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import brotli
import xxhash
import zstandard
from isal import isal_zlib

from storage.pages.records import Body

_GZIP_WINDOW, _ZLIB_WINDOW, _RAW_WINDOW = 31, 15, -15
GZIP_MAGIC, ZSTD_MAGIC = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MAX_MEMBERS = 1000  # of gzip, or frames of zstd
_STEP_BYTES = 2**20
_ZSTD_STEP_BYTES = 128  # which inflate to 4 MiB at most
_ZSTD_FRAME = re.compile(rb"\x28(?:\xb5|\Z)|[\x50-\x5f]\x2a")  # how one begins, or one to skip (RFC 8878 section 3.1)
_CODEC_ERRORS: tuple[Any, ...] = (zlib.error, isal_zlib.error, brotli.error, zstandard.ZstdError)


class Undecodable(ValueError):
    """The bytes are not in the codec that was named."""


def digest_of(content: bytes) -> bytes:
    return xxhash.xxh3_128_digest(content)


def compress(content: bytes, level: int = 3) -> Body:
    return Body("zstd", zstandard.compress(content, level), len(content))


def content_of(body: Body, dictionary: zstandard.ZstdCompressionDict | None = None) -> bytes | None:
    """Of a stored body. None, or other bytes, if it is damaged."""
    with suppress(Undecodable, zstandard.ZstdError):
        if body.codec == "zstd":
            return _zstd_content(body.data, body.size, dictionary)
        return inflate(body.codec, body.data, body.size)[0]
    return None


def verified(body: Body, digest: bytes, dictionary: zstandard.ZstdCompressionDict | None = None) -> bytes | None:
    """The content of a stored body, if it has the digest. That also shows that it is whole."""
    content = content_of(body, dictionary)
    return content if content is not None and digest_of(content) == digest else None


def inflate(codec: str, data: bytes, limit: int) -> tuple[bytes, bool]:
    """At most `limit` bytes of content, and whether that is all of it. Time and memory are bounded by the limit."""
    try:
        content, ended = _INFLATERS[codec](data, limit + 1)
    except _CODEC_ERRORS as error:
        raise Undecodable(codec) from error
    return content[:limit], ended and len(content) <= limit


def _gzip(data: bytes, most: int) -> tuple[bytes, bool]:
    members = []
    for _ in range(_MAX_MEMBERS):  # RFC 1952 section 2.2
        stream = isal_zlib.decompressobj(_GZIP_WINDOW)
        members.append(stream.decompress(data, most))
        most -= len(members[-1])
        data = stream.unused_data
        if not (stream.eof and most and data.startswith(GZIP_MAGIC)):
            break
    return b"".join(members), stream.eof and not data.startswith(GZIP_MAGIC)


def _deflate(data: bytes, most: int) -> tuple[bytes, bool]:
    # Some servers leave the zlib wrapper out (RFC 9110 section 8.4.1.2).
    is_wrapped = len(data) > 1 and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    stream = zlib.decompressobj(_ZLIB_WINDOW if is_wrapped else _RAW_WINDOW)
    return stream.decompress(data, most), stream.eof


def _brotli(data: bytes, most: int) -> tuple[bytes, bool]:
    stream: Any = brotli.Decompressor()
    return stream.process(data, output_buffer_limit=most), stream.is_finished()


def _zstd(data: bytes, most: int) -> tuple[bytes, bool]:
    """Only `decompressobj` tells whether a frame has ended. It takes no limit, so it is fed a little at a time."""
    content, position = bytearray(), 0
    for _ in range(_MAX_MEMBERS):
        stream = zstandard.ZstdDecompressor().decompressobj()
        while len(content) < most and not stream.eof and (piece := data[position : position + _ZSTD_STEP_BYTES]):
            content += stream.decompress(piece)
            position += len(piece) - len(stream.unused_data)
        if not (stream.eof and _ZSTD_FRAME.match(data, position)):
            return bytes(content), stream.eof
    return bytes(content), False


def _zstd_content(data: bytes, most: int, dictionary: zstandard.ZstdCompressionDict | None) -> bytes:
    content = bytearray()
    with zstandard.ZstdDecompressor(dictionary).stream_reader(data, read_across_frames=True) as stream:
        while len(content) < most and (piece := stream.read(min(most, _STEP_BYTES))):
            content += piece
    return bytes(content)


_INFLATERS: dict[str, Callable[[bytes, int], tuple[bytes, bool]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
CODECS = frozenset(_INFLATERS)
