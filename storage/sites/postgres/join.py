"""How a crawl directory becomes a machine of the shared crawl. A join that was cut short is simply done again."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from psycopg.types.json import Jsonb

from storage.frontier.site_state import SiteState
from storage.shards.store import PageStore
from storage.sites import intake, queue_settings, watches
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.postgres import machines, paces
from storage.sites.postgres.address import Address
from storage.sites.postgres.database import Database
from storage.sites.postgres.machines import Identity
from storage.sites.postgres.queue import SharedSiteQueue
from storage.sites.postgres.records import Overview
from storage.sites.postgres.schema import one
from storage.sites.postgres.tables import SharedTables
from storage.sites.postgres.upgrade import upgrade
from storage.sites.queue import Result
from storage.sites.queue_settings import QueueSettings
from storage.sites.records import Site, SitePace, SiteTotals
from storage.sites.tables import HELD, Tables

SITES_PER_PART = 5000
Item = TypeVar("Item")
Settings = dict[str, Any]


class Joiner(SharedSiteQueue):
    """The shared queue while a machine starts. Once enrolled it keeps its lease alive, however long that takes."""

    def enrol(self, identity: Identity, agree: Callable[[Settings | None], Settings], for_queue: QueueSettings) -> bool:
        """True if the directory's sites have yet to be brought along.

        `agree` is given the crawl's settings, if it has any. It raises, or returns those that are to hold.
        """

        def apply(tables: SharedTables) -> tuple[int, bool]:
            connection = tables.connection
            (before,) = one(connection.execute("SELECT settings FROM terms"))
            if (settings := agree(before)) != before:
                connection.execute("UPDATE terms SET settings = %s", [Jsonb(settings)])
            enrolled = machines.enrol(connection, identity)
            upgrade(connection, enrolled[0])
            budgets = {"budget": settings["pages_per_visit"], "pages_per_link": settings.get("pages_per_link")}
            queue_settings.adopt(tables, replace(for_queue, recrawl=False, revisit=settings["revisit"], **budgets))
            return enrolled

        self.machine, has_joined = self._write(apply, alone=True)
        self.stay_alive()
        return not has_joined

    def stay_alive(self) -> None:
        self.database.run(lambda connection: machines.renew(connection, self.machine, None), atomic=False)

    def recrawl(self) -> None:
        def apply(tables: Tables) -> None:
            meta = tables.meta
            settings = QueueSettings(meta.reach, meta.budget, meta.max_subdomains, True, meta.pages_per_link)
            queue_settings.adopt(tables, settings)

        self._write(apply, alone=True)

    def bring_along(self, local: LocalSiteQueue, pages: PageStore, clock: Callable[[], float]) -> None:
        """The blocks go first, so that no machine can claim a site that one of them covers."""
        local.recover(clock())
        meta, ahead = local.meta(), round(self.time() - clock())
        self.block(list(local.blocks()))
        first_order = self._write(partial(Tables.next_order, count=meta.next_order + 1), alone=True)
        for part in _parts(local.table("seed_domains")):
            self._write(partial(_open_domains, domains=[key.decode() for key, _ in part]), alone=True)
        for part in _parts(local.table("subdomains")):
            self._write(partial(_raise_counts, counts=part), alone=True)
        for part in _parts(row for row in local.table("seeds") if not row[0].startswith(watches.PREFIX)):
            self._write(partial(_add_further_seeds, seeds=part), alone=True)
        for sites in _parts(local):
            states = {site.name: state for site in sites if site.visit and (state := pages.state(site.name))}
            sites = [self._as_ours(site, states.get(site.name), first_order, ahead, meta.recrawl) for site in sites]
            slowed = [SitePace(name, it.next_request_at, it.crawl_delay) for name, it in states.items()]
            now = clock()
            slowed = [pace for pace in slowed if pace.ready_at > now or pace.crawl_delay]
            self._write(partial(_merge_all, sites=sites, slowed=slowed, now=now), alone=True)
        for listed in _parts(local.all_watches()):
            self._write(partial(watches.bring_along, watches=listed, ahead=ahead), alone=True)

        def finish(tables: SharedTables) -> None:
            query = "UPDATE machines SET has_joined = true WHERE id = %s AND NOT has_joined"
            if tables.connection.execute(query, [self.machine]).rowcount:
                tables.meta.drained, tables.meta.counters = meta.drained, meta.counters

        self._write(finish)

    def _as_ours(self, site: Site, state: SiteState | None, first_order: int, ahead: int, recrawls: int) -> Site:
        """Its `recrawl` is then relative to the latest."""
        site.order, site.history, site.schedule_key = first_order + site.order, site.history.shifted(ahead), b""
        site.recrawl, site.watching = site.recrawl - recrawls, None
        site.machine, site.totals = (self.machine, held) if (held := SiteTotals.of(state)) else (0, None)
        return site

    def _write(self, change: Callable[[SharedTables], Result], *, alone: bool = False) -> Result:
        if self.machine:
            self.stay_alive()
        return super()._write(change, alone=alone)


def _merge_all(tables: SharedTables, sites: list[Site], slowed: list[SitePace], now: float) -> None:
    paces.put(tables.connection, slowed, now)
    tables.expect((site.name for site in sites), (site.domain for site in sites))
    for ours in sites:
        site = replace(ours, recrawl=tables.meta.recrawl + ours.recrawl, history=replace(ours.history))
        if known := tables.get(site.name):
            site = _merged(tables, known, site)
        if site.seed:
            tables.open_domain(site.name, site.domain)
        queue_settings.review(tables, site)
        tables.update(site)
    intake.admit_seed_domains(tables)


def _merged(tables: Tables, known: Site, ours: Site) -> Site:
    """The machine that has visited it first keeps it."""
    if ours.machine and not known.machine and not known.schedule_key.startswith(HELD):
        known.machine, known.totals = ours.machine, ours.totals
        known.history, known.recrawl, known.visit = ours.history, ours.recrawl, ours.visit
    if ours.seed and not known.seed:
        known.seed, known.priority = ours.seed, ours.priority
    elif ours.seed and known.seed and ours.seed.url != known.seed.url:
        tables.add_further_seed(known.name, ours.seed)
    intake.merge_links(known, ours)
    known.blocked_by = known.blocked_by or ours.blocked_by
    return known


def _open_domains(tables: Tables, domains: list[str]) -> None:
    for domain in domains:
        tables.open_domain("", domain)
    intake.admit_seed_domains(tables)


def _raise_counts(tables: Tables, counts: list[tuple[bytes, bytes]]) -> None:
    tables.subdomains.expect(key for key, _ in counts)
    for key, count in counts:
        tables.subdomains.put(key, max(count, tables.subdomains.get(key) or b""))


def _add_further_seeds(tables: Tables, seeds: list[tuple[bytes, bytes]]) -> None:
    for key, value in seeds:
        tables.further_seeds.put(key, value)


def _parts(items: Iterable[Item]) -> Iterator[list[Item]]:
    rest = iter(items)
    while part := list(islice(rest, SITES_PER_PART)):
        yield part


class Member(Struct):
    """This machine in a shared crawl, and what it has last heard."""

    address: Address
    crawl: str | None
    identity: Identity
    overview: Overview
    ahead: int  # seconds by which the database's clock is ahead of the crawl's
    untold_paces: list[SitePace] = []  # here, so that they outlive a lost lease

    @property
    def due_at(self) -> float | None:
        """By the crawl's time."""
        return self.overview.due_at and self.overview.due_at - self.ahead

    def database(self) -> Database:
        return Database(self.address, self.crawl)
