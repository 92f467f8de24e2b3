"""Walks the records of a table for `check`, and turns whatever is wrong with one into a line."""

from collections.abc import Callable
from itertools import islice

from storage.db.environment import SCAN_BATCH, Environment, Transaction, under

Check = Callable[[Transaction, bytes, bytes], object]


class Fault(Exception):
    pass


def require(condition: object, or_else: str) -> None:
    if not condition:
        raise Fault(or_else)


class TableCheck:
    def __init__(self, environment: Environment, report: Callable[[str], None]) -> None:
        self.records = self.faults = 0
        self._environment, self._report = environment, report

    def fault(self, words: str) -> None:
        self.faults += 1
        self._report(words)

    def each(self, table: str, check: Check, prefix: bytes = b"") -> None:
        start: bytes | None = prefix
        while start is not None:
            faults, last, count = [], b"", 0
            with self._environment.read() as transaction:
                rows = under(transaction, self._environment.tables[table], prefix, start)
                for last, value in islice(rows, SCAN_BATCH):
                    count += 1
                    try:
                        check(transaction, last, value)
                    except Fault as fault:
                        faults.append(f"{table} {last.hex()}: {fault}")
                    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):  # as damage may give
                        faults.append(f"{table} {last.hex()}: it, or a record that it refers to, cannot be read")
            for words in faults:
                self.fault(words)
            self.records += count
            start = last + b"\0" if count == SCAN_BATCH else None
