"""The site queue in the crawl directory's own LMDB environment."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import TypeVar

from storage.environment import Environment, Transaction
from storage.errors import StorageError
from storage.keys import number
from storage.packing import unpack
from storage.records import Counters, Found
from storage.sites import blocks, bulk, intake, rows, terms
from storage.sites.records import KINDS, STATES, Block, Kind, NewSeed, Seed, Site, State, Turns
from storage.sites.tables import BLOCK, HELD, PARKED, READY, TABLES, TIMED, Meta, Tables, of_kind, parked_prefix

Item = TypeVar("Item")
Result = TypeVar("Result")
MOVES_PER_CLAIM = 2000  # of sites that have come due, or have left the scope


class LocalSiteQueue:
    """A `SiteQueue`, and what the commands need besides."""

    def __init__(self, path: Path, *, writable: bool, lock: bool = True) -> None:
        self.environment = Environment(path, TABLES, writable=writable, lock=lock)
        self._turns = Turns()

    def close(self) -> None:
        self.environment.close()

    def claim(self, most: int, now: float, above: Mapping[Kind, int]) -> list[Site]:
        def apply(tables: Tables) -> list[Site]:
            terms.review_some(tables, terms.REVIEWED_PER_STEP)
            due = takewhile(lambda row: row[0][1:9] <= number(int(now * 1000)), tables.slots(TIMED))
            for _, name in list(islice(due, MOVES_PER_CLAIM)):
                tables.make_ready(tables[name.decode()])
            return self._hold_best(tables, READY, most, above)

        return self._write(apply) if most > 0 else []

    def begin(self, names: list[str], now: float) -> list[tuple[Site, list[Seed]]]:
        def begin_one(tables: Tables, name: str) -> tuple[Site, list[Seed]]:
            terms.review(tables, site := tables[name])  # a new visit may have been asked for while it was held
            history = site.history
            if history.revisit_at is not None and history.revisit_at <= now:
                site.visit, history.last_visit = site.visit + 1, int(now)
            history.state, history.revisit_at, site.woken = "visiting", None, False
            tables.hold(site)
            return site, tables.seeds(site)

        return self._write_each(names, begin_one)

    def renew(self, now: float) -> list[Site]:
        """The directory's lock is the lease here: `recover` frees what a dead holder left."""

        def apply(tables: Tables) -> list[Site]:
            names, tables.meta.reranked = tables.meta.reranked, []
            return [tables[name] for name in names]

        return self._write(apply)

    def release(self, sites: list[Site], counters: Counters) -> None:
        def apply(tables: Tables) -> None:
            for held in sites:
                site = tables[held.name]
                site.history, site.blocked_by = held.history, held.blocked_by
                if site.woken:
                    site.woken = False
                    intake.wake(site)
                tables.schedule(site)
            tables.meta.counters.add(counters)

        if sites:
            self._write(apply)

    def park(self, names_and_places: list[tuple[str, str]]) -> None:
        self._write_each(names_and_places, lambda tables, it: tables.line_up(tables[it[0]], parked_prefix(it[1])))

    def recall(self, wanted_by_place: dict[str, int]) -> dict[str, list[Site] | None]:
        def recall_one(tables: Tables, place: str) -> tuple[str, list[Site] | None]:
            prefix = parked_prefix(place)
            return place, self._hold_best(tables, prefix, wanted_by_place[place], {}) if any(
                tables.slots(prefix)
            ) else None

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

    def blocks_version(self) -> int:
        return self._meta().blocks_version

    def blocks(self) -> Iterator[Block]:
        return (unpack(Block, value) for _, value in self.environment.scan(self.environment.tables["meta"], BLOCK))

    def drained(self) -> list[int]:
        return self._meta().drained

    def next_due(self) -> float | None:
        def find(tables: Tables) -> float | None:
            if any(tables.slots(READY)) or tables.meta.review_from is not None:
                return 0
            return next((int.from_bytes(slot[1:9]) / 1000 for slot, _ in tables.slots(TIMED)), None)

        return self._read(find)

    def recover(self, now: float) -> bool:
        def apply(tables: Tables) -> bool:
            held = tables.first(HELD)
            for site in held:
                # A power cut may have undone the commit that began its turn, so each counts as interrupted.
                site.history.interrupted_at, site.history.crashes = now, 0
                tables.make_ready(site)
            return bool(held)

        return self._write(apply)

    def counts(self) -> dict[State, int]:
        return dict.fromkeys(STATES, 0) | self._meta().counts

    def counters(self) -> Counters:
        return self._meta().counters

    def get(self, name: str) -> Site | None:
        return self._read(lambda tables: tables.get(name))

    def __iter__(self) -> Iterator[Site]:
        stored = self.environment.scan(self.environment.tables["sites"])
        return (rows.site_from(name.decode(), value) for name, value in stored)

    def seeds(self, site: Site) -> list[Seed]:
        return self._read(lambda tables: tables.seeds(site))

    def names(self) -> Iterator[str]:
        return (name.decode() for name, _ in self.environment.scan(self.environment.tables["sites"]))

    def block(self, new_blocks: list[Block]) -> list[bool]:
        """Says which were new. Each site is held to them when it is claimed, or before by `reconsider`."""

        def apply(tables: Tables) -> list[bool]:
            were_new = [blocks.add(tables, block) for block in new_blocks]
            if tables.meta.blocks > blocks.MAX_BLOCKS:
                raise StorageError(
                    f"A crawl holds at most {blocks.MAX_BLOCKS:,} blocks; unblock some, or use wider ones."
                )
            return were_new

        return self._write(apply)

    def unblock(self, old_blocks: list[Block]) -> list[bool]:
        """Says which were there."""

        def lift(tables: Tables, block: Block) -> bool:
            was_there = tables.delete_block(block.key)
            if was_there and block.kind == "prefix" and block.key != block.site + "/":
                blocks.visit_anew(tables, block.site)
            return was_there

        were_there = self._write_each(old_blocks, lift)
        self._write(blocks.reconsider_held)
        for block in old_blocks:  # even if it was not there, to finish what a killed `unblock` began
            while names := self._read(partial(blocks.held_back_by, key=block.key, most=MOVES_PER_CLAIM)):
                self.reconsider(names)
        return were_there

    def reconsider(self, names: list[str]) -> None:
        for start in range(0, len(names), MOVES_PER_CLAIM):
            self._write_each(names[start : start + MOVES_PER_CLAIM], blocks.reconsider)

    def visit_anew(self, names: Iterable[str]) -> None:
        self._write_each(names, blocks.visit_anew)

    def adopt(self, new_terms: terms.Terms) -> None:
        self._write(lambda tables: terms.adopt(tables, new_terms))

    def add_seeds(self, seeds: Iterable[NewSeed], seeding: intake.Seeding) -> bulk.Added:
        added, rest = bulk.Added(), iter(seeds)
        while lot := bulk.next_lot(rest, seeding):
            added.seeds += len(lot)
            first_order = self._write(partial(Tables.next_order, count=len(lot)))
            while part := lot[: bulk.SEEDS_PER_PART]:
                del lot[: len(part)]
                done = self._write(partial(bulk.add_part, part=part, first_order=first_order, seeding=seeding))
                added.new_sites, added.blocked = added.new_sites + done.new_sites, added.blocked + done.blocked
        return added

    def _hold_best(self, tables: Tables, prefix: bytes, most: int, above: Mapping[Kind, int]) -> list[Site]:
        def head_of(kind: Kind) -> dict[Kind, Site]:
            sites = tables.first(of_kind(prefix, kind), 1)
            return {kind: sites[0]} if sites and (kind not in above or sites[0].priority > above[kind]) else {}

        held: list[Site] = []
        heads = {kind: site for each in KINDS for kind, site in head_of(each).items()}
        for _ in range(most + MOVES_PER_CLAIM):
            if not heads or len(held) == most:
                break
            kind = self._turns.choose({kind: site.priority for kind, site in heads.items()})
            self._turns.took(kind, heads)
            terms.review(tables, site := heads.pop(kind))
            site.blocked_by = tables.block_on(site)
            if site.in_scope and not site.blocked_by:
                tables.hold(site)
                held.append(site)
            else:
                tables.schedule(site)
            heads |= head_of(kind)
        return held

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
