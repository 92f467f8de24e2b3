"""Answers from the DNS cache under dnsperf, beside unbound's."""

import re
import shutil
import socket
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from bench.figures import Figure
from bench.measure import SITEWALK, launch, wait_for_port
from bench.web.hosting import NETWORK, Web, nth_address

PACKAGES = "unbound dnsperf"
UNBOUND = shutil.which("unbound") or shutil.which("/usr/sbin/unbound")
NAMES = 100_000
ROUNDS = 3
TTL = 3600
_ADDRESS = str(NETWORK[1])
_PANEL = "Cached DNS answers a second"
# It serves the simulated web's names as a forwarder and never asks the root. One thread, as sitewalk's has.
_UNBOUND = """
server:
    interface: {address}
    port: {port}
    num-threads: 1
    so-rcvbuf: 4m
    msg-cache-size: 128m
    rrset-cache-size: 128m
    module-config: "iterator"
    do-not-query-localhost: no
    do-daemonize: no
    username: ""
    chroot: ""
    pidfile: ""
    use-syslog: no
forward-zone:
    name: "."
    forward-addr: {upstream}
"""


def is_installed() -> bool:
    return bool(UNBOUND and shutil.which("dnsperf"))


def run(folder: Path) -> list[Figure]:
    def unbound(port: int) -> list[str]:
        text = _UNBOUND.format(address=_ADDRESS, port=port, upstream=web.dns_endpoint.replace(":", "@"))
        (folder / "unbound.conf").write_text(text)
        return [str(UNBOUND), "-c", str(folder / "unbound.conf")]

    def ours(port: int) -> list[str]:
        return [SITEWALK, "dns", "--listen", f"{_ADDRESS}:{port}", "--dns-upstream", web.dns_endpoint]

    with Web() as web, ExitStack() as servers:
        web.dns.ttl = TTL
        web.dns.addresses = {f"site{number}.example": [nth_address(number % 1000)] for number in range(NAMES)}
        (names := folder / "names.txt").write_text("".join(f"{name} A\n" for name in web.dns.addresses))
        ports = [_start(folder, command, servers) for command in (ours, unbound)]
        for port in ports:
            _rate(names, port)  # fills the cache
        asked = len(web.dns.log)
        rounds = [[_rate(names, port) for port in ports] for _ in range(ROUNDS)]
        if len(web.dns.log) > asked:
            raise RuntimeError("Some answers did not come from a cache.")
    our_rate, their_rate = map(median, zip(*rounds, strict=True))
    return [
        Figure("sitewalk: answers a second", our_rate, compared=(_PANEL, "sitewalk")),
        Figure("unbound: answers a second", their_rate, compared=(_PANEL, "unbound")),
        Figure("share of unbound's rate", our_rate / their_rate, decimals=2),
    ]


def _start(folder: Path, command: Callable[[int], list[str]], servers: ExitStack) -> int:
    with socket.create_server((_ADDRESS, 0)) as probe:
        port = int(probe.getsockname()[1])
    servers.callback(servers.enter_context(launch(folder, command(port))).terminate)
    wait_for_port(_ADDRESS, port)
    return port


def _rate(names: Path, port: int) -> float:
    """Each name is asked for once."""
    command = ["dnsperf", "-s", _ADDRESS, "-p", str(port), "-d", str(names), "-n", "1"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate = re.search(r"Response codes: +NOERROR \d+ \(100\.00%\)\n.*Queries per second: +([\d.]+)", report, re.S)
    if not rate:
        raise RuntimeError(f"Not every answer was good:\n{report}")
    return float(rate[1])
