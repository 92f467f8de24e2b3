"""Servers that misbehave below HTTP/1.1, and a way to fetch from them."""

import select
import socket
import ssl
import struct
import threading
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import AuthorityInformationAccessOID, NameOID

from bench.web.http import Reply
from crawler.page.http import Request
from crawler.settings.model import Settings
from crawler.web.urls import origin_of
from crawler.worker.fetcher import Connections, Fetcher

ADDRESS = "127.10.200.1"


class Certificate:
    """Without a host it is an authority's, and without an issuer it signs itself."""

    def __init__(self, name, issuer=None, *, host=None, issuer_url=None, issuer_name=None):
        self.key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        self.name = name
        builder = x509.CertificateBuilder(
            _name(issuer_name or (issuer or self).name),
            _name(name),
            self.key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=1),
        ).add_extension(x509.BasicConstraints(ca=host is None, path_length=None), critical=True)
        if host:
            builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        if issuer_url:
            location = x509.UniformResourceIdentifier(issuer_url)
            access = x509.AccessDescription(AuthorityInformationAccessOID.CA_ISSUERS, location)
            builder = builder.add_extension(x509.AuthorityInformationAccess([access]), critical=False)
        self.parsed = builder.sign((issuer or self).key, hashes.SHA256())
        self.pem = self.parsed.public_bytes(serialization.Encoding.PEM)
        self.der = self.parsed.public_bytes(serialization.Encoding.DER)

    def write(self, path):
        path.write_bytes(self.pem)
        return path

    def context(self, folder, alpn=()):
        """It sends this certificate alone."""
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (file := folder / "server.pem").write_bytes(self.key.private_bytes(*form) + self.pem)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        context.set_alpn_protocols(alpn or ["http/1.1"])
        return context


def _name(text):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


@contextmanager
def serving(converse, context=None):
    """Yields the port. It closes a connection without TLS's notice."""

    def serve(plain):
        with suppress(OSError), plain, context.wrap_socket(plain, server_side=True) if context else plain as connection:
            converse(connection)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server((ADDRESS, 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def http1(connection):
    while head := connection.recv(65536):
        connection.sendall((Reply(b"", 404) if b"/robots.txt" in head else Reply(b"<p>hello")).to_bytes())


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + struct.pack("!BBI", kind, flags, stream) + payload


def http2(answer, protocols):
    """`answer` gives the frames for a stream, or None to hang up. Over HTTP/1.1 the server works."""

    def converse(connection):
        protocols.append(connection.selected_alpn_protocol())
        if protocols[-1] != "h2":
            return http1(connection)
        with connection.makefile("rb") as incoming:
            incoming.read(len(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
            connection.sendall(frame(4, 0, 0) + frame(4, 1, 0))
            while head := incoming.read(9):
                incoming.read(int.from_bytes(head[:3]))
                if head[3] == 1:
                    if (frames := answer(int.from_bytes(head[5:]))) is None:
                        break
                    connection.sendall(frames)
        return None

    return converse


class Fetching:
    """A worker's fetcher with one visit."""

    def __init__(self, poller, connections, sent_to, settings, *ask_for_bytes):
        self.fetcher, self.sent_to = Fetcher(settings, poller, *ask_for_bytes), sent_to
        self.fetcher.follow(settings.max_bandwidth, ["127.0.0.1"])
        self._poller, self._connections = poller, connections

    def start(self, url, addresses=(ADDRESS,), max_bytes=10_000, **traits):
        self.fetcher.start(self._connections, Request(url, origin_of(url), list(addresses), max_bytes, **traits))

    def responses(self, count=1, each_step=lambda: None):
        finished, deadline = self.fetcher.finished(), time.monotonic() + 30
        while len(finished) < count:
            assert time.monotonic() < deadline
            self.fetcher.watch_sockets()
            for event in self._poller.poll(0.01 if self.fetcher.wake_at else 0):
                self.fetcher.act(*event)
            each_step()
            finished += self.fetcher.finished()
        return [it.response for it in finished]

    def __call__(self, *arguments, **traits):
        self.start(*arguments, **traits)
        return self.responses()[0]


@contextmanager
def fetching(*ask_for_bytes, timeout=5, **settings):
    sent_to = []
    connections = Connections("a.example", lambda _, address: not sent_to.append(address))
    with select.epoll() as poller, closing(connections):
        yield Fetching(poller, connections, sent_to, Settings(timeout=timeout, **settings), *ask_for_bytes)


def fetch(url, **settings):
    with fetching(**settings) as get:
        return get(url)
