"""What the crawl needs to know of this machine, and to ask of it."""

import os
import resource
import socket

import psutil

_MAX_OPEN_FILES = 2**20


def own_addresses() -> list[str]:
    return [
        address.address.partition("%")[0]
        for addresses in psutil.net_if_addrs().values()
        for address in addresses
        if address.family in (socket.AF_INET, socket.AF_INET6)
    ]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def raise_open_files_limit() -> int:
    """To the most that is permitted, which it returns. Children inherit it."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    soft = _MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return soft
