"""The site queue's tables within one PostgreSQL transaction. Rows are locked as they are read, and written at its end.

A site's schedule key (the column `slot`) is as in LMDB, within a *lane*: for a held site that of its holder, for a
ready or parked one that of the machine that has its pages, and otherwise lane 0. A machine claims from lane 0, its
own, and those of machines that are gone.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from storage.counters import Counters
from storage.db.encoding import unpack
from storage.sites import rows
from storage.sites.postgres import counts, machines
from storage.sites.postgres.schema import Connection, one
from storage.sites.postgres.upgrade import packed_meta
from storage.sites.postgres.write_cache import WriteCache, end_of
from storage.sites.records import Site, keys_over
from storage.sites.tables import HELD, PARKED, READY, TIMED, Meta, Tables, block_key, timed

_ROWS = "SELECT name, lane, is_seed, slot, record FROM sites "
_RANGES = "unnest(%b::bytea[], %b::bytea[]) AS asked(start, stop), unnest(%b::integer[]) AS lanes(number)"
_IN_RANGE = "lane = number AND slot >= start AND slot < stop"
_ALL_IN = f"SELECT sites.* FROM {_RANGES} JOIN sites ON true WHERE {_IN_RANGE} ORDER BY name FOR UPDATE OF sites"
_FIRST_IN = f"""
SELECT start, best.*
FROM unnest(%b::bytea[], %b::bytea[], %b::integer[]) AS asked(start, stop, most),
     unnest(%b::integer[]) AS lanes(number),
     LATERAL ({_ROWS} WHERE {_IN_RANGE} ORDER BY slot LIMIT most FOR UPDATE SKIP LOCKED) AS best
