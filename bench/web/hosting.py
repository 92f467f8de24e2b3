"""Runs the simulated web's servers in a thread. They bind loopback addresses and high ports, so they need no root."""

import asyncio
import ipaddress
import socket
import ssl
import threading
from collections.abc import Coroutine
from functools import partial
from typing import Any, Self, TypeVar

from bench.web.dns import Dns
from bench.web.http import Answer, Conversation, Hit, Site
from dnscache.endpoints import family_of

NETWORK = ipaddress.ip_network("127.10.0.0/16")
Result = TypeVar("Result")


def nth_address(number: int) -> str:
    return str(NETWORK[2 + number])


class Web:
    def __init__(self, tls: ssl.SSLContext | None = None, port: int = 0) -> None:
        self.sites: dict[str, Site] = {}
        self.dns = Dns()
        self._tls = tls
        self._servers: dict[str, asyncio.Server] = {}
        self._connections: set[asyncio.Transport] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        # Every web takes its port on this address first, so two at once never clash on the others.
        self.port = self._call(self._listen(str(NETWORK[1]), port))
        self.dns_endpoint = f"{NETWORK[1]}:{self._call(self._serve_dns())}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def hits(self) -> list[Hit]:
        return sorted((hit for site in self.sites.values() for hit in site.hits), key=lambda hit: hit.at)

    @property
    def crawl_flags(self) -> list[str]:
        return ["--dns-upstream", self.dns_endpoint, "--allow-network", str(NETWORK)]

    def url_of(self, host: str) -> str:
        return f"{'https' if self._tls else 'http'}://{host}:{self.port}/"

    def add(self, host: str, answer: Answer, *, address: str | None = None, latency: float = 0) -> Site:
        address = address or nth_address(len(self.sites))
        if address not in self._servers:
            self._call(self._listen(address, self.port))
        self.sites[host] = Site(host, address, self.url_of(host), answer, latency)
        self.dns.addresses[host] = [address]
        return self.sites[host]

    def _call(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self, address: str, port: int) -> int:
        if not ipaddress.ip_address(address).is_loopback:
            raise ValueError(f"{address} is not a loopback address")
        listener = socket.create_server((address, port), family=family_of((address, port)))
        converse = partial(Conversation, self.sites, self._connections)
        self._servers[address] = await self._loop.create_server(converse, sock=listener, ssl=self._tls)
        return int(listener.getsockname()[1])

    async def _serve_dns(self) -> int:
        self._servers["dns"] = await asyncio.start_server(self.dns.converse, str(NETWORK[1]), 0)
        endpoint = self._servers["dns"].sockets[0].getsockname()
        self._udp, _ = await self._loop.create_datagram_endpoint(lambda: self.dns, endpoint)
        self._udp.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        return int(endpoint[1])

    async def _close(self) -> None:
        self._udp.close()
        for server in self._servers.values():
            server.close()
        for connection in list(self._connections):
            connection.abort()
        await asyncio.sleep(0)  # in which they close
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
