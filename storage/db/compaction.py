"""Gives an environment's free pages back: it is copied without them, and the copy takes its place in one rename."""

import fcntl
import os
import time
from contextlib import closing, suppress
from pathlib import Path

from storage.db.environment import Environment
from storage.errors import StorageError
from storage.files import DATA_FILE, copy_ownership, flocked, sync

DRAFT_FILE = "compacted.mdb"
PATIENCE_SECONDS = 3  # for a `status` or a `get` to finish


def size_of(path: Path) -> int:
    return (path / DATA_FILE).stat().st_size


def remove_drafts(environments: list[Path]) -> None:
    """Of a compaction that was killed. The caller holds the directory's lock."""
    for path in environments:
        (path / DRAFT_FILE).unlink(missing_ok=True)


def compact(path: Path) -> None:
    """The caller holds the directory's lock, so the only other writers can be `add`, `block` and `unblock`."""
    draft = path / DRAFT_FILE
    try:
        with closing(Environment(path, (), writable=False)) as environment, draft.open("wb") as file:
            version = environment.version
            copy_ownership(path / DATA_FILE, file.fileno())  # so root leaves it with the crawl's user
            environment.copy_compacted(file.fileno())
            os.fsync(file.fileno())
        _replace(path, version)
    finally:
        draft.unlink(missing_ok=True)


def _replace(path: Path, version: int) -> None:
    """LMDB's lock file describes one data file, so nobody may have that open. The next to open it starts afresh."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with suppress(BlockingIOError), flocked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            if Environment.version_at(path) != version:
                raise StorageError(
                    f"Another command wrote to {path} while it was copied; run `sitewalk compact` again."
                )
            (path / DRAFT_FILE).replace(path / DATA_FILE)
            sync(path)
            return
        if time.monotonic() > deadline:
            raise StorageError(f"Another program has {path} open; let it finish, then run `sitewalk compact` again.")
        time.sleep(0.02)
