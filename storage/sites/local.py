"""The site queue in the crawl directory's own LMDB environment."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from storage.environment import Environment, Transaction
from storage.keys import number
from storage.packing import unpack
from storage.records import Counters, Found
from storage.sites import intake
from storage.sites.records import KINDS, STATES, NewSeed, Reach, Seed, Site, State, Turns
from storage.sites.tables import HELD, PARKED, READY, TABLES, TIMED, Meta, Tables, parked_prefix, ranked, ready_prefix

Item = TypeVar("Item")
Result = TypeVar("Result")
CHANGES_PER_TRANSACTION = 20_000
PROMOTIONS_PER_CLAIM = 2000


class LocalSiteQueue:
    """A `SiteQueue`, and what the commands need besides."""

    def __init__(self, path: Path, *, writable: bool, lock: bool = True) -> None:
        self.environment = Environment(path, TABLES, writable=writable, lock=lock)
        self._turns = Turns()

    def claim(self, most: int, now: float) -> list[Site]:
        def apply(tables: Tables) -> list[Site]:
            for slot, name in list(islice(tables.slots(TIMED), PROMOTIONS_PER_CLAIM)):
                if slot[1:9] <= number(int(now * 1000)):
                    tables.make_ready(tables[name.decode()])
            heads = {kind: head[0] for kind in KINDS if (head := tables.first(ready_prefix(kind), 1))}
            claimed: list[Site] = []
            while heads and len(claimed) < most:
                kind = self._turns.choose({kind: site.priority for kind, site in heads.items()})
                claimed.append(heads.pop(kind))
                tables.hold(claimed[-1])
                if head := tables.first(ready_prefix(kind), 1):
                    heads[kind] = head[0]
            return claimed

        due = self.next_due() if most > 0 else None
        return self._write(apply) if due is not None and due <= now else []

    def begin(self, names: list[str], now: float) -> list[tuple[Site, list[Seed]]]:
        def begin_one(tables: Tables, name: str) -> tuple[Site, list[Seed]]:
            site = tables[name]
            history = site.history
            if history.revisit_at is not None and history.revisit_at <= now:
                site.visit, history.last_visit = site.visit + 1, now
            history.state, history.revisit_at, site.woken = "visiting", None, False
            tables.hold(site)
            return site, tables.seeds(name)

        return self._write_each(names, begin_one)

    def renew(self, now: float) -> None:
        """The directory's lock is the lease here: `recover` frees what a dead holder left."""

    def release(self, sites: list[Site], counters: Counters) -> None:
        def apply(tables: Tables) -> None:
            for held in sites:
                site = tables[held.name]
                site.history = held.history
                if site.woken:
                    site.woken = False
                    intake.wake(site)
                tables.schedule(site)
            tables.meta.counters.add(counters)

        if sites:
            self._write(apply)

    def park(self, names_and_places: list[tuple[str, str]]) -> None:
        def park_one(tables: Tables, name_and_place: tuple[str, str]) -> None:
            site = tables[name_and_place[0]]
            tables.save(site, ranked(parked_prefix(name_and_place[1]), site))

        self._write_each(names_and_places, park_one)

    def recall(self, wanted_by_place: dict[str, int]) -> dict[str, list[Site]]:
        def recall_one(tables: Tables, place: str) -> tuple[str, list[Site]]:
            sites = tables.first(parked_prefix(place), wanted_by_place[place])
            for site in sites:
                tables.hold(site)
            return place, sites

        return dict(self._write_each(wanted_by_place, recall_one))

    def parked_places(self) -> list[str]:
        def gather(tables: Tables) -> list[str]:
            places, start = [], PARKED
            while row := next(tables.slots(PARKED, start), None):
                place = row[0][1 : row[0].index(0)]
                places.append(place.decode())
                start = PARKED + place + b"\1"
            return places

        return self._read(gather)

    def credit(self, found: list[Found], drained: list[int]) -> list[Site]:
        def apply(tables: Tables) -> list[Site]:
            tables.meta.drained = drained
            changed = [intake.credit(tables, links) for links in found]
            return [site for site in changed if site and site.slot.startswith(HELD)]

        return self._write(apply)

    def drained(self) -> list[int]:
        return self._meta().drained

    def next_due(self) -> float | None:
        def find(tables: Tables) -> float | None:
            if any(tables.slots(READY)):
                return 0
            return next((int.from_bytes(slot[1:9]) / 1000 for slot, _ in tables.slots(TIMED)), None)

        return self._read(find)

    def counts(self) -> dict[State, int]:
        return dict.fromkeys(STATES, 0) | self._meta().counts

    def counters(self) -> Counters:
        return self._meta().counters

    def get(self, name: str) -> Site | None:
        return self._read(lambda tables: tables.get(name))

    def __iter__(self) -> Iterator[Site]:
        return (unpack(Site, value) for _, value in self.environment.scan(self.environment.tables["sites"]))

    def add_seeds(self, seeds: Iterable[NewSeed], *, retry_failed: bool = False) -> None:
        self._write_in_parts(iter(seeds), lambda tables, seed: intake.add_seed(tables, seed, retry_failed=retry_failed))

    def recover(self) -> None:
        """Frees the sites that a crawl held when it died."""

        def apply(tables: Tables) -> None:
            for site in tables.first(HELD):
                # A power cut may have undone the commit that began its turn, so each counts as interrupted.
                site.history.interrupted = True
                tables.make_ready(site)

        self._write(apply)

    def set_reach(self, reach: Reach) -> None:
        def rescope(tables: Tables, site: Site) -> bool:
            was_in_scope, site.in_scope = site.in_scope, tables.is_in_reach(site, reach)
            return site.in_scope != was_in_scope

        if self._meta().reach != reach:
            self._revise_all(rescope)
            self._write(lambda tables: setattr(tables.meta, "reach", reach))

    def set_budget(self, budget: int) -> None:
        def wake_unfinished(_: Tables, site: Site) -> bool:
            if site.history.unfinished and site.history.requests < budget:
                intake.wake(site)
                return True
            return False

        if budget > self._meta().budget > 0:
            self._revise_all(wake_unfinished)
        self._write(lambda tables: setattr(tables.meta, "budget", budget))

    def make_all_due(self) -> None:
        def make_due(_: Tables, site: Site) -> bool:
            if site.history.last_visit is None:
                return False
            site.history.revisit_at = 0
            intake.wake(site)
            return True

        self._revise_all(make_due)

    def _revise_all(self, revise: Callable[[Tables, Site], bool]) -> None:
        def revise_one(tables: Tables, name: bytes) -> None:
            site = tables[name.decode()]
            if revise(tables, site):
                tables.update(site)

        names = (name for name, _ in self.environment.scan(self.environment.tables["sites"]))
        self._write_in_parts(names, revise_one)

    def _meta(self) -> Meta:
        return self._read(lambda tables: tables.meta)

    def _read(self, look: Callable[[Tables], Result]) -> Result:
        with self.environment.read() as transaction:
            return look(Tables(transaction, self.environment.tables))

    def _write(self, change: Callable[[Tables], Result]) -> Result:
        def apply(transaction: Transaction) -> Result:
            tables = Tables(transaction, self.environment.tables)
            result = change(tables)
            tables.save_meta()
            return result

        return self.environment.write(apply)

    def _write_each(self, items: Iterable[Item], change: Callable[[Tables, Item], Result]) -> list[Result]:
        return self._write(lambda tables: [change(tables, item) for item in items]) if items else []

    def _write_in_parts(self, items: Iterator[Item], change: Callable[[Tables, Item], object]) -> None:
        while part := list(islice(items, CHANGES_PER_TRANSACTION)):
            self._write_each(part, change)