ORDER BY slot
"""
_PUT = """
INSERT INTO sites SELECT * FROM unnest(%b::text[], %b::integer[], %b::boolean[], %b::bytea[], %b::bytea[])
ON CONFLICT (name) DO UPDATE
SET lane = excluded.lane, is_seed = excluded.is_seed, slot = excluded.slot, record = excluded.record
"""


class Row(NamedTuple):
    lane: int
    is_seed: bool
    schedule_key: bytes
    record: bytes


class SharedTables(Tables):
    def __init__(self, connection: Connection, machine: int, *, writes: bool, alone: bool = False) -> None:
        self.connection, self._lock = connection, " FOR UPDATE" * writes
        self.takes_only_its_own = False
        (self._packed_meta,) = one(connection.execute("SELECT meta FROM terms" + " FOR UPDATE" * alone, binary=True))
        super().__init__(unpack(Meta, self._packed_meta), machine)
        self.meta.drained = []  # this, the counts and `reranked` gather changes that have tables of their own
        self._caches = [WriteCache(connection, name) for name in ("seeds", "seed_domains", "subdomains")]
        self._caches.append(WriteCache(connection, "blocks", keeps=writes))  # or `unblock` could miss a site
        self.further_seeds, self.seed_domains, self.subdomains, self.blocks = self._caches
        self.watches = self.further_seeds
        self._rows: dict[str, Row | None] = {}
        self._changed: dict[str, Row] = {}
        self._expected_domains: list[Iterable[str]] = []
        self._is_seed_domain: dict[str, bool] = {}

    def save(self) -> None:
        self._flush()
        for table in self._caches:
            table.flush()
        meta, connection = self.meta, self.connection
        if meta.drained:
            query = (
                "INSERT INTO outboxes VALUES (%s, %s) ON CONFLICT (machine) DO UPDATE SET drained = excluded.drained"
            )
            connection.execute(query, [self.machine, meta.drained])
        if meta.reranked:
            query = "INSERT INTO reranked SELECT lane, name FROM sites WHERE name = ANY(%s)"
            connection.execute(query, [meta.reranked])
        counts.add(connection, self.machine, meta.counts, meta.counters)
        meta.counts, meta.counters, meta.drained, meta.reranked = {}, Counters(), Meta().drained, []
        if meta != unpack(Meta, self._packed_meta):
            (version,) = one(connection.execute("SELECT version FROM crawl"))
            connection.execute("UPDATE terms SET meta = %s", [packed_meta(meta, version)])

    def expect(self, names: Iterable[str], domains: Iterable[str] = ()) -> None:
        self._expected_domains.append(domains)
        if missing := [name for name in names if name not in self._rows]:
            # All who wait for locks take them in the order of the names, so deadlocks are rare.
            self._fetch(_ROWS + "WHERE name = ANY(%b) ORDER BY name" + self._lock, [missing])
            self._expect_blocks_on(unknown := [name for name in missing if name not in self._rows])
            self._rows |= dict.fromkeys(unknown)

    def names(self, start: bytes, most: int) -> list[bytes]:
        self._flush()
        query = "SELECT name FROM sites WHERE name >= %s ORDER BY name LIMIT %s"
        return [name.encode() for (name,) in self.connection.execute(query, [start.decode(), most])]

    def names_in(self, prefix: bytes, most: int) -> list[str]:
        self._flush()
        query = "SELECT name FROM sites WHERE lane = 0 AND slot >= %s AND slot < %s ORDER BY slot LIMIT %s"
        return [name for (name,) in self.connection.execute(query, [prefix, end_of(prefix), most])]

    def sites_in(self, prefixes: list[bytes]) -> list[Site]:
        return self._sites_in(prefixes, machines.ids(self.connection) if HELD in prefixes else [0])

    def held_by(self, machine: int) -> list[Site]:
        return self._sites_in([HELD], [machine])

    def due(self, now: float, most: int) -> list[Site]:
        return [self[name] for name in self._lock_first([(TIMED, timed(now), most)], [0])[TIMED]]

    def lines(self, looked_at: Mapping[bytes, int], most: int) -> dict[bytes, Iterator[Site]]:
        def line(prefix: bytes, names: list[str], asked: int) -> Iterator[Site]:
            while True:
                yield from map(self.__getitem__, names[:asked])
                if len(names) < asked:
                    return
                names, asked = self._lock_first([(prefix, end_of(prefix), most)], self.lanes)[prefix], most

        first = self._lock_first([(prefix, end_of(prefix), asked) for prefix, asked in looked_at.items()], self.lanes)
        return {prefix: line(prefix, first[prefix], asked) for prefix, asked in looked_at.items()}

    @cached_property
    def lanes(self) -> list[int]:
        return [self.machine] if self.takes_only_its_own else list({0, self.machine, *machines.gone(self.connection)})

    def is_held_by_us(self, site: Site) -> bool:
        row = self._rows[site.name]
        return bool(row and row.schedule_key.startswith(HELD) and row.lane == self.machine)

    def lock_meta(self) -> bool:
        query = "SELECT FROM terms WHERE meta = %s FOR UPDATE SKIP LOCKED"
        return self.connection.execute(query, [self._packed_meta]).rowcount > 0

    def _stored(self, name: str) -> bytes | None:
        if name not in self._rows:
            self.expect([name])
        return rows.with_schedule_key(row.schedule_key, row.record) if (row := self._rows[name]) else None

    def _store(self, site: Site, old_key: bytes) -> None:
        old, lane = self._rows.get(site.name), site.machine if site.schedule_key.startswith((READY, PARKED)) else 0
        if site.schedule_key.startswith(HELD):
            lane = old.lane if old and old.schedule_key.startswith(HELD) else self.machine
        row = Row(lane, bool(site.seed), site.schedule_key, rows.row_of(site))
        self._rows[site.name] = self._changed[site.name] = row

    def _store_new(self, name: str, schedule_key: bytes, row: bytes) -> bool:
        if is_new := self._stored(name) is None:
            self._rows[name] = self._changed[name] = Row(0, True, schedule_key, row)
        return is_new

    def _has_seed_in(self, domain: str) -> bool:
        if domain not in self._is_seed_domain:
            domains = list({domain, *(it for expected in self._expected_domains for it in expected)})
            self._expected_domains.clear()
            self.seed_domains.expect(it.encode() for it in domains)
            query = "SELECT name, is_seed FROM sites WHERE name = ANY(%b)"
            self._is_seed_domain |= dict.fromkeys(domains, False)
            self._is_seed_domain.update(self.connection.execute(query, [domains]).fetchall())
        return self._is_seed_domain[domain] or self.seed_domains.get(domain.encode()) is not None

    def _sites_in(self, prefixes: list[bytes], lanes: list[int]) -> list[Site]:
        self._flush()
        return [self[name] for name in self._fetch(_ALL_IN, [prefixes, list(map(end_of, prefixes)), lanes])]

    def _lock_first(self, ranges: list[tuple[bytes, bytes, int]], lanes: list[int]) -> dict[bytes, list[str]]:
        """Of each range and lane, so many that no other machine is taking. By the start of the range, in order."""
        self._flush()
        parameters = [*map(list, zip(*ranges, strict=True)), lanes]
        found = self.connection.execute(_FIRST_IN, parameters, binary=True).fetchall()
        self._note([row[1:] for row in found])
        names = defaultdict(list)
        for start, name, *_ in found:
            names[start].append(name)
        return names

    def _fetch(self, query: str, parameters: list[Any]) -> list[str]:
        return self._note(self.connection.execute(query, parameters, binary=True).fetchall())

    def _note(self, found: list[tuple[Any, ...]]) -> list[str]:
        self._rows |= {row[0]: Row(*row[1:]) for row in found}
        self._expect_blocks_on(names := [row[0] for row in found])
        self._expected_domains.append(site.domain for site in map(self._peek, names) if not site.seed)
        return names

    def _peek(self, name: str) -> Site:
        return rows.site_from(name, self._stored(name) or b"")

    def _expect_blocks_on(self, names: list[str]) -> None:
        self.blocks.expect(block_key(key) for name in names for key in keys_over(name))

    def _flush(self) -> None:
        if self._changed:
            self.connection.execute(_PUT, [list(self._changed), *map(list, zip(*self._changed.values(), strict=True))])
            self._changed.clear()
