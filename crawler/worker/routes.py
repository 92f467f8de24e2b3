"""What the kernel's routes say of an address. It is asked each time, since they change during a long crawl."""

import errno
import socket
from collections.abc import Callable
from ipaddress import ip_address
from typing import Literal

from crawler.rules.address_guard import Guard
from crawler.settings.model import Settings
from dnscache.endpoints import family_of

Route = Literal["open", "none", "barred"]  # a route that says "unreachable" may be meant for that server alone


def route_to(address: str, source_address: str | None = None) -> Route:
    """Connecting a UDP socket asks the kernel's routes, and sends nothing."""
    try:
        with socket.socket(family_of((address, 1)), socket.SOCK_DGRAM) as udp:
            if source_address:  # which may have routes of its own
                udp.bind((source_address, 0))
            udp.connect((address, 1))
            source = udp.getsockname()[0]
    except OSError as error:
        # Many a machine that is online has no route for IPv6.
        return "none" if error.errno in (errno.ENETUNREACH, errno.ENETDOWN) and ":" not in address else "barred"
    # A router may offer a route but no prefix, and forwards nothing from a link-local source (RFC 4291 section 2.5.6).
    return "barred" if ":" in source and ip_address(source).is_link_local else "open"


def routes_to_sites(settings: Settings) -> Callable[[str], Route]:
    """A proxy has routes of its own, and this machine may have none but to the proxy."""
    return lambda address: "open" if settings.proxy else route_to(address, settings.source_address)


def guard_for(settings: Settings, own_addresses: list[str]) -> Guard:
    route, source_address = routes_to_sites(settings), None if settings.proxy else settings.source_address
    return Guard(settings.allow_network, own_addresses, lambda address: route(address) == "open", source_address)
