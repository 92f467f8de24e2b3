"""The main program of a plug-in's process. It ends as any Python program does, so the plug-in's files are flushed."""

import ctypes
import faulthandler
import io
import os
import signal
import socket
import sys
from types import FrameType

from crawler.page.plugin_calls import Plugin
from crawler.plugin.calls import Calls
from crawler.plugin.loading import load
from crawler.plugin.messages import Loaded, NotLoaded
from crawler.plugin.process import CurrentCall
from crawler.plugin.reports import place_in
from crawler.process.channel import Channel

_PR_SET_PDEATHSIG = 1


def main(channel: Channel, current: CurrentCall) -> None:
    _die_with_parent()
    signal.signal(signal.SIGTERM, lambda *_: None)  # systemd sends it to all, and the worker has pages to finish
    faulthandler.enable()  # stderr leads to crawl.log, and so does stdout
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    plugin: Plugin | None = channel.wait()
    if plugin is None:
        return

    def say_where(_: int, frame: FrameType | None) -> None:
        channel.send(NotLoaded(place_in(frame, plugin.path)))

    signal.signal(signal.SIGUSR1, say_where)  # before a load that takes too long is ended
    if isinstance(functions := load(plugin), NotLoaded):
        channel.send(functions)
        channel.drain()
        return
    channel.send(Loaded("score" in functions, "keep" in functions))
    while job := channel.wait():
        channel.send(Calls(job, functions, plugin.path, current).make())
        channel.drain()


def _die_with_parent() -> None:
    """A call that hangs would never see the channel close."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    connection, memory = map(int, sys.argv[1:])
    os.set_inheritable(connection, False)  # or a child of the plug-in's would hide the death of this process
    main(Channel(socket.socket(fileno=connection)), CurrentCall(memory))
