"""Sites that are dead in the ways that real ones are, each on a loopback address of its own."""

import select
import socket
from contextlib import ExitStack

from bench.web.hosting import Web

WAYS = ("black hole", "refused", "no such name", "DNS never answers", "silent", "stalled TLS")
_NEVER_SECONDS = 86_400
_BACKLOG = 64


def add_dead_site(web: Web, host: str, address: str, way: str, sockets: ExitStack) -> str:
    """Returns its URL."""
    if way == "DNS never answers":
        web.dns.latency[host] = _NEVER_SECONDS
    elif way != "no such name":
        web.dns.addresses[host] = [address]
        (server := sockets.enter_context(socket.socket())).bind((address, web.port))
        if way == "black hole":
            _fill_backlog(server, sockets)
        elif way != "refused":
            server.listen(_BACKLOG)  # the kernel accepts, and nobody reads
    return f"{'https' if way == 'stalled TLS' else 'http'}://{host}:{web.port}/"


def _fill_backlog(server: socket.socket, sockets: ExitStack) -> None:
    """Linux then drops each SYN. A backlog of 0 holds one connection."""
    server.listen(0)
    sockets.enter_context(socket.create_connection(server.getsockname(), timeout=5))
    (queued := select.poll()).register(server, select.POLLIN)
    if not queued.poll(5000):
        raise RuntimeError("The backlog of a black hole did not fill.")
