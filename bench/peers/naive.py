"""The crawler that people write first: one queue of URLs, N requests at a time, no caps and no robots.txt."""

import asyncio
import re
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from dnslib import DNSRecord

from dnscache.endpoints import parse_endpoint

_LINK = re.compile(r'<a href="([^"#]+)"')


class NaiveCrawler:
    def __init__(self, seeds: list[str], dns_endpoint: str) -> None:
        self._dns = parse_endpoint(dns_endpoint)
        self._seen = set(seeds)
        self._queue: asyncio.Queue[str] = asyncio.Queue()
        self._addresses: dict[str, str] = {}  # it is granted a DNS cache that never expires
        for seed in seeds:
            self._queue.put_nowait(seed)

    async def run(self, parallel: int, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), asyncio.TaskGroup() as group:
                for _ in range(parallel):
                    group.create_task(self._work())

    async def _work(self) -> None:
        while True:
            url = await self._queue.get()
            for reference in _LINK.findall(await self._fetch(url)):
                if (link := urljoin(url, reference)) not in self._seen:
                    self._seen.add(link)
                    self._queue.put_nowait(link)

    async def _fetch(self, url: str) -> str:
        parts = urlsplit(url)
        reader, writer = await asyncio.open_connection(await self._resolve(parts.hostname or ""), parts.port)
        try:
            writer.write(f"GET {parts.path} HTTP/1.1\r\nHost: {parts.netloc}\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            return (await reader.readexactly(int(head.split(b"Content-Length: ")[1].split()[0]))).decode()
        finally:
            writer.close()

    async def _resolve(self, host: str) -> str:
        if host not in self._addresses:
            loop = asyncio.get_running_loop()
            reply: asyncio.Future[bytes] = loop.create_future()
            udp, _ = await loop.create_datagram_endpoint(lambda: _OneReply(reply), remote_addr=self._dns)
            try:
                udp.sendto(DNSRecord.question(host).pack())
                self._addresses[host] = str(DNSRecord.parse(await reply).a.rdata)
            finally:
                udp.close()
        return self._addresses[host]


class _OneReply(asyncio.DatagramProtocol):
    def __init__(self, reply: asyncio.Future[bytes]) -> None:
        self._reply = reply

    def datagram_received(self, data: bytes, addr: object) -> None:
        if not self._reply.done():
            self._reply.set_result(data)
