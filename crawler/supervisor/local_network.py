"""This machine's own addresses and routes."""

import errno
import socket
from itertools import chain

import psutil

from crawler.supervisor.connectivity import Route
from dnscache.endpoints import family_of


def own_addresses() -> list[str]:
    every = chain.from_iterable(psutil.net_if_addrs().values())
    return [it.address.partition("%")[0] for it in every if it.family in (socket.AF_INET, socket.AF_INET6)]


def route_to(address: str) -> Route:
    """Connecting a UDP socket asks the kernel's routes, and sends nothing."""
    try:
        with socket.socket(family_of((address, 1)), socket.SOCK_DGRAM) as udp:
            udp.connect((address, 1))
    except OSError as error:
        # Many a machine that is online has no route for IPv6.
        return "none" if error.errno in (errno.ENETUNREACH, errno.ENETDOWN) and ":" not in address else "barred"
    return "open"
