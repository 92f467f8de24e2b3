"""One LMDB environment, with its map grown on demand and its errors turned into sentences."""

import errno
import fcntl
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias, TypeVar

import lmdb

from storage.db import address_space
from storage.db.crashes import in_use
from storage.db.data_file import is_cut_short, require_whole_trees
from storage.db.encoding import UNREADABLE, pack_compressed, unpack
from storage.errors import DamagedFile, StorageError
from storage.files import DATA_FILE, disk_full, flocked, sync

Transaction: TypeAlias = "lmdb.Transaction[bytes]"
Table: TypeAlias = lmdb._Database
Result = TypeVar("Result")

FIRST_MAP_BYTES = 2**28
MAX_READERS = 1024  # twice the most workers
SCAN_BATCH = 256
_FULL_BELOW_BYTES = 2**20
_LOCK_FILE_BYTES = 192 + 64 * MAX_READERS
_FAILURES = lmdb.Error, *UNREADABLE
_SIGNS_OF_DAMAGE = (
    lmdb.BadTxnError,  # follows one of the others
    lmdb.BadValsizeError,  # a key that was read from another record is empty
    lmdb.CorruptedError,
    lmdb.CursorFullError,
    lmdb.IncompatibleError,
    lmdb.InvalidError,
    lmdb.NotFoundError,  # a table
    lmdb.PageFullError,
    lmdb.PageNotFoundError,
    lmdb.VersionMismatchError,
)


class Environment:
    def __init__(self, path: Path, tables: tuple[str, ...], *, writable: bool, lock: bool = True) -> None:
        self.path = path
        self._resizing = threading.RLock()  # LMDB forbids a resize while any thread is in a transaction
        self._held = ExitStack()
        try:
            if not writable:
                require_data_file(path)
            else:
                path.mkdir(parents=True, exist_ok=True)
                _reserve(path / "lock.mdb")
            self._held.enter_context(flocked(path, fcntl.LOCK_SH))  # so that `compact` does not replace it under us
            if _size_of(path) and is_cut_short(path / DATA_FILE):  # LMDB would die of SIGBUS
                raise DamagedFile({path / DATA_FILE: "it is cut short"})
            in_use.environment = path
            self._lmdb = lmdb.open(
                str(path),
                map_size=self._least_map() or FIRST_MAP_BYTES,
                max_dbs=len(tables),
                max_readers=MAX_READERS,
                readonly=not writable,
                create=False,
                lock=lock,
                # The page that points to a commit's data is flushed by the next commit. So a power cut may undo each
                # environment's last commit, whatever became of the others', but leaves it whole.
                metasync=False,
                readahead=False,
                mode=0o666,
                lib_version=0,  # for a new file: the layout that data_file.py reads
            )
            self._held.callback(self._lmdb.close)
            # A table that is counted and cannot be found is lost, and must not be made anew.
            open_table = partial(self._lmdb.open_db, create=writable and self._lmdb.stat()["entries"] < len(tables))
            self.tables = {name: self._following_growth(open_table, key=name.encode()) for name in tables}
        except (lmdb.Error, OSError) as error:
            self.close()
            raise self._explain("open", error) from error
        except DamagedFile:
            self.close()
            raise
        finally:
            in_use.environment = None

    def close(self) -> None:
        self._held.close()

    @property
    def version(self) -> int:
        """Grows with each commit."""
        return int(self._lmdb.info()["last_txnid"])

    @staticmethod
    def version_at(path: Path) -> int:
        """For a caller that has locked all others out."""
        with lmdb.open(str(path), map_size=2**20, readonly=True, lock=False) as environment:
            return int(environment.info()["last_txnid"])

    def sync(self) -> None:
        """Makes the last commit durable too, whichever process made it."""
        sync(self.path / DATA_FILE)

    def copy_compacted(self, descriptor: int) -> None:
        require_whole_trees(self.path / DATA_FILE)
        try:
            in_use.environment = self.path
            self._lmdb.copyfd(descriptor, compact=True)
        except lmdb.Error as error:
            raise self._explain("copy", error) from error
        finally:
            in_use.environment = None

    def copy_snapshot(self, transaction: Transaction, descriptor: int) -> None:
        """Raises lmdb.Error, which may be about either file."""
        self._lmdb.copyfd(descriptor, compact=True, txn=transaction)

    def clear_dead_readers(self) -> None:
        """A killed reader would otherwise keep free pages from being used again."""
        self._lmdb.reader_check()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Keep it short: the file grows while a reader holds its old pages."""
        outer, in_use.environment = in_use.environment, self.path
        try:
            with self._resizing, self._following_growth(self._lmdb.begin) as transaction:
                yield transaction
        except _FAILURES as error:
            raise self._explain("read", error) from error
        finally:
            in_use.environment = outer

    def get(self, table: Table, key: bytes) -> bytes | None:
        """One record. It costs half of what it would through `read`."""
        outer, in_use.environment = in_use.environment, self.path
        try:
            with self._resizing, self._following_growth(self._lmdb.begin) as transaction:
                return transaction.get(key, db=table)
        except lmdb.Error as error:
            raise self._explain("read", error) from error
        finally:
            in_use.environment = outer

    def decoded(self, decode: Callable[..., Result], *arguments: object) -> Result:
        """For a record from `get` or `scan`: one that cannot be read is then blamed on this file."""
        try:
            return decode(*arguments)
        except UNREADABLE as error:
            raise self._explain("read", error) from error

    def write(self, apply: Callable[[Transaction], Result]) -> Result:
        """Runs `apply` in a transaction, again if the map had to grow: it must change nothing else."""
        outer, in_use.environment = in_use.environment, self.path
        try:
            while True:
                try:
                    with self._following_growth(self._lmdb.begin, write=True) as transaction:
                        return apply(transaction)
                except lmdb.MapFullError:
                    size = self._lmdb.info()["map_size"]
                    self._lmdb.set_mapsize(address_space.with_little_room(size) if address_space.limit() else 2 * size)
        except _FAILURES as error:
            raise self._explain("write to", error) from error
        finally:
            in_use.environment = outer

    def scan(self, table: Table, prefix: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Every record under the prefix, with no transaction open while the caller works."""
        while True:
            with self.read() as transaction:
                batch = list(islice(under(transaction, table, prefix, start), SCAN_BATCH))
            yield from batch
            if len(batch) < SCAN_BATCH:
                return
            start = batch[-1][0] + b"\0"

    def _least_map(self) -> int:
        """0 where the address space has no limit."""
        return address_space.with_little_room(_size_of(self.path)) if address_space.limit() else 0

    def _following_growth(self, call: Callable[..., Result], **arguments: object) -> Result:
        while True:
            try:
                return call(**arguments)
            except lmdb.MapResizedError:  # another process grew the map
                self._lmdb.set_mapsize(self._least_map())  # 0 takes that process's size

    def _explain(self, action: str, error: Exception) -> StorageError:
        if isinstance(error, (*_SIGNS_OF_DAMAGE, *UNREADABLE)):
            return DamagedFile({self.path / DATA_FILE: "a part of it cannot be read"})
        cause = error.strerror if isinstance(error, OSError) else str(error).rpartition(": ")[2]
        # LMDB reports a write that was cut short as an I/O error.
        was_cut_short = cause == os.strerror(errno.EIO) and shutil.disk_usage(self.path).free < _FULL_BELOW_BYTES
        if was_cut_short or cause == os.strerror(errno.ENOSPC):
            return disk_full(self.path)
        if cause == os.strerror(errno.ENOMEM) and address_space.limit():
            return address_space.too_little_for(self.path)
        if cause in (os.strerror(errno.EMFILE), os.strerror(errno.ENFILE)):
            return StorageError(f"Cannot {action} {self.path} ({cause}); raise `ulimit -n`, or the system's limit.")
        return StorageError(
            f"Cannot {action} {self.path} ({cause}); check its permissions and the disk's free space, "
            "or restore it from a copy."
        )


