"""The one way to run a child process: it runs a function that is given a channel to its parent, and then exits.

What the function raises reaches the parent as a message.
"""

import gc
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from itertools import pairwise
from pkgutil import resolve_name
from typing import NamedTuple, NoReturn

from crawler.errors import CommandError
from crawler.process.channel import Channel
from storage.db import address_space
from storage.db.crashes import exit_on_crash
from storage.errors import StorageError

Main = Callable[[Channel], object]


class Child(NamedTuple):
    pid: int
    channel: Channel

    def end(self, *, kill: bool) -> int:
        """Waits for it to exit, and returns 0 if its function returned."""
        if kill:
            os.kill(self.pid, signal.SIGKILL)
        self.channel.close()
        return os.waitpid(self.pid, 0)[1]


def start(main: Main, *, keep: tuple[int, ...] = (), stderr: int | None = None) -> Child:
    """The child holds no descriptor of ours but those in `keep`, so an orphan holds none of our locks or pipes."""

    def isolated(channel: Channel) -> None:
        gc.freeze()  # a collection would write to every shared page
        null = os.open(os.devnull, os.O_RDWR)
        for standard, source in enumerate([null, null, stderr or null]):
            os.dup2(source, standard)
        for kept in (channel.fileno(), *keep):
            os.set_inheritable(kept, True)
        for kept, next_kept in pairwise([*sorted({2, channel.fileno(), *keep}), os.sysconf("SC_OPEN_MAX")]):
            os.closerange(kept + 1, next_kept)
        main(channel)

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # were it ignored, nobody could tell how a child ended
    ours, theirs = socket.socketpair()
    with theirs:
        return Child(fork(isolated, theirs), Channel(ours))


def fork(main: Main, connection: socket.socket) -> int:
    """Returns the child's pid."""
    return os.fork() or _run(main, connection)


def in_new_interpreter(name: str) -> Main:
    """The function "module:name", for a parent that has stores open or threads running."""
    return lambda channel: os.execv(sys.executable, command(name, channel.fileno()))


def command(name: str, descriptor: int) -> list[str]:
    """The command line that runs the function "module:name" with a channel on this socket."""
    # -P keeps a `crawler` folder in the working directory from being imported in our place.
    return [sys.executable, "-P", "-m", __name__, name, str(descriptor)]


def exit_with_parent(channel: Channel) -> None:
    """For a child whose work cannot be interrupted, and that expects no further message."""

    def wait() -> None:
        channel.wait()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _run(main: Main, connection: socket.socket) -> NoReturn:
    channel, status = Channel(connection), 1

    def report(error: StorageError) -> None:
        channel.send(error)
        channel.drain()

    try:
        try:
            exit_on_crash(report)
            main(channel)
            status = 0
        except (StorageError, CommandError) as error:
            channel.send(error)
        except Exception as error:
            if isinstance(error, MemoryError) and address_space.limit():  # a replacement would fare no better
                channel.send(address_space.out_of_memory())
            else:
                channel.send(error if isinstance(error, OSError) else RuntimeError(traceback.format_exc()))
                traceback.print_exc()
        channel.drain()
    finally:
        os._exit(status)


if __name__ == "__main__":
    _run(resolve_name(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
