"""This machine's own addresses."""

import errno
import socket
from itertools import chain

import psutil

from dnscache.endpoints import family_of


def own_addresses() -> list[str]:
    every = chain.from_iterable(psutil.net_if_addrs().values())
    return [it.address.partition("%")[0] for it in every if it.family in (socket.AF_INET, socket.AF_INET6)]


def has_address(address: str) -> bool:
    """Whether a connection can be made from it. That holds for all of 127.0.0.0/8, which no interface lists."""
    try:
        with socket.socket(family_of((address, 0)), socket.SOCK_DGRAM) as udp:
            udp.bind((address, 0))
    except OSError as error:
        return error.errno not in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT, errno.EINVAL)
    return True
