"""A small HTTP/1.1 server for many sites, which logs every request it gets."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

_CONGESTION_SECONDS = 0.001


@dataclass(slots=True)
class Hit:
    at: float
    address: str
    host: str
    target: str
    headers: dict[str, str]
    status: int = 0
    answered_at: float = float("inf")


@dataclass(slots=True)
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "text/html; charset=utf-8"})

    def to_bytes(self) -> bytes:
        headers = self.headers | {"Content-Length": str(len(self.body))}
        lines = [f"HTTP/1.1 {self.status} Simulated", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        return "\r\n".join(lines).encode("latin-1") + self.body


@dataclass(slots=True)
class Stream:
    """Bytes as they are, and then a piece again and again until the client hangs up."""

    start: bytes
    piece: bytes
    pause: float = 0


# None is a 404. Bytes are sent as they are, and the connection is closed.
Answer = Callable[[Hit], Reply | Stream | bytes | None]


@dataclass(slots=True)
class Site:
    host: str
    address: str
    url: str
    answer: Answer
    latency: float = 0
    hits: list[Hit] = field(default_factory=list)

    @property
    def name(self) -> str:
        """As sitewalk calls it."""
        return self.url.split("/")[2].removeprefix("www.")

    @property
    def page_targets(self) -> list[str]:
        return [hit.target for hit in self.hits if hit.target != "/robots.txt"]


class Conversation(asyncio.Protocol):
    """One connection. It is a protocol, since streams and a task would cost the benchmarks as much again."""

    def __init__(self, sites: dict[str, Site], open_ones: set[asyncio.Transport]) -> None:
        self._sites, self._open_ones, self._loop = sites, open_ones, asyncio.get_running_loop()
        self._unread, self._is_congested = b"", False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._address = transport.get_extra_info("sockname")[0]
        self._open_ones.add(self._transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._open_ones.discard(self._transport)

    def pause_writing(self) -> None:
        self._is_congested = True

    def resume_writing(self) -> None:
        self._is_congested = False

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if not b"GET ".startswith(self._unread[:4]):
            self._transport.close()
        elif b"\r\n\r\n" in self._unread:
            head, _, self._unread = self._unread.partition(b"\r\n\r\n")
            first, *lines = head.decode("latin-1").split("\r\n")
            headers = {name.lower(): value.strip() for name, _, value in [line.partition(":") for line in lines]}
            site = self._sites[headers["host"].rsplit(":", 1)[0]]
            site.hits.append(hit := Hit(time.time(), self._address, site.host, first.split()[1], headers))
            self._loop.call_later(site.latency, self._answer, site, hit)

    def _answer(self, site: Site, hit: Hit) -> None:
        reply = site.answer(hit)
        hit.answered_at = time.time()
        if isinstance(reply, bytes):
            self._transport.write(reply)
            self._transport.close()
        elif isinstance(reply, Stream):
            self._transport.write(reply.start)
            self._pour(reply)
        else:
            reply = reply or Reply(b"Not found", 404)
            hit.status = reply.status
            self._transport.write(reply.to_bytes())

    def _pour(self, stream: Stream) -> None:
        if not self._transport.is_closing():
            if not self._is_congested:
                self._transport.write(stream.piece)
            self._loop.call_later(stream.pause or _CONGESTION_SECONDS * self._is_congested, self._pour, stream)
