"""The process that all children are forked from: `python -m crawler.process.forkserver DESCRIPTOR`.

It is a fresh interpreter that has imported what they need and opened nothing, so no LMDB or curl handle crosses a
fork, and the children share its memory for as long as they live.
"""

import faulthandler
import gc
import os
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import msgpack
import pycurl

from crawler.process import clock
from crawler.process.channel import Channel
from crawler.process.heap import map_large_blocks_apart
from crawler.web.domains import suffix_list
from crawler.worker.loop import Worker
from crawler.worker.messages import Boot, Fatal
from storage.db.encoding import build
from storage.errors import DiskFull, StorageError

ORPHAN_SECONDS = 4  # that children get to save their work once the supervisor is gone
_MAX_ORDER_BYTES = 2**17
_OBJECTS_PER_COLLECTION = 20_000  # at the usual 700, what waits for a commit is looked through again and again


def main(control: socket.socket) -> None:
    children: set[int] = set()
    for number in signal.SIGINT, signal.SIGHUP, signal.SIGTERM:  # the supervisor decides what they mean
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, lambda *_: _reap(children))
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    faulthandler.enable()  # stderr leads to crawl.log
    map_large_blocks_apart()
    _load_for_all()
    gc.freeze()  # a collection would write to every shared page
    gc.set_threshold(_OBJECTS_PER_COLLECTION)

    while True:
        order, descriptors, _, _ = socket.recv_fds(control, _MAX_ORDER_BYTES, 2)
        if not order:
            break
        sockets = [socket.socket(fileno=descriptor) for descriptor in descriptors]
        try:
            if not (pid := os.fork()):
                control.close()
                _become_child(order, sockets)
            children.add(pid)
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


def _load_for_all() -> None:
    """What each child would otherwise load at its first use, into memory of its own."""
    suffix_list()
    pycurl.CurlMulti().close()  # sets up OpenSSL, which reseeds after a fork
    with suppress(ImportError):
        import_module("lmdb._envid")  # newer versions import it as they open a store


def _reap(children: set[int]) -> bool:
    """True while some live."""
    for pid in list(children):
        with suppress(ChildProcessError):
            if not os.waitpid(pid, os.WNOHANG)[0]:
                continue
        children.discard(pid)
    return bool(children)


def _become_child(order: bytes, sockets: list[socket.socket]) -> NoReturn:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    channel = Channel(sockets[0])
    try:
        role, values = msgpack.unpackb(order)
        boot = build(Boot, values)
        clock.booted_at = boot.booted_at
        if role == "dns":
            from crawler.supervisor.dns_process import serve_crawl  # spares the workers asyncio

            serve_crawl(channel, boot, sockets[1])
        else:
            Worker(channel, boot).run()
    except StorageError as error:
        channel.send(Fatal(str(error), lacks_room=isinstance(error, DiskFull)))
    except BaseException:
        traceback.print_exc()
    finally:
        channel.flush_before_exit(1)
        os._exit(0)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
