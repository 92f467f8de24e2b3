"""The server: answers from the hosts file, the cache or upstream, in that order."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from dnslib import RCODE

from dnscache import wire
from dnscache.cache import Cache
from dnscache.endpoints import Endpoint
from dnscache.system import Hosts
from dnscache.upstream import Upstreams
from dnscache.wire import SERVER_FAILURE, Malformed, Query, Question, Reply, pack_reply, parse_query

STALE_AFTER_SECONDS = 1.8  # RFC 8767 section 5
MAX_PENDING_QUESTIONS = 8192
MAX_ASKERS_PER_QUESTION = 1024
MAX_TCP_CLIENTS = 128
TCP_IDLE_SECONDS = 20
_PACKETS_PER_WAKE = 64

Asker = Callable[[Reply], None]


class Forwarder:
    def __init__(self, upstreams: list[Endpoint], hosts: Hosts, timeout: float | None = None) -> None:
        self.queries = 0
        self.hits = 0  # queries that cost no question upstream
        self._loop = asyncio.get_running_loop()
        self.upstreams = Upstreams(upstreams, timeout)
        self._hosts = hosts
        self._cache = Cache()
        self._askers: dict[Question, list[Asker]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._tcp_clients = 0

    def serve_udp(self, udp: socket.socket) -> None:
        udp.setblocking(False)
        self._loop.add_reader(udp, self._read_udp, udp)

    async def serve_tcp(self, tcp: socket.socket) -> asyncio.Server:
        return await asyncio.start_server(self._talk_tcp, sock=tcp)

    def _read_udp(self, udp: socket.socket) -> None:
        with suppress(OSError):  # nothing more to read
            for _ in range(_PACKETS_PER_WAKE):
                packet, peer = udp.recvfrom(4096)
                with suppress(Malformed):
                    query = parse_query(packet)
                    self._answer(query, partial(self._send_udp, udp, peer, query))

    def _send_udp(self, udp: socket.socket, peer: Endpoint, query: Query, reply: Reply) -> None:
        with suppress(OSError):  # no room to send, and then the asker will ask again
            udp.sendto(pack_reply(query, reply, over_tcp=False), peer)

    async def _talk_tcp(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._tcp_clients += 1
        try:
            while self._tcp_clients <= MAX_TCP_CLIENTS:
                async with asyncio.timeout(TCP_IDLE_SECONDS):
                    await writer.drain()
                    query = parse_query(await reader.readexactly(int.from_bytes(await reader.readexactly(2))))
                replies: asyncio.Queue[Reply] = asyncio.Queue()
                self._answer(query, replies.put_nowait)
                packet = pack_reply(query, await replies.get(), over_tcp=True)
                writer.write(len(packet).to_bytes(2) + packet)
        except (OSError, EOFError, Malformed, asyncio.CancelledError):
            pass
        finally:
            self._tcp_clients -= 1
            writer.close()

    def _answer(self, query: Query, asker: Asker) -> None:
        if query.flags & wire.OPCODE:
            asker(Reply(RCODE.NOTIMP))
            return
        self.queries += 1
        question, now = query.question, self._loop.time()
        askers = self._askers.get(question)
        if reply := self._hosts.reply(question) or self._cache.fresh(question, now):
            self.hits += 1
            asker(reply)
        elif askers is not None and len(askers) < MAX_ASKERS_PER_QUESTION:
            self.hits += 1
            self._wait(question, asker)
        elif askers is not None or len(self._askers) >= MAX_PENDING_QUESTIONS or self._cache.is_failing(question, now):
            asker(self._cache.stale(question, now) or SERVER_FAILURE)
        else:
            self._askers[question] = []
            self._wait(question, asker)
            task = self._loop.create_task(self._refresh(question))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _wait(self, question: Question, asker: Asker) -> None:
        askers = self._askers[question]
        askers.append(asker)
        if len(askers) == 1 and (stale := self._cache.stale(question, self._loop.time())):
            self._loop.call_later(STALE_AFTER_SECONDS, _tell_all, askers, stale)

    async def _refresh(self, question: Question) -> None:
        try:
            reply = await self.upstreams.ask(question)
        finally:
            askers = self._askers.pop(question)
        now = self._loop.time()
        self._cache.store(question, reply, now)
        _tell_all(askers, self._cache.fresh(question, now) or self._cache.stale(question, now) or reply)


def _tell_all(askers: list[Asker], reply: Reply) -> None:
    while askers:
        askers.pop()(reply)
