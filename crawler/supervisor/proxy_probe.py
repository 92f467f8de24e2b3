"""Asks the proxy something that it answers itself, to see whether it lives. No password is sent."""

import socket
import ssl
import threading
from concurrent.futures import Future
from contextlib import suppress

from crawler.settings.network_values import Proxy
from crawler.supervisor.proxy_outage import ProbeResult

_SOCKS_GREETING = b"\x05\x02\x00\x02"  # RFC 1928 section 3


def start_probe(proxy: Proxy, addresses: list[str], source_address: str | None, timeout: float) -> Future[ProbeResult]:
    """In a thread that does not hold up the exit."""
    result: Future[ProbeResult] = Future()
    threading.Thread(
        target=lambda: result.set_result(_probe(proxy, addresses, source_address, timeout)), daemon=True
    ).start()
    return result


def _probe(proxy: Proxy, addresses: list[str], source_address: str | None, timeout: float) -> ProbeResult:
    source = (source_address, 0) if source_address else None
    closed: ProbeResult = "closed" if proxy.scheme == "http" else "dead"  # SOCKS and TLS must answer a greeting
    for address in addresses:
        with suppress(OSError), socket.create_connection((address, proxy.port), timeout, source) as connection:
            try:
                return "answered" if _answers(proxy, connection) else closed
            except (ConnectionError, ssl.SSLError):
                return closed
    return "dead"


def _answers(proxy: Proxy, connection: socket.socket) -> bool:
    if proxy.scheme == "https":  # the handshake is the answer, and nothing is sent that needs its certificate
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.wrap_socket(connection, server_hostname=proxy.host).close()
        return True
    # RFC 9110 section 7.6.2: a proxy must not forward it.
    options = f"OPTIONS * HTTP/1.1\r\nHost: {str(proxy).partition('://')[2]}\r\nMax-Forwards: 0\r\n\r\n"
    connection.sendall(_SOCKS_GREETING if proxy.scheme == "socks5" else options.encode())
    return bool(connection.recv(4096))
