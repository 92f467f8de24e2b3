"""The crawl directory: where its files are, which format it has, and who holds it."""

import fcntl
import os
import shutil
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from storage.db.keys import SHARDS
from storage.errors import StorageError
from storage.files import DATA_FILE, flocked, replace_file, sync

FORMAT_VERSION = 3
OLDEST_FORMAT = 2  # that a release has written
_FORMAT_WORDS = "sitewalk crawl directory, format "
_FORMAT_LINE = f"{_FORMAT_WORDS}{FORMAT_VERSION}\n".encode()
_F_OFD_GETLK, _F_OFD_SETLK = 36, 37  # Linux's numbers; a Python built against old headers lacks the names
_RANGE = struct.Struct("hhqqi4x")  # struct flock. A crawl locks the first two bytes, and a compaction the first.
_HARMLESS = {"settings.toml", "settings.toml.new", "lost+found"}
MADE_WITH_A_CRAWL = {"lock", "sites", "pages", "FORMAT"}
_MADE_BEFORE_FORMAT = MADE_WITH_A_CRAWL - {"FORMAT"} | {"FORMAT.new"}


class CrawlDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings = path / "settings.toml"
        self.sites = path / "sites"
        self.live = path / "live.json"
        self.log = path / "crawl.log"
        self.clock = path / "clock.json"
        self.runs = path / "runs"
        self.requests = path / "requests"
        self.blocklists = path / "blocklists"
        self.paused = path / "paused"
        self.damaged = path / "damaged"  # the files that `check --repair` has set aside
        self.membership = path / "coordinator.json"
        self._pid_lock = path / "pid.lock"  # held by the supervisor alone
        self._format = path / "FORMAT"
        self._lock = path / "lock"  # held while any process of a crawl or a compaction lives

    def shard(self, index: int) -> Path:
        return self.path / "pages" / f"{index:02}"

    @property
    def environments(self) -> list[Path]:
        return [self.sites, *map(self.shard, range(SHARDS))]

    @property
    def is_made(self) -> bool:
        return self._format.exists()

    def has_part(self, file: Path) -> bool:
        """Its files with their drafts and older copies, and all that lies in its folders."""
        named = [it for it in vars(self).values() if isinstance(it, Path) and it != self.path]
        parts = [*named, *self.environments, self.shard(0).parent]
        ends = "", ".new", ".1"
        return any(file.is_relative_to(os.path.realpath(f"{part}{end}")) for part in parts for end in ends)

    def holds_crawl(self) -> bool:
        """False if a crawl could begin here. Raises if the directory is something else, or of a newer format."""
        try:
            names = set(os.listdir(self.path))
            words = self._format.read_text(errors="replace") if self._format.name in names else ""
        except FileNotFoundError:
            return False
        except OSError as error:
            raise StorageError(f"Cannot read {self.path} ({error.strerror}); name another with --dir.") from error
        version = words.removeprefix(_FORMAT_WORDS).strip()
        if words.startswith(_FORMAT_WORDS) and version.isdecimal():
            if int(version) > FORMAT_VERSION:
                raise StorageError(
                    f"{self.path} has format {int(version)} and this sitewalk reads up to {FORMAT_VERSION}; "
                    "upgrade sitewalk to open it."
                )
            if int(version) < OLDEST_FORMAT:
                raise StorageError(f"{self.path} has a format that no release has used; name a new --dir.")
            return True
        if names - _HARMLESS - (_MADE_BEFORE_FORMAT if self._lock.name in names else set()):
            raise StorageError(
                f"{self.path} holds other files and is not a crawl directory; name a crawl or a new one with --dir."
            )
        return False

    def require_crawl(self) -> None:
        if not self.holds_crawl():
            raise StorageError(
                f"There is no crawl in {self.path}; start one with `sitewalk crawl SEED`, or name another with --dir."
            )

    @contextmanager
    def being_made(self) -> Iterator[None]:
        """By one process at a time."""
        descriptor = self._open_lock()
        try:
            with flocked(self.path, fcntl.LOCK_EX):
                yield
        finally:
            os.close(descriptor)

    def mark_as_crawl(self) -> None:
        """The last step of making it."""
        for folder in *self.environments, self.shard(0).parent:
            sync(folder)
        replace_file(self._format, _FORMAT_LINE)

    def mark_as_current_format(self) -> None:
        """Before the pages are written to, so that an older release refuses what it could not read.

        Each format reads the records of those before it. The file is changed in place, which a full disk allows too.
        """
        try:
            if self.is_made and self._format.read_bytes() != _FORMAT_LINE and self.holds_crawl():
                with self._format.open("r+b") as file:
                    file.write(_FORMAT_LINE)
                sync(self._format)
        except OSError as error:
            raise StorageError(f"Cannot write to {self._format} ({error.strerror}); check its permissions.") from error

    def try_lock(self, *, for_crawling: bool) -> int | None:
        """A descriptor that holds the lock until every process that inherited it is gone; None if it is taken."""
        descriptor = self._open_lock()
        try:
            fcntl.fcntl(descriptor, _F_OFD_SETLK, _RANGE.pack(fcntl.F_WRLCK, 0, 0, 1 + for_crawling, 0))
        except (BlockingIOError, PermissionError):
            os.close(descriptor)
            return None
        return descriptor

    def is_locked(self) -> bool:
        """Whether a crawl runs. Asks without taking the lock, so that it never turns a starting crawl away."""
        with suppress(OSError), self._lock.open("rb") as file:
            answer = fcntl.fcntl(file, _F_OFD_GETLK, _RANGE.pack(fcntl.F_WRLCK, 0, 1, 1, 0))
            return bool(_RANGE.unpack(answer)[0] != fcntl.F_UNLCK)
        return False

    def announce_supervisor(self) -> int:
        """A descriptor to keep open. The kernel names the holder of such a lock, so the pid is never a stale one."""
        descriptor = os.open(self._pid_lock, os.O_RDWR | os.O_CREAT, 0o666)
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        return descriptor

    def supervisor_pid(self) -> int | None:
        """0 if it is in a pid namespace that we cannot see. The supervisor must not ask: it would lose the lock."""
        with suppress(FileNotFoundError), self._pid_lock.open("rb") as file:
            answer = _RANGE.unpack(fcntl.fcntl(file, fcntl.F_GETLK, _RANGE.pack(fcntl.F_RDLCK, 0, 0, 0, 0)))
            return None if answer[0] == fcntl.F_UNLCK else max(0, int(answer[-1]))
        return None

    def readers_can_register(self) -> bool:
        """A reader notes itself in LMDB's lock files. Without the right to, it is safe only while nobody writes."""
        if os.access(self.sites / "lock.mdb", os.W_OK):
            return True
        if self.is_locked():
            raise StorageError(
                f"Reading {self.path} while it is being crawled needs write access to its lock.mdb files; "
                "run as the crawl's user, or stop the crawl."
            )
        return False

    def used_bytes(self) -> int:
        return _bytes_on_disk(self.path.rglob("*"))

    def stored_bytes(self) -> int:
        """The part of them that is LMDB's."""
        return _bytes_on_disk(environment / DATA_FILE for environment in self.environments)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path).free

    def _open_lock(self) -> int:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            return os.open(self._lock, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise StorageError(f"Cannot write to {self.path} ({error.strerror}); name another with --dir.") from error


def _bytes_on_disk(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(OSError):
            total += file.stat().st_blocks * 512
    return total
