"""Dataclasses as msgpack arrays of their fields. An array that is too short leaves the last fields at their default."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import msgpack

Record = TypeVar("Record")
Builder = Callable[[Any], Any]


def pack(record: object) -> bytes:
    return cast(bytes, msgpack.packb(record, default=_fields_of, buf_size=1024))


def unpack(kind: type[Record], data: bytes) -> Record:
    return build(kind, msgpack.unpackb(data))


def build(kind: type[Record], values: Any) -> Record:
    builder = _builder(cast(Any, kind))
    return cast(Record, builder(values) if builder else values)


def copy_of(record: Record) -> Record:
    """Shallow, and several times as fast as `dataclasses.replace`."""
    return type(record)(*_fields_of(record))


def _fields_of(record: object) -> tuple[Any, ...]:
    return _getter(cast(Any, type(record)))(record)


@cache
def _getter(kind: Any) -> Callable[[object], tuple[Any, ...]]:
    names = [field.name for field in fields(kind)]
    return attrgetter(*names) if len(names) > 1 else lambda record: tuple(getattr(record, name) for name in names)


@cache
def _builder(hint: Any) -> Builder | None:
    """None where msgpack's own value will do."""
    if is_dataclass(hint):
        return _record_builder(hint)
    inner = _builder(get_args(hint)[0]) if get_origin(hint) in (list, UnionType) else None
    if inner is None:
        return None
    if get_origin(hint) is list:
        return lambda values: [inner(value) for value in values]
    return lambda value: None if value is None else inner(value)


def _record_builder(kind: Any) -> Builder:
    hints = get_type_hints(kind)
    nested = [(index, builder) for index, field in enumerate(fields(kind)) if (builder := _builder(hints[field.name]))]

    def build_record(values: list[Any]) -> Any:
        for index, builder in nested:
            if index < len(values):
                values[index] = builder(values[index])
        return kind(*values)

    return build_record
