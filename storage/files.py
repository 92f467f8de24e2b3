"""Locking, syncing and replacing files."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from storage.errors import DiskFull, StorageError

DATA_FILE = "data.mdb"  # of an LMDB environment


@contextmanager
def flocked(folder: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


def sync(path: Path) -> None:
    """A file, whoever wrote it, or the names in a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def copy_ownership(source: Path, descriptor: int) -> None:
    """For a file that replaces another: its mode, group and owner, as far as the system lets us."""
    with suppress(OSError):
        os.fchmod(descriptor, (old := source.stat()).st_mode & 0o7777)
        os.fchown(descriptor, -1, old.st_gid)
        os.fchown(descriptor, old.st_uid, -1)


def disk_full(path: Path) -> DiskFull:
    return DiskFull(f"The disk of {path} is full; free some space, then run the command again.")


def replace_file(path: Path, content: bytes, *, durable: bool = True) -> None:
    """A reader sees the old content or the new, never a part."""
    draft = path.with_name(path.name + ".new")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
        if durable:
            sync(path.parent)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise disk_full(path) from error
        raise StorageError(
            f"Cannot write {path} ({error.strerror}); check its permissions and the disk's free space."
        ) from error
