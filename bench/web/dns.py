"""The simulated web's DNS server, which logs every question it gets."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from dnslib import AAAA, QTYPE, RCODE, RR, SOA, A, DNSRecord


class Asked(NamedTuple):
    at: float
    name: str
    type: str


@dataclass
class Dns(asyncio.DatagramProtocol):
    ttl: int = 300
    addresses: dict[str, list[str]] = field(default_factory=dict)
    latency: dict[str, float] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)  # names that get SERVFAIL; "*" is all
    only_over_tcp: set[str] = field(default_factory=set)
    log: list[Asked] = field(default_factory=list)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._udp = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, addr: Any) -> None:
        name, reply = self._reply(data, over_tcp=False)
        asyncio.get_running_loop().call_later(self.latency.get(name, 0), self._udp.sendto, reply, addr)

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        _, reply = self._reply(await reader.readexactly(int.from_bytes(await reader.readexactly(2))), over_tcp=True)
        writer.write(len(reply).to_bytes(2) + reply)
        writer.close()

    def _reply(self, packet: bytes, *, over_tcp: bool) -> tuple[str, bytes]:
        query = DNSRecord.parse(packet)
        name, record_type = str(query.q.qname).lower().rstrip("."), query.q.qtype
        self.log.append(Asked(time.time(), name, QTYPE[record_type]))
        reply = query.reply()
        if not self.broken.isdisjoint((name, "*")):
            reply.header.rcode = RCODE.SERVFAIL
        elif name in self.only_over_tcp and not over_tcp:
            reply.header.tc = 1
        else:
            reply.header.rcode = RCODE.NOERROR if name in self.addresses else RCODE.NXDOMAIN
            for address in self.addresses.get(name, ()):
                kind, data = (QTYPE.AAAA, AAAA) if ":" in address else (QTYPE.A, A)
                if kind == record_type:
                    reply.add_answer(RR(name, kind, ttl=self.ttl, rdata=data(address)))
            if not reply.rr:
                authority = SOA("ns.example", "admin.example", (1, 0, 0, 0, self.ttl))
                reply.add_auth(RR("example", QTYPE.SOA, ttl=self.ttl, rdata=authority))
        return name, bytes(reply.pack())
