"""The records that can still be read from a damaged file.

A table is read from its root. If that misses something, every leaf of the file is searched as well. The search meets
other tables' rows, and rows that have since been changed or deleted, so the caller must tell them apart.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from storage.db.data_file import DataFile, KeyFilter
from storage.db.environment import Environment, Transaction

Record = TypeVar("Record")
Parse = Callable[[bytes, bytes], Record | None]  # None, or an error, for a row that does not verify

RECORDS_PER_COMMIT = 5000
_BYTES_PER_COMMIT = 2**25


class Salvage:
    def __init__(self, path: Path) -> None:
        self.incomplete: set[str] = set()  # of the tables that have been read
        self._file = DataFile(path) if path.exists() else None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def current(self, table: str, parse: Parse[Record]) -> Iterator[Record]:
        """Those that the table's root leads to."""
        tree, count = self._file and self._file.table(table), 0
        for record in _parsed(self._file.rows(tree) if self._file and tree else (), parse):
            count += 1
            yield record
        if not tree or count != tree.entries:
            self.incomplete.add(table)

    def anywhere(self, wanted: KeyFilter, parse: Parse[Record]) -> Iterator[Record]:
        return _parsed(self._file.rows_anywhere(wanted) if self._file else (), parse)

    def all(self, table: str, wanted: KeyFilter, parse: Parse[Record]) -> Iterator[Record]:
        """The current ones first."""
        yield from self.current(table, parse)
        if table in self.incomplete:
            yield from self.anywhere(wanted, parse)


def write_each(
    environment: Environment,
    records: Iterable[Record],
    write: Callable[[Transaction, Record], object],
    size_of: Callable[[Record], int] = lambda _: 0,
) -> None:
    def apply(batch: list[Record], transaction: Transaction) -> None:
        for record in batch:
            write(transaction, record)

    rest = iter(records)
    while batch := list(_up_to_a_commit(rest, size_of)):
        environment.write(partial(apply, batch))


def _up_to_a_commit(records: Iterator[Record], size_of: Callable[[Record], int]) -> Iterator[Record]:
    size = 0
    for record in islice(records, RECORDS_PER_COMMIT):
        yield record
        if (size := size + size_of(record)) >= _BYTES_PER_COMMIT:
            return


def _parsed(rows: Iterable[tuple[bytes, bytes]], parse: Parse[Record]) -> Iterator[Record]:
    for key, value in rows:
        record = None
        with suppress(ValueError):
            record = parse(key, value)
        if record is not None:
            yield record
