"""The folder that takes a backup. It is no crawl directory, and nobody else may enter it, until the backup is whole."""

import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from storage.backup.parts import is_part
from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.files import flocked, sync

UNFINISHED = "unfinished-backup"  # the first file to be written. It becomes FORMAT in the last step.
_PRIVATE = 0o700


class Destination:
    def __init__(self, source: CrawlDirectory, path: Path) -> None:
        self.source, self.path = source, path
        self._marker = path / UNFINISHED

    @contextmanager
    def being_filled(self) -> Iterator[None]:
        """The folder becomes a crawl directory if the block ends well, and is left as it was found otherwise."""
        real = Path(os.path.realpath(self.path))
        if real.is_relative_to(os.path.realpath(self.source.path)) or self.source.has_part(real):
            raise StorageError(f"{self.path} is within the crawl directory; name a folder outside it.")
        if real.exists() and not real.is_dir():
            raise StorageError(f"{self.path} is not a folder; name a new or an empty one.")
        new_folders = [folder for folder in (real, *real.parents) if not folder.exists()]
        with ExitStack() as held, ExitStack() as undo:
            with self.writing():
                undo.callback(_remove_if_empty, new_folders)
                real.mkdir(_PRIVATE, parents=True, exist_ok=True)
                self._take(held)
                mode = stat.S_IMODE(real.stat().st_mode)
                real.chmod(_PRIVATE)
                undo.callback(self._abandon, mode)
                self._clear()
                self._marker.touch()
                sync(real)
            yield
            with self.writing():
                self._finish(0o777 if new_folders else mode)
                undo.pop_all()
                for folder in real, *(it.parent for it in new_folders):
                    sync(folder)

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(
                f"Cannot write a backup to {self.path} ({error.strerror}); "
                "name a new folder of your own, on a disk with more room."
            ) from error

    @contextmanager
    def counterpart(self, original: Path) -> Iterator[BinaryIO]:
        """A new file in the place that the original has in the crawl directory, with its owner, mode and times."""
        path = self.path / original.relative_to(self.source.path)
        with self.writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                yield file
                file.flush()
                with suppress(FileNotFoundError):  # as for a log that has just expired
                    _copy_permissions(original, path)
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # the crawl has more use for the cache

    def copy(self, original: Path) -> None:
        with suppress(FileNotFoundError), original.open("rb") as content, self.counterpart(original) as file:
            shutil.copyfileobj(content, file)

    def _take(self, held: ExitStack) -> None:
        try:
            held.enter_context(flocked(self.path, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise StorageError(f"Another backup is writing to {self.path}; let it finish, or name another.") from None
        is_left_over = self._marker.exists() and not (self.path / "FORMAT").exists()
        if set(self._entries()) - ({self._marker, *self._written()} if is_left_over else set()):
            raise StorageError(f"{self.path} is not empty, and a backup replaces nothing; name a new or empty folder.")

    def _entries(self) -> list[Path]:
        return [entry for entry in self.path.iterdir() if entry.name != "lost+found"]

    def _written(self) -> list[Path]:
        return [entry for entry in self._entries() if is_part(CrawlDirectory(self.path), entry)]

    def _clear(self) -> None:
        for entry in self._written():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def _abandon(self, mode: int) -> None:
        with suppress(OSError):  # the marker then stays, and the next backup tries again
            self._clear()
            self._marker.unlink(missing_ok=True)
            self.path.chmod(mode)

    def _finish(self, widest_mode: int) -> None:
        for folder in (it for entry in self._written() for it in (entry, *entry.rglob("*")) if it.is_dir()):
            _copy_permissions(self.source.path / folder.relative_to(self.path), folder)
            sync(folder)
        with self._marker.open("r+b") as file:  # which fails if somebody has emptied the folder meanwhile
            file.write((self.source.path / "FORMAT").read_bytes())
        _copy_permissions(self.source.path / "FORMAT", self._marker)
        sync(self._marker)
        sync(self.path)
        self._marker.rename(self.path / "FORMAT")
        _copy_permissions(self.source.path, self.path, widest_mode)


def _copy_permissions(original: Path, copy: Path, widest_mode: int = 0o777) -> None:
    """No wider than the original's: what its group may do is not given to another group.

    The owner may always write, so that the backup of a read-only crawl can go on.
    """
    old = original.stat()
    with suppress(OSError):  # only root may give a file away
        os.chown(copy, -1, old.st_gid)
        os.chown(copy, old.st_uid, -1)
    has_acl = False  # whose mask then stands in the place of the group's rights
    with suppress(OSError):
        has_acl = "system.posix_acl_access" in os.listxattr(original)
    withheld = ~widest_mode & 0o077 | stat.S_IRWXG * (has_acl or copy.stat().st_gid != old.st_gid)
    copy.chmod(stat.S_IMODE(old.st_mode) & ~withheld | stat.S_IWUSR)
    os.utime(copy, ns=(old.st_atime_ns, old.st_mtime_ns))  # by which the request log expires


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
