"""Brings shards into the kernel's cache in the order of their files, for a reader that will want much of them.

Pages lie in a file in no useful order, and LMDB reads them 4 kB at a time, so a disk would spend its time seeking.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from storage.files import DATA_FILE

LEAST_SHARE = 0.05  # of a shard. Less than this is read sooner at random.
_STEP_BYTES = 2**17  # the kernel cuts a longer request to its own limit, which is this by default


def room_for_each(readers: int) -> int:
    """The bytes that each may bring into the cache."""
    import psutil  # spares the other commands its import

    return psutil.virtual_memory().available // readers


@contextmanager
def reading_ahead(shards: list[Path], room: int) -> Iterator[None]:
    """Reads them in the background, as far as they fit into `room` bytes."""
    is_over = threading.Event()
    thread = threading.Thread(target=_read, args=(shards, room, is_over), daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _read(shards: list[Path], room: int, is_over: threading.Event) -> None:
    for shard in shards:
        with suppress(OSError), (shard / DATA_FILE).open("rb") as file:  # the reader will meet the error itself
            size = os.fstat(file.fileno()).st_size
            if (room := room - size) < 0:  # its end would push its beginning out of the cache
                return
            for offset in range(0, size, _STEP_BYTES):
                if is_over.is_set():
                    return
                os.posix_fadvise(file.fileno(), offset, _STEP_BYTES, os.POSIX_FADV_WILLNEED)
