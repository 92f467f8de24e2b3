"""Opens libcurl's sockets under --source-address or --max-bandwidth."""

import socket
from contextlib import ExitStack, suppress

import pycurl

BUFFERED_SECONDS = 0.25  # of --max-bandwidth, for one connection. Linux doubles it.
LEAST_BUFFER_BYTES = 2**15
MOST_BUFFER_BYTES = 2**20  # above it, `net.core.rmem_max` could keep a distant server from reaching the cap
_IP_BIND_ADDRESS_NO_PORT = 24  # Linux's number: connections to different servers may then share a local port


def open_socket(
    source_address: str | None, max_bandwidth: int | None, _purpose: int, peer: tuple[int, int, int, object]
) -> socket.socket | int:
    with suppress(OSError), ExitStack() as on_error:
        opened = on_error.enter_context(socket.socket(*peer[:3]))
        if source_address:  # libcurl's INTERFACE would take it to its resolver, which must stay shut
            opened.setsockopt(socket.IPPROTO_IP, _IP_BIND_ADDRESS_NO_PORT, 1)
            opened.bind((source_address, 0))
        # Left to itself, the kernel takes in many megabytes of a paused body at the full speed of the line.
        if max_bandwidth and (size := int(max_bandwidth * BUFFERED_SECONDS)) <= MOST_BUFFER_BYTES:
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, max(size, LEAST_BUFFER_BYTES))
        opened.setblocking(False)
        on_error.pop_all()
        return opened
    return pycurl.SOCKET_BAD
