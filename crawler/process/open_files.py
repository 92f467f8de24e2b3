"""The limit on open files: raising it, and noticing that it is reached."""

import errno
import resource
import socket
from contextlib import ExitStack

SPARE_FILES = 128  # that a process needs beside its sockets
_MAX_OPEN_FILES = 2**20
_SHORTAGES = (errno.EMFILE, errno.ENFILE)
_FILES_FOR_A_REQUEST = 3


def lacks_descriptors(curls_errno: int) -> bool:
    try:
        with ExitStack() as sockets:
            for _ in range(_FILES_FOR_A_REQUEST):
                sockets.enter_context(socket.socket())
    except OSError as error:
        return error.errno in _SHORTAGES
    return curls_errno in _SHORTAGES


def files_per_turn(connections: int) -> int:
    """Beside its requests in flight, a turn may keep a connection to another origin, or race two address families."""
    return connections + 2


def most_turns(connections: int) -> int:
    """For which one worker has enough files."""
    return (resource.getrlimit(resource.RLIMIT_NOFILE)[0] - SPARE_FILES) // files_per_turn(connections)


def raise_open_files_limit() -> int:
    """To the most that is permitted, which it returns. Children inherit it."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    soft = _MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return soft
