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


def copy_ownership(source: Path, descriptor: int, *, with_mode: bool = True) -> None:
    """For a file that replaces another: its mode, group and owner, as far as the system lets us."""
    with suppress(OSError):
        old = source.stat()
        if with_mode:
            os.fchmod(descriptor, old.st_mode & 0o7777)
        os.fchown(descriptor, -1, old.st_gid)
        os.fchown(descriptor, old.st_uid, -1)


def disk_full(path: Path) -> DiskFull:
    return DiskFull(f"The disk of {path} is full; free some space, then run the command again.")


def replace_file(
    path: Path, content: bytes, *, durable: bool = True, like: Path | None = None, is_secret: bool = False
) -> None:
    """A reader sees the old content or the new, never a part. `like` gives it an owner, and if a file, its mode."""
    draft = path.with_name(path.name + ".new")
    try:
        if is_secret:  # someone may have an older draft open
            draft.unlink(missing_ok=True)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600 if is_secret else 0o666), "wb") as file:
            if like:
                copy_ownership(like, file.fileno(), with_mode=like.is_file() and not is_secret)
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
