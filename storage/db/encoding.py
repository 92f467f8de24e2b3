"""Stored records are msgpack arrays of their fields, in order.

So a new field goes at the end and has a default, which a record from before then gets. Reading checks the types.
"""

from functools import cache
from typing import Any, TypeVar

from msgspec import msgpack

Record = TypeVar("Record")

pack = msgpack.encode
_decoder: Any = cache(msgpack.Decoder)


def unpack(kind: type[Record], data: bytes) -> Record:
    """Raises ValueError."""
    record: Record = _decoder(kind).decode(data)
    return record
