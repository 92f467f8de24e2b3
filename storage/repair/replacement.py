"""Puts a new file in the place of a damaged one, in one rename. Until then a kill leaves the crawl as it was."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from storage.db.compaction import PATIENCE_SECONDS
from storage.directory import CrawlDirectory
from storage.errors import DiskFull, StorageError
from storage.files import DATA_FILE, copy_ownership, flocked, sync

_SPARE_BYTES = 2**22


class Replacement:
    """The caller holds the directory's lock."""

    def __init__(self, directory: CrawlDirectory, environment: Path) -> None:
        self.file = environment / DATA_FILE
        self.draft = directory.damaged / "draft"  # an environment
        self._directory, self._environment = directory, environment

    @contextmanager
    def begun(self) -> Iterator[None]:
        """Other commands wait until it ends, so that none writes to the old file what the new one would lack."""
        shutil.rmtree(self.draft, ignore_errors=True)
        self._require_room()
        for folder in self._directory.damaged, self._directory.shard(0).parent, self._environment:
            if not folder.exists():
                folder.mkdir()
                _own_like(self._directory.path, folder)
                sync(folder.parent)
        with ExitStack() as cleanup:
            self._lock_others_out(cleanup)
            cleanup.callback(shutil.rmtree, self.draft, ignore_errors=True)
            yield

    def commit(self) -> Path | None:
        """The draft is closed. Returns the old file's new name, if there was one."""
        kept = self._set_aside() if self.file.exists() else None
        for name in "lock.mdb", DATA_FILE:
            old = self._environment / name
            _own_like(old if old.exists() else self._directory.path / "FORMAT", self.draft / name)
            sync(self.draft / name)
            (self.draft / name).replace(old)
        sync(self._environment)
        return kept

    def _require_room(self) -> None:
        size = self.file.stat().st_size if self.file.exists() else 0
        if (needed := size + size // 2 + _SPARE_BYTES) > (free := self._directory.free_bytes()):
            raise DiskFull(
                f"Repairing {self.file} needs {needed / 1e6:,.0f} MB of free space, and its disk has "
                f"{free / 1e6:,.0f} MB; free some, then run the command again."
            )

    def _lock_others_out(self, cleanup: ExitStack) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return cleanup.enter_context(flocked(self._environment, fcntl.LOCK_EX | fcntl.LOCK_NB))
            time.sleep(0.02)
        raise StorageError(f"Another program has {self._environment} open; let it finish, then repair again.")

    def _set_aside(self) -> Path:
        """As a second link, so that the file is never missing."""
        stem = "-".join(self._environment.relative_to(self._directory.path).parts)
        names = (self._directory.damaged / f"{stem}.{number}.mdb" for number in count(1))
        kept = next(name for name in names if not name.exists() or name.samefile(self.file))
        if not kept.exists():
            os.link(self.file, kept)
        sync(kept.parent)
        return kept


def _own_like(source: Path, path: Path) -> None:
    """So root leaves it with the crawl's user."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        copy_ownership(source, descriptor)
    finally:
        os.close(descriptor)
