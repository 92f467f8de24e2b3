"""A child that forks the crawl's other children on request. `status` shows it as "template".

It is a new interpreter that has imported what they need and opened nothing. So no LMDB or curl handle crosses a fork,
and the children share its memory for as long as they live.
"""

import faulthandler
import gc
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from typing import Literal

from crawler.process import child
from crawler.process.channel import Channel

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
EXIT_SECONDS = 1
ORPHAN_SECONDS = 4  # that children get to save their work once the supervisor is gone
_REQUEST_BYTES = 64  # the name of a function, padded with spaces


class Forkserver:
    """The parent's side. The function `name` loads what the children need, and then calls `serve`."""

    def __init__(self, name: str, keep: tuple[int, ...], stderr: int) -> None:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # until it has set its handlers
        try:
            self._child = child.start(child.in_new_interpreter(name), keep=keep, stderr=stderr)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self.pid = self._child.pid

    @property
    def state(self) -> Literal["running", "stopped", "gone"]:
        change = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WSTOPPED | os.WNOHANG | os.WNOWAIT)
        return "running" if change is None else "stopped" if change.si_code == os.CLD_STOPPED else "gone"

    def fork(self, name: str, *sockets: socket.socket) -> Channel | None:
        """A child that runs the function with its channel and the sockets. None if the forkserver is behind."""
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError):
            descriptors = [it.fileno() for it in (theirs, *sockets)]
            socket.send_fds(self._child.channel.socket, [name.ljust(_REQUEST_BYTES).encode()], descriptors)
            return Channel(ours)
        ours.close()
        return None

    def close(self, *, patience: float = EXIT_SECONDS) -> None:
        control = self._child.channel.socket
        control.shutdown(socket.SHUT_WR)
        (poll := select.poll()).register(control, select.POLLHUP)
        self._child.end(kill=not poll.poll(patience * 1000))


def serve(channel: Channel) -> None:
    children: set[int] = set()
    for number in STOP_SIGNALS:  # the supervisor decides what they mean
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, lambda *_: _reap(children))
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    faulthandler.enable()  # stderr leads to crawl.log
    gc.freeze()  # a collection would write to every shared page
    channel.socket.setblocking(True)
    while True:
        request, descriptors, _, _ = socket.recv_fds(channel.socket, _REQUEST_BYTES, 2)
        if not request:
            break
        sockets = [socket.socket(fileno=descriptor) for descriptor in descriptors]
        try:
            children.add(child.fork(partial(_run, channel, request.decode().strip(), sockets[1:]), sockets[0]))
        except OSError as error:  # the supervisor sees the channel close
            print(f"fork failed: {error.strerror}", file=sys.stderr)
        for inherited in sockets:
            inherited.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    deadline = time.monotonic() + ORPHAN_SECONDS
    while _reap(children) and time.monotonic() < deadline:
        time.sleep(0.01)
    for pid in children:
        os.kill(pid, signal.SIGKILL)


def _run(forkservers: Channel, name: str, sockets: list[socket.socket], own: Channel) -> None:
    forkservers.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    resolve_name(name)(own, *sockets)


def _reap(children: set[int]) -> bool:
    """True while some live."""
    for pid in list(children):
        with suppress(ChildProcessError):
            if not os.waitpid(pid, os.WNOHANG)[0]:
                continue
        children.discard(pid)
    return bool(children)
