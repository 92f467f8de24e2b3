"""Replies by question, bounded in bytes. Pure: it is handed the time."""

from collections import OrderedDict

from dnslib import RCODE
from msgspec import Struct

from dnscache.wire import Question, Reply

MAX_BYTES = 32 * 2**20
MAX_TTL = 86_400
MAX_NEGATIVE_TTL = 10_800  # RFC 2308 section 5
STALE_SECONDS = 86_400  # RFC 8767 section 5
STALE_TTL = 30  # RFC 8767 section 4
FAILURE_SECONDS = 2  # RFC 9520 section 3.2
_ENTRY_OVERHEAD, _RECORD_OVERHEAD = 500, 130  # what Python's objects cost around the stored bytes


class _Entry(Struct):
    reply: Reply | None = None
    stored_at: float = 0
    lifetime: int = 0
    failing_until: float = 0

    @property
    def size(self) -> int:
        if self.reply is None:
            return _ENTRY_OVERHEAD
        return _ENTRY_OVERHEAD + len(self.reply.records) + _RECORD_OVERHEAD * len(self.reply.ttls)


class Cache:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._entries: OrderedDict[Question, _Entry] = OrderedDict()  # least recently used first
        self._max_bytes = max_bytes
        self._bytes = 0

    def fresh(self, question: Question, now: float) -> Reply | None:
        """The reply with its TTLs counted down, while it lives."""
        entry = self._entries.get(question)
        if entry is None or entry.reply is None or now >= entry.stored_at + entry.lifetime:
            return None
        self._entries.move_to_end(question)
        age = int(now - entry.stored_at)
        return _with_ttl(entry.reply, entry.lifetime - age, same_until=entry.stored_at + age + 1)

    def stale(self, question: Question, now: float) -> Reply | None:
        """An expired reply, for when upstream gives no better."""
        entry = self._entries.get(question)
        if entry is None or entry.reply is None or now >= entry.stored_at + entry.lifetime + STALE_SECONDS:
            return None
        return _with_ttl(entry.reply, STALE_TTL)

    def is_failing(self, question: Question, now: float) -> bool:
        entry = self._entries.get(question)
        return entry is not None and now < entry.failing_until

    def store(self, question: Question, reply: Reply, now: float) -> None:
        old = self._entries.pop(question, None)
        if old is not None:
            self._bytes -= old.size
        if not reply.is_definite:
            entry = old or _Entry()
            entry.failing_until = now + FAILURE_SECONDS
        elif reply.lifetime > 0:
            negative = reply.rcode == RCODE.NXDOMAIN or not reply.answers
            entry = _Entry(reply, now, min(reply.lifetime, MAX_NEGATIVE_TTL if negative else MAX_TTL))
        else:
            return
        self._entries[question] = entry
        self._bytes += entry.size
        while self._bytes > self._max_bytes:
            self._bytes -= self._entries.popitem(last=False)[1].size


def _with_ttl(reply: Reply, ttl: int, same_until: float = 0) -> Reply:
    records, packed = bytearray(reply.records), ttl.to_bytes(4)
    for offset, _ in reply.ttls:
        records[offset : offset + 4] = packed
    return Reply(reply.rcode, reply.answers, reply.authorities, bytes(records), same_until=same_until)
