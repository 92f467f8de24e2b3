"""A small HTTP/1.1 server for many sites, which logs every request it gets."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field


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


async def converse(sites: dict[str, Site], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while await reader.readexactly(4) == b"GET ":
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
            headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
            host, address = headers["host"].rsplit(":", 1)[0], writer.get_extra_info("sockname")[0]
            site, hit = sites[host], Hit(time.time(), address, host, first.split()[0], headers)
            site.hits.append(hit)
            await asyncio.sleep(site.latency)
            reply = site.answer(hit)
            hit.answered_at = time.time()
            if isinstance(reply, bytes):
                writer.write(reply)
                return
            if isinstance(reply, Stream):
                writer.write(reply.start)
                while True:
                    writer.write(reply.piece)
                    await writer.drain()
                    await asyncio.sleep(reply.pause)
            reply = reply or Reply(b"Not found", 404)
            hit.status = reply.status
            writer.write(reply.to_bytes())
            await writer.drain()
    except (OSError, EOFError, asyncio.CancelledError):
        pass
    finally:
        writer.close()
