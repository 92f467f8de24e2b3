"""A table of keys and values within one transaction, read in batches and written at its end."""

from collections.abc import Iterable

from psycopg.sql import SQL, Identifier

from storage.sites.postgres.schema import Connection

_READ_UNDER = SQL(
    "SELECT start, value FROM unnest(%b::bytea[], %b::bytea[]) AS asked(start, stop) "
    "JOIN {} ON key >= start AND key < stop"
)
_READ_FIRST = SQL(
    "SELECT start, key, value FROM unnest(%b::bytea[], %b::bytea[]) AS asked(start, stop), "
    "LATERAL (SELECT * FROM {} WHERE key >= start AND key < stop ORDER BY key LIMIT %b) AS first ORDER BY key"
)
_PUT = SQL(
    "INSERT INTO {} SELECT * FROM unnest(%b::bytea[], %b::bytea[]) "
    "ON CONFLICT (key) DO UPDATE SET value = excluded.value"
)
_DELETE = SQL("DELETE FROM {} WHERE key = ANY(%b)")


def end_of(prefix: bytes) -> bytes:
    """The first key after all that begin with it."""
    stem = prefix.rstrip(b"\xff")
    return stem[:-1] + bytes([stem[-1] + 1])


class WriteCache:
    """With `keeps`, a key that was read cannot be deleted before the transaction ends."""

    def __init__(self, connection: Connection, table: str, *, keeps: bool = False) -> None:
        self._connection, self._table = connection, Identifier(table)
        self._read = SQL("SELECT key, value FROM {} WHERE key = ANY(%b)" + " FOR KEY SHARE" * keeps).format(self._table)
        self._expected: list[Iterable[bytes]] = []  # which cost nothing unless a key is asked for
        self._known: dict[bytes, bytes | None] = {}
        self._changed: dict[bytes, bytes | None] = {}

    def expect(self, keys: Iterable[bytes]) -> None:
        self._expected.append(keys)

    def get(self, key: bytes) -> bytes | None:
        if key not in self._known:
            keys = list({key, *(it for keys in self._expected for it in keys if it not in self._known)})
            self._expected.clear()
            self._known |= dict.fromkeys(keys)
            self._known.update(self._connection.execute(self._read, [keys], binary=True).fetchall())
        return self._known[key]

    def put(self, key: bytes, value: bytes) -> None:
        self._known[key] = self._changed[key] = value

    def delete(self, key: bytes) -> None:
        self._known[key] = self._changed[key] = None

    def values_under(self, prefixes: list[bytes]) -> list[list[bytes]]:
        self.flush()
        values: dict[bytes, list[bytes]] = {prefix: [] for prefix in prefixes}
        if values:
            ranges = [list(values), list(map(end_of, values))]
            for prefix, value in self._connection.execute(_READ_UNDER.format(self._table), ranges, binary=True):
                values[prefix].append(value)
        return [values[prefix] for prefix in prefixes]

    def first_under(self, prefixes: list[bytes], most: int, before: bytes = b"") -> list[list[tuple[bytes, bytes]]]:
        self.flush()
        rows: dict[bytes, list[tuple[bytes, bytes]]] = {prefix: [] for prefix in prefixes}
        if rows:
            asked = [list(rows), [prefix + before if before else end_of(prefix) for prefix in rows], most]
            for prefix, key, value in self._connection.execute(_READ_FIRST.format(self._table), asked, binary=True):
                rows[prefix].append((key, value))
        return [rows[prefix] for prefix in prefixes]

    def flush(self) -> None:
        if kept := {key: value for key, value in self._changed.items() if value is not None}:
            self._connection.execute(_PUT.format(self._table), [list(kept), list(kept.values())])
        if deleted := list(self._changed.keys() - kept):
            self._connection.execute(_DELETE.format(self._table), [deleted])
        self._changed.clear()
