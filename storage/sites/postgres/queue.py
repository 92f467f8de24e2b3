"""The shared site queue, as any command sees it."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import astuple

from storage.counters import Counters
from storage.db.encoding import unpack
from storage.sites import rows, watches
from storage.sites.postgres import counts, machines
from storage.sites.postgres.database import Database
from storage.sites.postgres.records import Machine, NamedCounters, Overview
from storage.sites.postgres.schema import Connection, one
from storage.sites.postgres.tables import SharedTables
from storage.sites.postgres.upgrade import upgrade
from storage.sites.postgres.write_cache import end_of
from storage.sites.queue import Result, SiteQueue
from storage.sites.records import Block, NewSeed, Site, State
from storage.sites.tables import HELD, PARKED, READY, TIMED, due_time

SCAN_BATCH = 5000
_FIRST_KEY = """
SELECT slot FROM (SELECT id FROM machines UNION SELECT 0) AS lanes,
    LATERAL (SELECT slot FROM sites WHERE lane = lanes.id AND slot >= %s AND slot < %s ORDER BY slot LIMIT 1) AS first
LIMIT 1
"""


class SharedSiteQueue(SiteQueue):
    """`machine` is the one on whose behalf it is used, if any. Times are by the database's clock."""

    def __init__(self, database: Database, machine: int = 0) -> None:
        super().__init__(machine)
        self.database = database

    def close(self) -> None:
        self.database.close()

    def sync(self) -> None:
        """PostgreSQL has done so at the commit."""

    def __iter__(self) -> Iterator[Site]:
        found = self._scan("SELECT name, slot, record FROM sites WHERE name > %s ORDER BY name LIMIT %s")
        return (rows.site_from(name, rows.with_schedule_key(key, record)) for name, key, record in found)

    def names(self) -> Iterator[str]:
        return (name for (name,) in self._scan("SELECT name FROM sites WHERE name > %s ORDER BY name LIMIT %s"))

    def blocks(self) -> list[Block]:
        return [unpack(Block, value) for (value,) in self._rows("SELECT value FROM blocks")]

    def counts(self) -> dict[State, int]:
        return self.database.run(counts.sites, atomic=False)

    def counters(self) -> Counters:
        return self.database.run(lambda connection: counts.counters(connection, self.machine), atomic=False)

    def machines(self) -> list[Machine]:
        return self.database.run(machines.listed, atomic=False)

    def settings(self) -> dict[str, Any] | None:
        """None until a machine has crawled."""
        settings: dict[str, Any] | None = self._rows("SELECT settings FROM terms")[0][0]
        return settings

    def watch(self, seeds: list[NewSeed], change: watches.Change) -> int:
        """An earlier release could not read a watched site."""
        self._write(lambda tables: upgrade(tables.connection, 0), alone=True)
        return super().watch(seeds, change)

    def time(self) -> float:
        query = "SELECT extract(epoch FROM clock_timestamp())::float"
        return float(self.database.run(lambda connection: one(connection.execute(query)), atomic=False)[0])

    def overview(self) -> Overview:
        def look(connection: Connection) -> Overview:
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")  # a site on the move is seen once
            tables = SharedTables(connection, self.machine, writes=False)
            return Overview(
                coordinator=self.database.address.shown,
                me=self.machine,
                machines=machines.listed(connection),
                sites=counts.sites(connection),
                own_counters=NamedCounters(*astuple(counts.counters(connection, self.machine))),
                due_at=_first_due(tables, [READY, HELD, PARKED]),
                blocks_version=tables.meta.blocks_version,
                settings=one(connection.execute("SELECT settings FROM terms"))[0] or {},
            )

        return self.database.run(look)

    def next_due(self) -> float | None:
        return self._read(lambda tables: _first_due(tables, [READY]))

    def _scan(self, query: str) -> Iterator[tuple[Any, ...]]:
        """With no transaction open while the caller works."""
        after = ""
        while batch := self._rows(query, after, SCAN_BATCH):
            yield from batch
            after = batch[-1][0]

    def _rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.database.run(lambda it: it.execute(query, parameters, binary=True).fetchall(), atomic=False)

    def _read(self, look: Callable[[SharedTables], Result]) -> Result:
        return self.database.run(lambda it: look(SharedTables(it, self.machine, writes=False)), atomic=False)

    def _write(self, change: Callable[[SharedTables], Result], *, alone: bool = False) -> Result:
        def apply(connection: Connection) -> Result:
            tables = SharedTables(connection, self.machine, writes=True, alone=alone)
            tables.blocklists = self.blocklists
            result = change(tables)
            tables.save()
            return result

        return self.database.run(apply)


def _first_due(tables: SharedTables, due_now: list[bytes]) -> float | None:
    def first_key(prefix: bytes) -> bytes | None:
        return next((key for (key,) in tables.connection.execute(_FIRST_KEY, [prefix, end_of(prefix)])), None)

    if tables.meta.review_from is not None or any(map(first_key, due_now)):
        return 0
    return due_time(key) if (key := first_key(TIMED)) else None
