"""Parses pages in a child process, which the kernel kills if a page takes too much.

Nesting, attributes, options and reopened formatting tags each make a tree builder quadratic, and it cannot be
interrupted. A PDF can be worse. A bound on time and memory covers these, and the ways that nobody has found yet.
"""

import os
import resource
import signal
import socket
import subprocess
import sys
import weakref
from pkgutil import resolve_name
from typing import Any

from crawler.errors import CommandError
from crawler.process import child
from crawler.process.channel import Channel

MAX_MEMORY_BYTES = 2**30
_READY = "ready"


class ExtractorProcess:
    """It also serves other people's programs, so it neither forks them nor touches their signal handlers."""

    def __init__(self) -> None:
        self._channel: Channel | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._owner = os.getpid()

    def call(self, function: str, *arguments: object, cpu_seconds: float, **keywords: object) -> Any:
        """What the function "module:name" returns, or None if it raised or was too much for the process."""
        result = None
        try:
            channel = self._running() or self._start()
            channel.send((function, arguments, keywords, cpu_seconds))
            channel.drain()
            result = None if isinstance(reply := channel.wait(), Exception) else reply
        finally:
            if result is None:  # after Ctrl-C too, or this page's reply would be taken for the next one's
                self.close()
        return result

    def close(self) -> None:
        if self._channel:
            self._end()
        self._channel = None

    def _running(self) -> Channel | None:
        """No page is to blame if something killed the process while it was idle."""
        is_ours = self._process and self._owner == os.getpid() and self._process.poll() is None
        return self._channel if is_ours else None

    def _start(self) -> Channel:
        self.close()
        ours, theirs = socket.socketpair()
        with theirs:
            command, null = child.command(f"{__name__}:main", theirs.fileno()), subprocess.DEVNULL
            process = subprocess.Popen(command, stdin=null, stdout=null, stderr=null, pass_fds=[theirs.fileno()])
        self._channel, self._process, self._owner = Channel(ours), process, os.getpid()
        self._end = weakref.finalize(self, _end, process, self._channel, self._owner)
        if self._channel.wait() != _READY:
            raise CommandError(f"The text extractor does not start; run `{sys.executable} -m {__name__}` to see why.")
        return self._channel


def _end(process: subprocess.Popen[bytes], channel: Channel, owner: int) -> None:
    channel.close()
    if owner == os.getpid():  # after a fork, the process is still the parent's
        process.kill()
    process.wait()


def main(channel: Channel) -> None:
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_AS)
    if not 0 <= allowed < MAX_MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, ceiling))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which kills
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the export, which would otherwise blame the page
    channel.send(_READY)
    while request := channel.wait():
        name, arguments, keywords, cpu_seconds = request
        function = resolve_name(name)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        result = function(*arguments, **keywords)
        signal.setitimer(signal.ITIMER_PROF, 0)
        channel.send(result)
        channel.drain()
