"""The site queue in the crawl directory's own LMDB environment."""

from collections.abc import Callable, Iterator
from pathlib import Path

from storage.counters import Counters
from storage.db.encoding import unpack
from storage.db.environment import Environment, Transaction
from storage.sites import rows, watches
from storage.sites.lmdb.tables import TABLES, LocalTables
from storage.sites.queue import Result, SiteQueue, interrupt
from storage.sites.records import STATES, Block, Site, State, Watch
from storage.sites.tables import BLOCK, HELD, PARKED, READY, TIMED, Meta, Tables, due_time


class LocalSiteQueue(SiteQueue):
    def __init__(self, path: Path, *, writable: bool, lock: bool = True) -> None:
        super().__init__()
        self.environment = Environment(path, TABLES, writable=writable, lock=lock)

    def close(self) -> None:
        self.environment.close()

    def sync(self) -> None:
        self.environment.sync()

    def renew(self, now: float) -> list[Site]:
        """Returns the sites whose priority was changed while they were held."""

        def apply(tables: Tables) -> list[Site]:
            names, tables.meta.reranked = tables.meta.reranked, []
            return list(tables.each(names))

        return self._write(apply)

    def recover(self, now: float) -> bool:
        """Frees the sites that a dead crawl held. False if there were none."""
        return self._write(lambda tables: interrupt(tables, tables.sites_in([HELD]), now))

    def parked_caps(self) -> list[str]:
        def gather(tables: LocalTables) -> list[str]:
            caps, start = [], PARKED
            while row := next(tables.scheduled(PARKED, start), None):
                cap = row[0][1 : row[0].index(0)]
                caps.append(cap.decode())
                start = PARKED + cap + b"\1"
            return caps

        return self._read(gather)

    def blocks(self) -> Iterator[Block]:
        return (self.environment.decoded(unpack, Block, value) for _, value in self.table("meta", BLOCK))

    def all_watches(self) -> Iterator[tuple[str, Watch]]:
        found = self.table("seeds", watches.BY_URL)
        return (self.environment.decoded(unpack, tuple[str, Watch], value) for _, value in found)

    def drained(self) -> list[int]:
        return self.meta().drained

    def next_due(self) -> float | None:
        """When the first site that is neither held nor parked is due."""

        def find(tables: LocalTables) -> float | None:
            if any(tables.scheduled(READY)) or tables.meta.review_from is not None:
                return 0
            return next((due_time(key) for key, _ in tables.scheduled(TIMED)), None)

        return self._read(find)

    def counts(self) -> dict[State, int]:
        return dict.fromkeys(STATES, 0) | self.meta().counts

    def counters(self) -> Counters:
        return self.meta().counters

    def __iter__(self) -> Iterator[Site]:
        decoded = self.environment.decoded
        return (decoded(rows.site_from, decoded(name.decode), value) for name, value in self.table("sites"))

    def names(self) -> Iterator[str]:
        return (self.environment.decoded(name.decode) for name, _ in self.table("sites"))

    def table(self, name: str, prefix: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        return self.environment.scan(self.environment.tables[name], prefix)

    def meta(self) -> Meta:
        return self._read(lambda tables: tables.meta)

    def change(self, change: Callable[[Tables], Result]) -> Result:
        """For a repair, which writes what the queue's own calls never would."""
        return self._write(change)

    def _read(self, look: Callable[[LocalTables], Result]) -> Result:
        with self.environment.read() as transaction:
            return look(LocalTables(transaction, self.environment.tables))

    def _write(self, change: Callable[[LocalTables], Result], *, alone: bool = False) -> Result:
        def apply(transaction: Transaction) -> Result:
            tables = LocalTables(transaction, self.environment.tables)
            tables.blocklists = self.blocklists
            result = change(tables)
            tables.save_meta()
            return result

        return self.environment.write(apply)
