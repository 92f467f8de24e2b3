"""Reads pages' trees in a child process, which the kernel kills if a page takes too much.

Nesting, attributes, options and reopened formatting tags each make a tree builder quadratic, and it cannot be
interrupted. A bound on time and memory covers these, and the ways that nobody has found yet.
"""

import resource
import signal
import sys

from crawler.errors import CommandError
from crawler.extract.html import Contents, from_tree
from crawler.process import child
from crawler.process.channel import Channel

BASE_CPU_SECONDS = 1
CHARS_PER_CPU_SECOND = 1_000_000
MAX_MEMORY_BYTES = 2**30
_READY = "ready"


class ExtractorProcess:
    def __init__(self) -> None:
        self._child: child.Child | None = None

    def read(self, text: str, charset: str, url: str) -> Contents | None:
        """None if the page was too much for it."""
        channel = (self._child or self._start()).channel
        channel.send((text, charset, url))
        channel.drain()
        contents: Contents | Exception | None = channel.wait()
        if isinstance(contents, dict):
            return contents
        self.close()
        return None

    def close(self) -> None:
        if self._child:
            self._child.end(kill=True)
        self._child = None

    def _start(self) -> child.Child:
        self._child = child.start(child.in_new_interpreter(f"{__name__}:main"))
        if self._child.channel.wait() != _READY:
            raise CommandError(f"The text extractor does not start; run `{sys.executable} -m {__name__}` to see why.")
        return self._child


def main(channel: Channel) -> None:
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_AS)
    if not 0 <= allowed < MAX_MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, ceiling))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which kills
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the export, which would otherwise blame the page
    channel.send(_READY)
    while page := channel.wait():
        signal.setitimer(signal.ITIMER_PROF, BASE_CPU_SECONDS + len(page[0]) / CHARS_PER_CPU_SECOND)
        contents = from_tree(*page)
        signal.setitimer(signal.ITIMER_PROF, 0)
        channel.send(contents)
        channel.drain()
