"""DNS messages (RFC 1035 section 4), kept as bytes so that a cache hit needs no record rebuilt."""

import struct
from typing import Any, NamedTuple

from dnslib import CLASS, QTYPE, RCODE, DNSBuffer
from msgspec import Struct

HEADER = struct.Struct("!6H")
RESPONSE, OPCODE, TRUNCATED, RECURSION_DESIRED, RECURSION_AVAILABLE = 0x8000, 0x7800, 0x0200, 0x0100, 0x0080
AUTHORITATIVE = 0x0400
PLAIN_UDP_BYTES = 512
LARGEST_MESSAGE = 65_000
_OPT = b"\0" + struct.pack("!HHIH", QTYPE.OPT, LARGEST_MESSAGE, 0, 0)  # RFC 6891 section 6.1.2


class Malformed(ValueError):
    """The bytes are not the DNS message that was expected."""


class Question(NamedTuple):
    name: bytes  # in wire form, lower case
    type: int
    dns_class: int = CLASS.IN

    @classmethod
    def about(cls, host: str, record_type: int) -> "Question":
        labels = host.lower().rstrip(".").encode().split(b".")
        if not all(0 < len(label) < 64 for label in labels) or len(host) > 254:
            raise Malformed(host)
        return cls(b"".join(bytes([len(label)]) + label for label in labels) + b"\0", record_type)

    def pack(self) -> bytes:
        return self.name + struct.pack("!HH", self.type, self.dns_class)


class Record(NamedTuple):
    type: int
    dns_class: int
    ttl: int
    data: bytes


class Query(Struct, frozen=True):
    id: int
    flags: int
    question: Question
    spelling: bytes  # the question in the asker's letter case, which the reply echoes
    edns_bytes: int | None


class Reply(Struct, frozen=True, array_like=True):
    """The answer and authority sections as they came. Their name pointers hold behind any spelling of the question."""

    rcode: int
    answers: int = 0
    authorities: int = 0
    records: bytes = b""
    ttls: tuple[tuple[int, int], ...] = ()  # for each record: where in `records` its TTL stands, and the TTL
    lifetime: int = 0  # seconds for which it may be cached

    @property
    def is_definite(self) -> bool:
        return self.rcode in (RCODE.NOERROR, RCODE.NXDOMAIN)


SERVER_FAILURE = Reply(RCODE.SERVFAIL)


def pack_query(query_id: int, question: Question, *, edns: bool = False) -> bytes:
    return HEADER.pack(query_id, RECURSION_DESIRED, 1, 0, 0, edns) + question.pack() + (_OPT if edns else b"")


def parse_query(packet: bytes) -> Query:
    try:
        buffer = DNSBuffer(packet)
        query_id, flags, questions, answers, authorities, extras = buffer.unpack(HEADER.format)
        question = _read_question(buffer)
        spelling = packet[HEADER.size : buffer.offset]
        edns_bytes = None
        for _ in range(answers + authorities + extras):
            record_type, record_class, _, _ = _read_record(buffer)
            if record_type == QTYPE.OPT:
                edns_bytes = record_class
    except Exception as error:  # dnslib raises errors of many types on cut or odd packets
        raise Malformed from error
    if flags & RESPONSE or questions != 1:
        raise Malformed
    return Query(query_id, flags, question, spelling, edns_bytes)


def is_reply_to(packet: bytes, query_id: int, question: Question) -> bool:
    """The id and the question must both match (RFC 5452 section 9.1)."""
    name_end = HEADER.size + len(question.name)
    if len(packet) < name_end + 4:
        return False
    reply_id, flags, questions, *_ = HEADER.unpack_from(packet)
    echoed = packet[HEADER.size : name_end].lower() + packet[name_end : name_end + 4]
    return (reply_id, flags & (RESPONSE | OPCODE), questions, echoed) == (query_id, RESPONSE, 1, question.pack())


