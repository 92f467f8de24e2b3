"""Looks up the addresses of many hosts at once, inside someone else's event loop."""

import secrets
import socket
from contextlib import suppress

from dnslib import QTYPE, RCODE
from msgspec import Struct

from dnscache.answer import Answer
from dnscache.endpoints import SOCKET_BUFFER_BYTES, Endpoint, family_of
from dnscache.wire import Malformed, Question, is_reply_to, is_truncated, pack_query, parse_answers

RESEND_SECONDS = 3.0
AAAA_PATIENCE_SECONDS = 1.0  # once there is an IPv4 address, as some servers never answer AAAA (RFC 4074)
DEADLINE_SECONDS = 20.0
MAX_LOOKUPS = 16_384  # a quarter of the id space at two ids each, so that a free id is found at once
_CHECK_SECONDS = 0.1


class _Lookup(Struct):
    host: str
    deadline: float
    resend_at: float
    unanswered: dict[int, Question] = {}  # by query id
    addresses: list[str] = []
    ttl: int = 2**31
    failed: bool = False
    no_such_name: bool = False


class Client:
    """Call `collect` when the socket is readable, and at `wake_at`."""

    def __init__(self, server: Endpoint) -> None:
        self.wake_at = float("inf")
        self._socket = socket.socket(family_of(server), socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BUFFER_BYTES)
        self._socket.setblocking(False)
        self._socket.connect(server)
        self._by_host: dict[str, _Lookup] = {}
        self._by_id: dict[int, _Lookup] = {}
        self._answers: list[Answer] = []

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def ask(self, host: str, now: float) -> None:
        """One answer follows, however often the host is asked for meanwhile."""
        if host in self._by_host:
            return
        self.wake_at = min(self.wake_at, now + _CHECK_SECONDS)
        try:
            questions = [Question.about(host, QTYPE.A), Question.about(host, QTYPE.AAAA)]
        except Malformed:
            self._answers.append(Answer(host))
            return
        if len(self._by_host) >= MAX_LOOKUPS:
            self._answers.append(Answer(host, failed=True))
            return
        lookup = self._by_host[host] = _Lookup(host, now + DEADLINE_SECONDS, now)
        for question in questions:
            while (query_id := secrets.randbits(16)) in self._by_id:
                pass
            lookup.unanswered[query_id] = question
            self._by_id[query_id] = lookup
        self._send(lookup, now)

    def collect(self, now: float) -> list[Answer]:
        with suppress(OSError):  # nothing more to read, or the cache is away and a resend will tell
            while True:
                self._receive(self._socket.recv(0xFFFF), now)
        if now >= self.wake_at:
            for lookup in list(self._by_host.values()):
                if now >= lookup.deadline:
                    self._finish(lookup)
                elif now >= lookup.resend_at:
                    self._send(lookup, now)
            self.wake_at = now + _CHECK_SECONDS if self._by_host else float("inf")
        answers, self._answers = self._answers, []
        return answers

    def _send(self, lookup: _Lookup, now: float) -> None:
        lookup.resend_at = now + RESEND_SECONDS
        for query_id, question in lookup.unanswered.items():
            with suppress(OSError):
                self._socket.send(pack_query(query_id, question, edns=True))

    def _receive(self, packet: bytes, now: float) -> None:
        query_id = int.from_bytes(packet[:2])
        lookup = self._by_id.get(query_id)
        if lookup is None or not is_reply_to(packet, query_id, lookup.unanswered[query_id]):
            return
        del self._by_id[query_id]
        question = lookup.unanswered.pop(query_id)
        _take_reply(lookup, question, packet)
        if not lookup.unanswered:
            self._finish(lookup)
        elif lookup.addresses and question.type == QTYPE.A:
            lookup.deadline = min(lookup.deadline, now + AAAA_PATIENCE_SECONDS)

    def _finish(self, lookup: _Lookup) -> None:
        del self._by_host[lookup.host]
        for query_id in lookup.unanswered:
            del self._by_id[query_id]
        if lookup.addresses:
            self._answers.append(Answer(lookup.host, tuple(dict.fromkeys(lookup.addresses)), lookup.ttl))
        else:
            unsure = lookup.failed or bool(lookup.unanswered)
            self._answers.append(Answer(lookup.host, failed=unsure and not lookup.no_such_name))


def _take_reply(lookup: _Lookup, question: Question, packet: bytes) -> None:
    family = socket.AF_INET if question.type == QTYPE.A else socket.AF_INET6
    try:
        rcode, records = parse_answers(packet)
        addresses = [socket.inet_ntop(family, record.data) for record in records if record.type == question.type]
    except ValueError:  # it is malformed, or an address has the wrong length
        lookup.failed = True
        return
    if rcode == RCODE.NXDOMAIN:
        lookup.no_such_name = True
    elif rcode != RCODE.NOERROR or is_truncated(packet):
        lookup.failed = True
    elif addresses:
        lookup.addresses += addresses
        lookup.ttl = min(lookup.ttl, *(record.ttl for record in records))
