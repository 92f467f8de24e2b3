"""Replies by question, bounded in bytes. Pure: it is handed the time."""

from collections import OrderedDict

from dnslib import RCODE
from msgspec import Struct, msgpack

from dnscache.wire import Question, Reply

MAX_BYTES = 32 * 2**20
MAX_TTL = 86_400
MAX_NEGATIVE_TTL = 10_800  # RFC 2308 section 5
STALE_SECONDS = 86_400  # RFC 8767 section 5
STALE_TTL = 30  # RFC 8767 section 4
FAILURE_SECONDS = 2  # RFC 9520 section 3.2
_ENTRY_OVERHEAD = 240  # what Python's objects cost around the stored bytes


class _Entry(Struct, array_like=True):
    reply: Reply | None = None
    stored_at: float = 0
    lifetime: int = 0
    failing_until: float = 0


_unpack = msgpack.Decoder(_Entry).decode


class Cache:
    """Questions and entries are kept packed, since as objects they take over twice the memory."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._entries: OrderedDict[bytes, bytes] = OrderedDict()  # least recently used first
        self._max_bytes = max_bytes
        self._bytes = 0

    def fresh(self, question: Question, now: float) -> Reply | None:
        """The reply with its TTLs counted down, while it lives."""
        entry = self._entry(key := question.pack())
        if entry.reply is None or now >= entry.stored_at + entry.lifetime:
            return None
        self._entries.move_to_end(key)
        return _with_ttl(entry.reply, entry.lifetime - int(now - entry.stored_at))

    def stale(self, question: Question, now: float) -> Reply | None:
        """An expired reply, for when upstream gives no better."""
        entry = self._entry(question.pack())
        if entry.reply is None or now >= entry.stored_at + entry.lifetime + STALE_SECONDS:
            return None
        return _with_ttl(entry.reply, STALE_TTL)

    def is_failing(self, question: Question, now: float) -> bool:
        return now < self._entry(question.pack()).failing_until

    def store(self, question: Question, reply: Reply, now: float) -> None:
        entry = self._entry(key := question.pack())
        if key in self._entries:
            self._bytes -= _size(key, self._entries.pop(key))
        if not reply.is_definite:
            entry.failing_until = now + FAILURE_SECONDS
        elif reply.lifetime > 0:
            negative = reply.rcode == RCODE.NXDOMAIN or not reply.answers
            entry = _Entry(reply, now, min(reply.lifetime, MAX_NEGATIVE_TTL if negative else MAX_TTL))
        else:
            return
        self._entries[key] = packed = msgpack.encode(entry)
        self._bytes += _size(key, packed)
        while self._bytes > self._max_bytes:
            self._bytes -= _size(*self._entries.popitem(last=False))

    def _entry(self, key: bytes) -> _Entry:
        packed = self._entries.get(key)
        return _unpack(packed) if packed else _Entry()


def _size(key: bytes, packed: bytes) -> int:
    return _ENTRY_OVERHEAD + len(key) + len(packed)


def _with_ttl(reply: Reply, ttl: int) -> Reply:
    records, packed = bytearray(reply.records), ttl.to_bytes(4)
    for offset, _ in reply.ttls:
        records[offset : offset + 4] = packed
    return Reply(reply.rcode, reply.answers, reply.authorities, bytes(records))
