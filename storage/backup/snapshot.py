"""All stores of a crawl as they were at one instant, found without making any writer wait.

The site queue notes what it has taken from the shards' outboxes, and which visits have ended. So it must be neither
newer nor older than they are. At one instant the stores are as a kill would leave them, from which a crawl goes on.
"""

import errno
import os
import time
from contextlib import ExitStack
from pathlib import Path

import lmdb

from storage.db.environment import Environment
from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.files import DATA_FILE
from storage.runs import read_runs
from storage.shards.tables import TABLE_NAMES
from storage.sites.lmdb.tables import TABLES

PATIENCE_SECONDS = 30
_PAGES_BESIDE_THE_TABLES = 3  # two meta pages, and the list of tables


class StoreSnapshot:
    """A read transaction on one store. While it lasts, the store's file grows instead of using free pages again."""

    def __init__(self, directory: CrawlDirectory, path: Path, *, lock: bool) -> None:
        self.path, self._lock = path, lock
        tables = TABLES if path == directory.sites else TABLE_NAMES
        self._environment = Environment(path, tables, writable=False, lock=lock)
        self._reading = ExitStack()
        self.renew()

    def close(self) -> None:
        self._reading.close()
        self._environment.close()

    def renew(self) -> int:
        """Moves on to the latest commit, and returns its number."""
        self._reading.close()
        self._transaction = self._reading.enter_context(self._environment.read())
        return self._transaction.id()

    def size(self) -> int:
        """Of its copy, which has no free pages."""
        tables = [self._transaction.stat(table) for table in self._environment.tables.values()]
        pages = sum(it["branch_pages"] + it["leaf_pages"] + it["overflow_pages"] for it in tables)
        return (pages + _PAGES_BESIDE_THE_TABLES) * tables[0]["psize"]

    def copy_to(self, descriptor: int) -> None:
        """Raises OSError if the copy cannot be written. A damaged store may kill the process."""
        try:
            self._environment.copy_snapshot(self._transaction, descriptor)
        except lmdb.Error as error:
            code = getattr(error, "code", 0)
            if code > 0 and code != errno.EFAULT:  # LMDB's own are negative, and it writes straight from the map
                raise OSError(code, os.strerror(code)) from error
            raise damaged(self.path) from error
        if not self._lock and self._environment.version != self._transaction.id():
            raise StorageError(
                f"{self.path} was written to during the backup, which then needs write access to its lock.mdb; "
                "run as the crawl's user, or stop the crawl."
            )


def damaged(store: Path) -> StorageError:
    return StorageError(
        f"{store / DATA_FILE} is damaged, so no backup was made; keep your last one, and run `sitewalk check`."
    )


def bring_to_one_instant(directory: CrawlDirectory, stores: list[StoreSnapshot]) -> bytes:
    """Returns the list of runs at that instant. A later one would vouch for cursors that are newer than the stores.

    If two rounds in a row find the same commits, all of those were the latest at the moment between the rounds.
    """
    deadline, last_round = time.monotonic() + PATIENCE_SECONDS, None
    while (this_round := (read_runs(directory), [store.renew() for store in stores])) != last_round:
        if time.monotonic() > deadline:
            raise StorageError(
                f"{directory.path} was written to without a break for {PATIENCE_SECONDS} s; "
                "run `sitewalk pause`, start the backup again, and then run `sitewalk resume`."
            )
        last_round = this_round
    return this_round[0]
