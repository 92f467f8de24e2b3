"""One LMDB environment, with its map grown on demand and its errors turned into sentences."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import lmdb

from storage.errors import StorageError
from storage.packing import unpack

if TYPE_CHECKING:
    Transaction: TypeAlias = lmdb.Transaction[bytes]
else:
    Transaction = lmdb.Transaction
Table: TypeAlias = lmdb._Database
Result = TypeVar("Result")

FIRST_MAP_BYTES = 2**28
MAX_READERS = 2048
SCAN_BATCH = 256
_LOCK_FILE_BYTES = 192 + 64 * MAX_READERS


class Environment:
    def __init__(self, path: Path, tables: tuple[str, ...], *, writable: bool, lock: bool = True) -> None:
        self.path = path
        self._resizing = threading.RLock()  # LMDB forbids a resize while any thread is in a transaction
        try:
            if writable:
                path.mkdir(parents=True, exist_ok=True)
                _reserve(path / "lock.mdb")
            self._lmdb = lmdb.open(
                str(path),
                map_size=FIRST_MAP_BYTES,
                max_dbs=len(tables),
                max_readers=MAX_READERS,
                readonly=not writable,
                create=False,
                lock=lock,
                metasync=False,  # a power cut may lose the last commit, but leaves the store whole
                readahead=False,
                mode=0o666,
            )
            self.tables = {name: self._open_table(name) for name in tables}
        except (lmdb.Error, OSError) as error:
            raise self._explain("open", error) from error

    def close(self) -> None:
        self._lmdb.close()

    def clear_dead_readers(self) -> None:
        """A killed reader would otherwise keep free pages from being used again."""
        self._lmdb.reader_check()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Keep it short: the file grows while a reader holds its old pages."""
        try:
            with self._resizing, self._begin(write=False) as transaction:
                yield transaction
        except lmdb.Error as error:
            raise self._explain("read", error) from error

    def write(self, apply: Callable[[Transaction], Result]) -> Result:
        """Runs `apply` in a transaction, again if the map had to grow: it must change nothing else."""
        try:
            while True:
                try:
                    with self._begin(write=True) as transaction:
                        return apply(transaction)
                except lmdb.MapFullError:
                    self._lmdb.set_mapsize(2 * self._lmdb.info()["map_size"])
        except lmdb.Error as error:
            raise self._explain("write to", error) from error

    def scan(self, table: Table, prefix: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Every record under the prefix, with no transaction open while the caller works."""
        start = prefix
        while True:
            with self.read() as transaction:
                batch = list(islice(under(transaction, table, prefix, start), SCAN_BATCH))
            yield from batch
            if len(batch) < SCAN_BATCH:
                return
            start = batch[-1][0] + b"\0"

    def _begin(self, *, write: bool) -> Transaction:
        while True:
            try:
                return self._lmdb.begin(write=write)
            except lmdb.MapResizedError:  # another process grew it
                self._lmdb.set_mapsize(0)

    def _open_table(self, name: str) -> Table:
        while True:
            try:
                return self._lmdb.open_db(name.encode())
            except lmdb.MapResizedError:
                self._lmdb.set_mapsize(0)

    def _explain(self, action: str, error: Exception) -> StorageError:
        cause = error.strerror if isinstance(error, OSError) else str(error).rpartition(": ")[2]
        return StorageError(
            f"Cannot {action} {self.path} ({cause}); check its permissions and the disk's free space, "
            "or restore it from a copy."
        )


def under(
    transaction: Transaction, table: Table, prefix: bytes, start: bytes | None = None
) -> Iterator[tuple[bytes, bytes]]:
    cursor = transaction.cursor(table)
    if cursor.set_range(start or prefix):
        for key, value in cursor:
            if not key.startswith(prefix):
                return
            yield key, value


def load(transaction: Transaction, table: Table, key: bytes, kind: type[Result]) -> Result | None:
    data = transaction.get(key, db=table)
    return None if data is None else unpack(kind, data)


def _reserve(lock_file: Path) -> None:
    """LMDB maps this file sparse, and touching a hole on a full disk kills the process with SIGBUS."""
    if not lock_file.exists() or lock_file.stat().st_size < _LOCK_FILE_BYTES:
        with lock_file.open("ab") as file:
            os.posix_fallocate(file.fileno(), 0, _LOCK_FILE_BYTES)
