"""Where an export goes: a file that appears whole or not at all, or a stream."""

import errno
import fcntl
import os
import select
import stat
import sys
import termios
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path
from typing import IO

from crawler.errors import BadUsage, CommandError
from storage.files import copy_ownership, sync

_MAX_SYMLINKS = 40  # as Linux
_DRAFT_STEM_CHARS = 50  # a name has at most 255 bytes
_DRAIN_POLL_MILLISECONDS = 10


class Output:
    """Making one checks what can be checked, and changes nothing. With no name it is stdout."""

    def __init__(self, name: str | None) -> None:
        self.name = name
        self.target: Path | None = None  # past all symlinks
        self.is_file = False  # one that is made or replaced
        self._descriptor: int | None = None
        self._draft: Path | None = None
        if name is not None:
            with self._explained():
                self._look_at(name)

    def write(self, chunks: Iterable[bytes], *, is_binary: bool, confirmed: bool) -> None:
        """A file stays a draft until `commit`, and `close` removes a draft.

        If `confirmed`, it returns only once a stream's bytes are on the disk, or its reader has taken them.
        """
        with ExitStack() as cleanup:
            with self._explained():
                file = self._open(cleanup)
            if is_binary and file.isatty():
                raise BadUsage("This export is binary and would garble the terminal; name a file with -o, or pipe it.")
            for chunk in filter(None, chunks):
                with self._explained():
                    _write_all(file, chunk)
                    if self.is_file:  # Starts the disk now, so that the final sync has little to wait for.
                        os.posix_fadvise(file.fileno(), file.tell() - len(chunk), 0, os.POSIX_FADV_DONTNEED)
            with self._explained():
                if confirmed or self.is_file:
                    _confirm(file)

    def commit(self) -> None:
        if self._draft and self.target:
            with self._explained():
                self._draft.replace(self.target)
                sync(self.target.parent)

    def close(self) -> None:
        if self._draft:
            self._draft.unlink(missing_ok=True)

    def _look_at(self, name: str) -> None:
        self.target, self._descriptor = Path(os.path.realpath(name)), _descriptor_named(name)
        if name.endswith("/") or os.path.isdir(name):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if self._descriptor is not None:
            os.fstat(self._descriptor)
            return
        try:
            self.is_file, needed = stat.S_ISREG(os.stat(name).st_mode), [self.target]
        except FileNotFoundError:
            self.is_file, needed = True, []
            self.target.parent.stat()
        if self.is_file and not all(os.access(path, os.W_OK) for path in [*needed, self.target.parent]):
            raise OSError(errno.EACCES, "it or its folder is read-only")

    def _open(self, cleanup: ExitStack) -> IO[bytes]:
        """With no buffer, since a flush after a signal could wait for ever on a full pipe."""
        if self.name is None:
            return getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        if not (self.is_file and self.target):
            stream = self.name if self._descriptor is None else os.dup(self._descriptor)
            return cleanup.enter_context(FileIO(stream, "w"))
        self._draft = self.target.with_name(f"{self.target.name[:_DRAFT_STEM_CHARS]}.{os.urandom(4).hex()}.part")
        file = cleanup.enter_context(FileIO(self._draft, "x"))
        copy_ownership(self.target, file.fileno())
        return file

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            cure = "free some space, or name" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "name"
            raise CommandError(
                f"Cannot write {self.name or 'the output'} ({error.strerror}); {cure} another file with -o."
            ) from None


def _descriptor_named(name: str) -> int | None:
    """/dev/stdout and /dev/fd/3 stand for what the shell has opened, perhaps to append, and not for a name."""
    for _ in range(_MAX_SYMLINKS):
        folder, last = os.path.split(name)
        if last.isdecimal() and os.path.realpath(folder) == os.path.realpath("/proc/self/fd") and os.path.lexists(name):
            return int(last)
        if not os.path.islink(name):
            break
        name = os.path.join(folder, os.readlink(name))
    return None


def _write_all(file: IO[bytes], chunk: bytes) -> None:
    rest = memoryview(chunk)
    while rest:
        if not (written := file.write(rest)):  # whoever shares the pipe has made it non-blocking
            select.select([], [file], [])
        rest = rest[written or 0 :]


def _confirm(file: IO[bytes]) -> None:
    try:
        mode = os.fstat(file.fileno()).st_mode
    except ValueError:  # a stdout in memory
        return
    if stat.S_ISREG(mode):
        os.fsync(file.fileno())
    elif stat.S_ISFIFO(mode):
        _wait_until_read(file.fileno())


def _wait_until_read(pipe: int) -> None:
    """A short list of changes fits into the pipe, and would pass for delivered to an indexer that failed to start."""
    (watch := select.poll()).register(pipe, select.POLLERR)
    has_no_reader = False
    while any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))):  # the count of unread bytes
        if has_no_reader:
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))
        has_no_reader = bool(watch.poll(_DRAIN_POLL_MILLISECONDS))
