"""`sitewalk dns`."""

import asyncio
import ipaddress
import os
import signal
import socket
from contextlib import closing, suppress
from pathlib import Path

import click

from crawler.cli.options import command, directory_option
from crawler.errors import BadUsage, CommandError
from crawler.process import open_files
from crawler.settings.sources import choose_some
from crawler.supervisor.dns_process import upstreams_of
from crawler.terminal import say
from dnscache.endpoints import Endpoint, bind_udp, family_of, parse_endpoint
from dnscache.forwarder import Forwarder
from dnscache.system import Hosts, system_timeout
from storage.directory import CrawlDirectory


@command("dns --listen 127.0.0.1:5300 --dns-upstream 192.0.2.1")
@click.option("--listen", default="127.0.0.1:5300", show_default=True, metavar="ADDRESS:PORT", help="On loopback.")
@click.option("--dns-upstream", multiple=True, metavar="ADDRESS[:PORT]", help="In place of the system's.  [repeatable]")
@directory_option
def dns(listen: str, dns_upstream: tuple[str, ...], path: Path) -> None:
    """Run the DNS cache alone, for dig or other programs, until Ctrl-C. It asks the servers that a crawl would."""
    flags = {"dns_upstream": list(dns_upstream)} if dns_upstream else {}
    upstreams = upstreams_of(
        choose_some(("dns_upstream",), flags, os.environ, CrawlDirectory(path).settings).dns_upstream
    )
    endpoint = _loopback_endpoint(listen)
    if endpoint in upstreams:
        raise BadUsage(f"The cache on {listen} would ask itself; name another server with --dns-upstream.")
    open_files.raise_open_files_limit()
    try:
        udp, tcp = bind_udp(endpoint), socket.create_server(endpoint, family=family_of(endpoint))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise CommandError(f"Cannot listen on {listen} ({cause}); name another port with --listen.") from None
    asked = ", ".join(f"{address} port {port}" for address, port in upstreams)
    greeting = f"Answering on {listen} and asking {asked}. Try: dig @{endpoint[0]} -p {endpoint[1]} example.org"

    async def serve() -> None:
        stopped, forwarder = asyncio.Event(), Forwarder(upstreams, Hosts(), system_timeout())
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        forwarder.serve_udp(udp)
        with closing(await forwarder.serve_tcp(tcp)):
            say(greeting)
            await stopped.wait()

    with udp, tcp:
        asyncio.run(serve())


def _loopback_endpoint(text: str) -> Endpoint:
    with suppress(ValueError):
        if ipaddress.ip_address((endpoint := parse_endpoint(text))[0]).is_loopback:  # others would abuse an open one
            return endpoint
    raise BadUsage(f"--listen cannot be {text[:80]!r}; give a loopback address, such as 127.0.0.1:5300.")
