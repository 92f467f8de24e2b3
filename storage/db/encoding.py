"""Stored records are msgpack arrays of their fields, in order.

So a new field goes at the end and has a default, which a record from before then gets. Reading checks the types.
"""

from functools import cache
from typing import Any, TypeVar

from msgspec import DecodeError, msgpack

Record = TypeVar("Record")

UNREADABLE = DecodeError, UnicodeDecodeError  # what a damaged record raises; both are a ValueError

pack = msgpack.encode
_decoder: Any = cache(msgpack.Decoder)


def unpack(kind: type[Record], data: bytes) -> Record:
    """Raises one of UNREADABLE."""
    record: Record = _decoder(kind).decode(data)
    return record
