"""Addresses with ports, and their sockets. It imports no dnslib, which would slow the start of every command."""

import ipaddress
import socket

Endpoint = tuple[str, int]
SOCKET_BUFFER_BYTES = 4 * 2**20


def parse_endpoint(text: str) -> Endpoint:
    """Reads 192.0.2.1, 192.0.2.1:5353, 2001:db8::1 or [2001:db8::1]:5353. Raises ValueError."""
    address, port = text.strip(), "53"
    if address.count(":") == 1 or "]:" in address:
        address, _, port = address.rpartition(":")
    if not 0 < int(port) < 65536:
        raise ValueError(text)
    return str(ipaddress.ip_address(address.strip("[]"))), int(port)


def family_of(endpoint: Endpoint) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in endpoint[0] else socket.AF_INET


def bind_udp(endpoint: Endpoint) -> socket.socket:
    udp = socket.socket(family_of(endpoint), socket.SOCK_DGRAM)
    try:
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BUFFER_BYTES)
        udp.bind(endpoint)
    except OSError:
        udp.close()
        raise
    return udp
