"""Stored records are msgpack arrays of their fields, in order.

So a new field goes at the end and has a default, which a record from before then gets. Reading checks the types.
"""

from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import zstandard
from msgspec import DecodeError, msgpack

Record = TypeVar("Record")

UNREADABLE = DecodeError, UnicodeDecodeError  # what a damaged record raises; both are a ValueError
_COMPRESSED_BYTES = range(1024, 2**24)
_ZSTD_MAGIC = zstandard.FRAME_HEADER  # no array begins with it

pack = msgpack.encode
_decoder: Any = cache(msgpack.Decoder)


def pack_compressed(record: object) -> bytes:
    """A large record, as with a long URL or long headers, would take whole disk pages of its own."""
    data = pack(record)
    return min(data, zstandard.compress(data, 1), key=len) if len(data) in _COMPRESSED_BYTES else data


def unpack(kind: type[Record], data: bytes) -> Record:
    """Raises one of UNREADABLE."""
    record: Record = _decoder(kind).decode(_inflated(data) if data.startswith(_ZSTD_MAGIC) else data)
    return record


def _inflated(data: bytes) -> bytes:
    with suppress(zstandard.ZstdError):
        if zstandard.frame_content_size(data) in _COMPRESSED_BYTES:
            return zstandard.decompress(data)
    raise DecodeError("a compressed record is damaged")
