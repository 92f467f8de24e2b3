"""The shared site queue as one machine's scheduler uses it: under its lease, and in its own time."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from storage.counters import Counters
from storage.db.keys import SHARDS
from storage.errors import Unreachable
from storage.frontier.records import FoundLinks
from storage.sites.postgres import caps, machines, paces
from storage.sites.postgres.database import Database
from storage.sites.postgres.machines import Identity
from storage.sites.postgres.queue import SharedSiteQueue
from storage.sites.postgres.records import Report
from storage.sites.postgres.tables import SharedTables
from storage.sites.postgres.write_cache import end_of
from storage.sites.queue import Result, Turn, interrupt, take_back
from storage.sites.records import Kind, Site, SitePace
from storage.sites.tables import PARKED

_PARKED_CAPS = r"""
WITH RECURSIVE places(lane, place) AS (
    SELECT unnest(%(lanes)s::integer[]), %(start)s::bytea
    UNION ALL
    SELECT places.lane, substring(slot FOR position('\x00'::bytea IN slot) - 1) FROM places, LATERAL (
        SELECT slot FROM sites WHERE lane = places.lane AND slot > place || '\x01'::bytea AND slot < %(stop)s
        ORDER BY slot LIMIT 1
    ) AS next
)
SELECT DISTINCT place FROM places WHERE place > %(start)s ORDER BY place
"""


class LeasedQueue(SharedSiteQueue):
    """Call `recover` first. A call that raised Unreachable is to be repeated before any other.

    `rest` is how long a turn still counts towards its caps once it has ended.
    """

    def __init__(self, database: Database, machine: int, identity: Identity, rest: float) -> None:
        super().__init__(database, machine)
        self.token: int | None = None
        self.takes_only_its_own = False  # sites whose pages it has
        self._identity, self.rest = identity, rest
        self._held: set[str] = set()  # as far as the caller has heard
        self._is_commit_uncertain = False  # a commit may have come through unheard

    def recover(self, now: float) -> bool:
        def apply(tables: SharedTables) -> tuple[int, bool]:
            machines.claim_name(tables.connection, self.machine, self._identity)
            return machines.take_token(tables.connection, self.machine), self._free_all(tables, self.machine, now)

        self.token, held_any = super()._write(apply)
        self._held.clear()
        self.database.run(lambda connection: machines.renew(connection, self.machine, self.token), atomic=False)
        return held_any

    def leave(self, report: Report, now: float) -> None:
        def apply(tables: SharedTables) -> None:
            self._free_all(tables, self.machine, now)
            machines.leave(tables.connection, self.machine, report)

        self._write(apply)

    def renew(self, now: float) -> list[Site]:
        """Also frees the sites of a machine whose lease has ended. Our own is renewed on another connection."""

        def apply(tables: SharedTables) -> list[Site]:
            if expired := machines.expire_one(tables.connection):
                self._free_all(tables, expired, now)
            caps.clear_rested(tables.connection, self.machine)
            told = tables.connection.execute("DELETE FROM reranked WHERE machine = %s RETURNING site", [self.machine])
            return list(filter(tables.is_held_by_us, tables.each([name for (name,) in told])))

        return self._in_our_time(self._write(apply))

    def claim(self, most: int, now: float, above: Mapping[Kind, int]) -> list[Site]:
        return self._hold(super().claim(most, now + self.ahead, above))

    def unpark(self, wanted_by_cap: dict[str, int]) -> dict[str, list[Site] | None]:
        return {cap: sites and self._hold(sites) for cap, sites in super().unpark(wanted_by_cap).items()}

    def begin(self, names: list[str], now: float) -> list[Turn]:
        begun = super().begin(names, now + self.ahead)
        self._in_our_time([turn.site for turn in begun])
        return begun

    def release(self, sites: list[Site], counters: Counters) -> None:
        def apply(tables: SharedTables) -> None:
            take_back(tables, [replace(site, history=site.history.shifted(self.ahead)) for site in sites], counters)
            caps.give_back(tables.connection, self.machine, names, self.rest)

        if names := [site.name for site in sites]:
            self._write(apply)
            self._held.difference_update(names)

    def park(self, names_and_caps: list[tuple[str, str]]) -> None:
        super().park(names_and_caps)
        self._held.difference_update(name for name, _ in names_and_caps)

    def parked_caps(self) -> list[str]:
        def gather(tables: SharedTables) -> list[str]:
            parameters = {"lanes": tables.lanes, "start": PARKED, "stop": end_of(PARKED)}
            return [cap[1:].decode() for (cap,) in tables.connection.execute(_PARKED_CAPS, parameters)]

        return self._read(gather)

    def credit(self, found: list[FoundLinks], drained: list[int]) -> list[Site]:
        return self._in_our_time(super().credit(found, drained))

    def drained(self) -> list[int]:
        found = self._rows("SELECT drained FROM outboxes WHERE machine = %s", self.machine)
        return list(found[0][0]) if found else [0] * SHARDS

    def next_due(self) -> float | None:
        return (due_at := super().next_due()) and due_at - self.ahead

    def reserve_caps(self, wanted: dict[str, caps.Limits]) -> dict[str, str]:
        """Returns the sites that were refused, each with a cap that is full. `release` gives the others' back."""
        return self._write(lambda tables: caps.take(tables.connection, self.machine, wanted))

    def caps_with_room(self, limits: caps.Limits) -> list[str]:
        return self.database.run(lambda connection: caps.with_room(connection, limits), atomic=False)

    def tell_paces(self, told: list[SitePace], now: float) -> None:
        self.database.run(lambda connection: paces.put(connection, told, now), atomic=False)

    def waits_of(self, sites: list[str]) -> dict[str, tuple[float, float]]:
        return self.database.run(lambda connection: paces.waits_of(connection, sites), atomic=False)

    def _free_all(self, tables: SharedTables, machine: int, now: float) -> bool:
        caps.give_all_back(tables.connection, machine, self.rest)
        return interrupt(tables, tables.held_by(machine), now + self.ahead)

    def _hold(self, sites: list[Site]) -> list[Site]:
        self._held.update(site.name for site in sites)
        return self._in_our_time(sites)

    def _in_our_time(self, sites: list[Site]) -> list[Site]:
        for site in sites if self.ahead else ():
            site.history = site.history.shifted(-self.ahead)
        return sites

    def _write(self, change: Callable[[SharedTables], Result], *, alone: bool = False) -> Result:
        def fenced(tables: SharedTables) -> Result:
            tables.takes_only_its_own = self.takes_only_its_own
            machines.fence(tables.connection, self.machine, self.token, after_all_others=self._is_commit_uncertain)
            for site in tables.held_by(self.machine) if self._is_commit_uncertain else ():
                if site.name not in self._held:
                    tables.make_ready(site)
            return change(tables)

        try:
            result = super()._write(fenced, alone=alone)
        except Unreachable:
            self._is_commit_uncertain = True
            raise
        self._is_commit_uncertain = False
        return result
