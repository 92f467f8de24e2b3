"""Tells systemd that the crawl has started, is alive, or is ending. See sd_notify(3)."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    """Does nothing outside a unit of Type=notify, and never waits."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sender:
            sender.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
