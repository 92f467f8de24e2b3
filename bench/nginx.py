"""Debian's nginx serving a directory under many names on loopback, over TLS with HTTP/2 and gzip. It needs no root."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import trustme

from bench.web.hosting import Web, nth_address

MANUALS = {
    "python": Path("/usr/share/doc/python3.11/html"),
    "postgresql": Path("/usr/share/doc/postgresql-doc-15/html"),
}
HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
PACKAGES = "nginx-light python3.11-doc postgresql-doc-15"
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
_START_SECONDS = 10
_CONFIGURATION = """
daemon off; pid nginx.pid; worker_processes 1;
events {{ worker_connections 1000; }}
http {{
    types {{ text/html html; text/plain txt; text/css css; image/svg+xml svg; }}
    default_type application/octet-stream;
    log_format plain '$host $request_uri $status $server_protocol $sent_http_content_encoding';
    access_log access.log plain;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    gzip on;
    server {{ {listen} root {root}; ssl_certificate server.pem; ssl_certificate_key server.pem; }}
}}
"""


class Logged(NamedTuple):
    host: str
    target: str
    status: str
    protocol: str
    encoding: str


@dataclass(frozen=True, slots=True)
class Served:
    urls: list[str]
    crawl_flags: list[str]
    folder: Path

    def log(self) -> list[Logged]:
        return [Logged(*line.split()) for line in (self.folder / "access.log").read_text().splitlines()]


def is_installed() -> bool:
    return bool(NGINX) and all(root.is_dir() for root in MANUALS.values())


@contextmanager
def serve(root: Path, copies: int, folder: Path) -> Iterator[Served]:
    addresses = {f"copy{number}.example": nth_address(number) for number in range(copies)}
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert(*addresses).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    with Web() as web:  # for its DNS server, and a port that is free on these addresses
        web.dns.addresses = {host: [address] for host, address in addresses.items()}
        listen = " ".join(f"listen {address}:{web.port} ssl http2;" for address in addresses.values())
        (folder / "nginx.conf").write_text(_CONFIGURATION.format(listen=listen, root=root))
        command = [str(NGINX), "-p", str(folder), "-c", "nginx.conf", "-e", "error.log"]
        flags = [*web.crawl_flags, "--ca-file", str(folder / "ca.pem")]
        with subprocess.Popen(command) as process:
            try:
                _wait_for(nth_address(copies - 1), web.port)
                yield Served([f"https://{host}:{web.port}/" for host in addresses], flags, folder)
            finally:
                process.terminate()


def _wait_for(address: str, port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            socket.create_connection((address, port)).close()
            return
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