def require_data_file(path: Path) -> None:
    """Before an environment is opened for writing, when LMDB would silently make a lost one anew."""
    if not _size_of(path):
        raise DamagedFile({path / DATA_FILE: "it is missing or empty"})


def under(
    transaction: Transaction, table: Table, prefix: bytes, start: bytes | None = None
) -> Iterator[tuple[bytes, bytes]]:
    cursor = transaction.cursor(table)
    if cursor.set_range(least := start or prefix):
        for key, value in cursor:
            if key < least or not key:  # as zeros give. A scan would end early without a word, or never.
                raise lmdb.CorruptedError("keys out of order")
            if not key.startswith(prefix):
                return
            yield (least := key), value


def load(transaction: Transaction, table: Table, key: bytes, kind: type[Result]) -> Result | None:
    data = transaction.get(key, db=table)
    return None if data is None else unpack(kind, data)


def put_all(transaction: Transaction, table: Table, changes: Mapping[bytes, object]) -> None:
    """A value of None deletes its key."""
    for key, value in changes.items():
        if value is None:
            transaction.delete(key, db=table)
        else:
            transaction.put(key, value if isinstance(value, bytes) else pack_compressed(value), db=table)


def _size_of(path: Path) -> int:
    try:
        return (path / DATA_FILE).stat().st_size
    except FileNotFoundError:
        return 0


def _reserve(lock_file: Path) -> None:
    """LMDB maps this file sparse, and touching a hole on a full disk kills the process with SIGBUS."""
    if not lock_file.exists() or lock_file.stat().st_size < _LOCK_FILE_BYTES:
        with lock_file.open("ab") as file:
            os.posix_fallocate(file.fileno(), 0, _LOCK_FILE_BYTES)
