"""The site queue's tables within one LMDB transaction."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, takewhile

from storage.db.encoding import pack
from storage.db.environment import Table, Transaction, load, under
from storage.sites import rows
from storage.sites.records import Site
from storage.sites.tables import HELD, TIMED, Meta, Tables, timed

TABLES = ("sites", "schedule", "seeds", "seed_domains", "subdomains", "meta")
META = b"meta"


class LocalTable:
    def __init__(self, transaction: Transaction, table: Table) -> None:
        self._transaction, self._table = transaction, table

    def expect(self, keys: Iterable[bytes]) -> None:
        pass

    def get(self, key: bytes) -> bytes | None:
        return self._transaction.get(key, db=self._table)

    def put(self, key: bytes, value: bytes) -> None:
        if value != self.get(key):  # or the commit would write its disk page
            self._transaction.put(key, value, db=self._table)

    def delete(self, key: bytes) -> None:
        self._transaction.delete(key, db=self._table)

    def values_under(self, prefixes: list[bytes]) -> list[list[bytes]]:
        return [[value for _, value in under(self._transaction, self._table, prefix)] for prefix in prefixes]

    def first_under(self, prefixes: list[bytes], most: int, before: bytes = b"") -> list[list[tuple[bytes, bytes]]]:
        def first(prefix: bytes) -> list[tuple[bytes, bytes]]:
            rows = islice(under(self._transaction, self._table, prefix), most)
            return list(takewhile(lambda row: not before or row[0] < prefix + before, rows))

        return list(map(first, prefixes))


class LocalTables(Tables):
    def __init__(self, transaction: Transaction, tables: dict[str, Table]) -> None:
        super().__init__(load(transaction, tables["meta"], META, Meta) or Meta())
        self._transaction = transaction
        self._sites = tables["sites"]  # name: schedule key, row
        self._schedule = tables["schedule"]  # schedule key: name
        self.further_seeds = self.watches = LocalTable(transaction, tables["seeds"])
        self.seed_domains = LocalTable(transaction, tables["seed_domains"])
        self.subdomains = LocalTable(transaction, tables["subdomains"])
        self.blocks = self._meta = LocalTable(transaction, tables["meta"])

    def save_meta(self) -> None:
        self._meta.put(META, pack(self.meta))

    def scheduled(self, prefix: bytes, start: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        return under(self._transaction, self._schedule, prefix, start)

    def expect(self, names: Iterable[str], domains: Iterable[str] = ()) -> None:
        pass

    def names(self, start: bytes, most: int) -> list[bytes]:
        return [name for name, _ in islice(under(self._transaction, self._sites, b"", start), most)]

    def names_in(self, prefix: bytes, most: int) -> list[str]:
        return [name.decode() for _, name in islice(self.scheduled(prefix), most)]

    def sites_in(self, prefixes: list[bytes]) -> list[Site]:
        return [self[name.decode()] for prefix in prefixes for _, name in self.scheduled(prefix)]

    def due(self, now: float, most: int) -> list[Site]:
        due = takewhile(lambda row: row[0] < timed(now), self.scheduled(TIMED))
        return [self[name.decode()] for _, name in islice(due, most)]

    def lines(self, looked_at: Mapping[bytes, int], most: int) -> dict[bytes, Iterator[Site]]:
        def line(prefix: bytes) -> Iterator[Site]:
            while names := self.names_in(prefix, 1):
                yield self[names[0]]

        return {prefix: line(prefix) for prefix in looked_at}

    def is_held_by_us(self, site: Site) -> bool:
        return site.schedule_key.startswith(HELD)

    def lock_meta(self) -> bool:
        return True  # LMDB has one writer at a time

    def _stored(self, name: str) -> bytes | None:
        return self._transaction.get(name.encode(), db=self._sites)

    def _store(self, site: Site, old_key: bytes) -> None:
        name = site.name.encode()
        if site.schedule_key != old_key:
            if old_key:
                self._transaction.delete(old_key, db=self._schedule)
            self._transaction.put(site.schedule_key, name, db=self._schedule)
        self._transaction.put(name, rows.with_schedule_key(site.schedule_key, rows.row_of(site)), db=self._sites)

    def _store_new(self, name: str, schedule_key: bytes, row: bytes) -> bool:
        key = name.encode()
        is_new = self._transaction.put(key, rows.with_schedule_key(schedule_key, row), overwrite=False, db=self._sites)
        return is_new and self._transaction.put(schedule_key, key, db=self._schedule)

    def _has_seed_in(self, domain: str) -> bool:
        if self.seed_domains.get(domain.encode()) is not None:
            return True
        itself = self.get(domain)
        return bool(itself and itself.seed)
