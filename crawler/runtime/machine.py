"""What the crawl needs to know of this machine, and to ask of it."""

import errno
import resource
import socket
from contextlib import ExitStack

import psutil

from crawler.policy.connectivity import Route
from dnscache.endpoints import family_of
from dnscache.system import system_upstreams

SPARE_FILES = 128  # that a process needs beside its sockets
_MAX_OPEN_FILES = 2**20
_SHORTAGES = (errno.EMFILE, errno.ENFILE)
_FILES_FOR_A_REQUEST = 3


def own_addresses() -> list[str]:
    return [
        address.address.partition("%")[0]
        for addresses in psutil.net_if_addrs().values()
        for address in addresses
        if address.family in (socket.AF_INET, socket.AF_INET6)
    ]


def route_to(address: str) -> Route:
    """Connecting a UDP socket asks the kernel's routes, and sends nothing."""
    try:
        with socket.socket(family_of((address, 1)), socket.SOCK_DGRAM) as udp:
            udp.connect((address, 1))
    except OSError as error:
        # Many a machine that is online has no route for IPv6.
        return "none" if error.errno in (errno.ENETUNREACH, errno.ENETDOWN) and ":" not in address else "barred"
    return "open"


def lacks_descriptors(curls_errno: int) -> bool:
    try:
        with ExitStack() as sockets:
            for _ in range(_FILES_FOR_A_REQUEST):
                sockets.enter_context(socket.socket())
    except OSError as error:
        return error.errno in _SHORTAGES
    return curls_errno in _SHORTAGES


def lookups_at_once(upstreams: list[str]) -> int:
    """The DNS cache takes a socket for each question to each server, and a lookup is two questions."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(1, (limit - SPARE_FILES) // (2 * len(upstreams or system_upstreams())))


def raise_open_files_limit() -> int:
    """To the most that is permitted, which it returns. Children inherit it."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    soft = _MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return soft