def is_truncated(packet: bytes) -> bool:
    return bool(HEADER.unpack_from(packet)[1] & TRUNCATED)


def parse_reply(packet: bytes) -> Reply:
    """One that leaves the question open, such as a referral, is read as a failure of its server."""
    ttls = []
    has_data = has_soa = has_ns = False
    try:
        buffer = DNSBuffer(packet)
        _, flags, _, answers, authorities, _ = buffer.unpack(HEADER.format)
        question = _read_question(buffer)
        start = buffer.offset
        for index in range(answers + authorities):
            record_type, _, ttl, data = _read_record(buffer)
            if ttl >= 2**31:  # RFC 2181 section 8
                ttl = 0
            if index < answers:
                has_data |= question.type in (record_type, QTYPE.ANY)
            elif record_type == QTYPE.SOA:  # RFC 2308 section 5
                has_soa, ttl = True, min(ttl, int.from_bytes(data[-4:]))
            elif record_type == QTYPE.NS:
                has_ns = True
            ttls.append((buffer.offset - len(data) - 6 - start, ttl))
    except Exception as error:  # as in parse_query
        raise Malformed from error
    rcode = flags & 0xF
    if rcode == RCODE.NOERROR and not (has_data or has_soa):
        # A server that does not recurse can deny only its own names, and not the target of an alias.
        can_deny = flags & RECURSION_AVAILABLE or (flags & AUTHORITATIVE and not answers)
        if has_ns or not can_deny:  # NS records without an SOA are a referral (RFC 2308 section 2.2)
            return SERVER_FAILURE
    lifetime = min(ttl for _, ttl in ttls) if has_data or has_soa else 0
    return Reply(rcode, answers, authorities, packet[start : buffer.offset], tuple(ttls), lifetime)


def parse_answers(packet: bytes) -> tuple[int, list[Record]]:
    """The response code and the answer section."""
    try:
        buffer = DNSBuffer(packet)
        _, flags, _, answers, _, _ = buffer.unpack(HEADER.format)
        _read_question(buffer)
        return flags & 0xF, [_read_record(buffer) for _ in range(answers)]
    except Exception as error:  # as in parse_query
        raise Malformed from error


def address_reply(record_type: int, addresses: list[bytes], ttl: int) -> Reply:
    """A reply made here. Each record's name points at the question."""
    records = b"".join(
        struct.pack("!HHHIH", 0xC000 | HEADER.size, record_type, CLASS.IN, ttl, len(address)) + address
        for address in addresses
    )
    return Reply(RCODE.NOERROR, len(addresses), records=records)


def pack_reply(query: Query, reply: Reply, *, over_tcp: bool) -> bytes:
    flags = RESPONSE | RECURSION_AVAILABLE | query.flags & (OPCODE | RECURSION_DESIRED) | reply.rcode
    extra = b"" if query.edns_bytes is None else _OPT
    room = 0xFFFF if over_tcp else min(max(query.edns_bytes or 0, PLAIN_UDP_BYTES), LARGEST_MESSAGE)
    if HEADER.size + len(query.spelling) + len(reply.records) + len(extra) > room:
        flags, reply = flags | TRUNCATED, Reply(reply.rcode)
    header = HEADER.pack(query.id, flags, 1, reply.answers, reply.authorities, bool(extra))
    return header + query.spelling + reply.records + extra


def _read_question(buffer: Any) -> Question:
    start = buffer.offset
    while length := buffer.get(1)[0]:
        if length > 63:  # a pointer, with nothing before it to point at
            raise Malformed
        buffer.get(length)
    name = bytes(buffer.data[start : buffer.offset])
    if len(name) > 255:
        raise Malformed
    return Question(name.lower(), *buffer.unpack("!HH"))


def _read_record(buffer: Any) -> Record:
    buffer.decode_name()
    record_type, record_class, ttl, length = buffer.unpack("!HHIH")
    return Record(record_type, record_class, ttl, buffer.get(length))
