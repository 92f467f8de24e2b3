"""Debian's nginx serving a directory under many names on loopback, over TLS with HTTP/2 and gzip. It needs no root."""

import getpass
import gzip
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import trustme

from bench.measure import wait_for_port
from bench.web.hosting import Web, nth_address
from crawler.process.open_files import raise_open_files_limit

MANUALS = {
    "python": Path("/usr/share/doc/python3.11/html"),
    "postgresql": Path("/usr/share/doc/postgresql-doc-15/html"),
}
HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
PACKAGES = "nginx-light python3.11-doc postgresql-doc-15"
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
MAX_ADDRESSES = 2000
_SUFFIX = "home.arpa"  # reserved and a public suffix, so one certificate covers any number of registered domains
_CERTIFIED_ADDRESSES = 16
_CONFIGURATION = """
daemon off; user {user}; pid nginx.pid; worker_processes 1;
events {{ worker_connections {connections}; }}
http {{
    types {{ text/html html; text/plain txt; text/css css; image/svg+xml svg; }}
    default_type application/octet-stream;
    log_format plain '$msec $host $request_uri $status $server_protocol $sent_http_content_encoding $connection';
    access_log access.log plain;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    gzip on; gzip_static on;
    server {{
        {listen}
        root {root}; ssl_certificate server.pem; ssl_certificate_key server.pem; ssl_protocols TLSv1.2 TLSv1.3;
    }}
}}
"""


class Logged(NamedTuple):
    at: float
    host: str
    target: str
    status: str
    protocol: str
    encoding: str
    connection: str


@dataclass(frozen=True, slots=True)
class Served:
    urls: list[str]
    urls_by_address: list[str]  # of the first few sites
    crawl_flags: list[str]
    folder: Path
    pid: int

    @property
    def ca_file(self) -> Path:
        return self.folder / "ca.pem"

    def take_log(self) -> list[Logged]:
        """The requests since the last call."""
        lines = (self.folder / "access.log").read_text().splitlines()
        (self.folder / "access.log").write_text("")
        return [Logged(float(at), *rest) for at, *rest in map(str.split, lines)]

    def take_pages(self) -> set[tuple[str, str]]:
        """The host and path of each page among those requests."""
        return {(it.host, it.target) for it in self.take_log() if it.status == "200" and it.target.endswith(".html")}


def is_installed() -> bool:
    return bool(NGINX) and all(root.is_dir() for root in MANUALS.values())


def gzipped_ahead(root: Path, copy: Path, edit: Callable[[bytes], bytes] = bytes) -> Path:
    """Compressing each answer would cost nginx more than a crawler spends on it. The level is zlib's default."""
    shutil.copytree(root, copy, symlinks=True, ignore=shutil.ignore_patterns("*.gz"))
    for file in copy.rglob("*.html"):
        content = edit(file.read_bytes())
        file.unlink()  # it may be a link to the original
        file.write_bytes(content)
        file.with_suffix(".html.gz").write_bytes(gzip.compress(content, 6))
    return copy


@contextmanager
def serve(root: Path, copies: int, folder: Path) -> Iterator[Served]:
    raise_open_files_limit()
    hosts = {f"copy{number}.{_SUFFIX}": nth_address(number % MAX_ADDRESSES) for number in range(copies)}
    addresses = list(dict.fromkeys(hosts.values()))
    authority, certified = trustme.CA(), addresses[:_CERTIFIED_ADDRESSES]
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert(f"*.{_SUFFIX}", *certified).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    with Web() as web:  # for its DNS server, and a port that is free on these addresses
        web.dns.addresses = {host: [address] for host, address in hosts.items()}
        listen = "\n".join(f"listen {address}:{web.port} ssl http2;" for address in addresses)
        fields = {"listen": listen, "root": root, "connections": 1000 + 4 * len(addresses), "user": getpass.getuser()}
        (folder / "nginx.conf").write_text(_CONFIGURATION.format_map(fields))
        urls, by_address = ([f"https://{name}:{web.port}/" for name in names] for names in (hosts, certified))
        flags = [*web.crawl_flags, "--ca-file", str(folder / "ca.pem")]
        with subprocess.Popen([str(NGINX), "-p", str(folder), "-c", "nginx.conf", "-e", "error.log"]) as process:
            try:
                wait_for_port(addresses[-1], web.port)
                yield Served(urls, by_address, flags, folder, process.pid)
            finally:
                process.terminate()
