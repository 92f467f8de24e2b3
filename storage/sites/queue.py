"""The site queue, over the tables of any store. Each call of the scheduler's is one transaction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from math import inf
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from storage.blocklists import Blocklists
from storage.counters import Counters
from storage.errors import StorageError
from storage.frontier.records import FoundLinks
from storage.sites import blocks, bulk, intake, own_settings, queue_settings, watches
from storage.sites.records import KINDS, Block, Kind, NewSeed, RoundRobin, Seed, Site, State, Watch
from storage.sites.tables import READY, Tables, block_key, of_kind, parked_prefix

Result = TypeVar("Result")
MOVES_PER_CLAIM = 2000  # of sites that have come due, or have left the scope
SEEDS_IN_A_CHECK = 1000  # for --scope prefix. Not all, since every watched URL is one.


class Turn(NamedTuple):
    site: Site
    seeds: list[Seed]
    watches: list[Watch]  # that are due


class SiteQueue(ABC):
    def __init__(self, machine: int = 0) -> None:
        self.machine, self._round_robin = machine, RoundRobin()
        self.ahead = 0  # seconds by which the store's clock is ahead of the caller's
        self.checks_until = inf  # by the store's clock; watches that come due later are left
        self.blocklists: Blocklists | None = None

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def sync(self) -> None:
        """Makes the last change safe from a power cut."""

    @abstractmethod
    def __iter__(self) -> Iterator[Site]:
        """By name."""

    @abstractmethod
    def names(self) -> Iterator[str]: ...

    @abstractmethod
    def blocks(self) -> Iterable[Block]: ...

    @abstractmethod
    def counts(self) -> dict[State, int]: ...

    @abstractmethod
    def counters(self) -> Counters:
        """Of the sites and links that never reached a worker of this machine."""

    @abstractmethod
    def _read(self, look: Callable[[Tables], Result]) -> Result: ...

    @abstractmethod
    def _write(self, change: Callable[[Tables], Result], *, alone: bool = False) -> Result:
        """Only a change that is made `alone` may add sites, or change the settings and blocks. It may be run again."""

    def claim(self, most: int, now: float, above: Mapping[Kind, int]) -> list[Site]:
        """The best due sites, held until released or parked. Of a kind in `above`, only those of higher priority."""

        def apply(tables: Tables) -> list[Site]:
            queue_settings.review_some(tables, queue_settings.REVIEWED_PER_STEP)
            watches.mark_due(tables, min(now, self.checks_until), MOVES_PER_CLAIM)
            for site in tables.due(now, MOVES_PER_CLAIM):
                if site.history.revisit_at and site.history.revisit_at <= now:
                    site.history.revisit_at = 0  # settled here, as the machine that begins it may be a moment behind
                tables.make_ready(site)
            lines = tables.lines({of_kind(READY, kind): 1 if kind in above else most for kind in KINDS}, most)
            return self._hold_best(tables, lines, READY, most, above) or []

        return self._write(apply) if most > 0 else []

    def begin(self, names: list[str], now: float) -> list[Turn]:
        """A turn for a check leaves the site's state as it is, unless its visit is due too."""

        def apply(tables: Tables) -> list[Turn]:
            sites = list(filter(tables.is_held_by_us, tables.each(names)))
            for site in sites:
                queue_settings.review(tables, site)  # a new visit may have been asked for while it was held
                is_taken_over = site.machine not in (0, tables.machine)
                if is_taken_over or not site.is_only_for_check(now):
                    _begin_visit(tables, site, now, is_taken_over=is_taken_over)
                site.woken, site.machine, site.totals = False, tables.machine, None if is_taken_over else site.totals
            checks = [it for it in sites if it.is_check_due]
            due = watches.hand_out(tables, checks, min(now, self.checks_until), now)
            watched = {site.name: it for site, it in zip(checks, due, strict=True)}
            for site in sites:
                tables.hold(site)
            visits = [it for it in sites if it.history.state == "visiting"]
            others = [it for it in sites if it.history.state != "visiting"]
            seeds = tables.seeds(visits) + tables.seeds(others, SEEDS_IN_A_CHECK)
            return [Turn(site, it, watched.get(site.name, [])) for site, it in zip(visits + others, seeds, strict=True)]

        return self._write(apply) if names else []

    def release(self, sites: list[Site], counters: Counters) -> None:
        """Takes held sites back, each with its new history and any block that was found on its addresses."""
        if sites:
            self._write(partial(take_back, sites=sites, counters=counters))

    def park(self, names_and_caps: list[tuple[str, str]]) -> None:
        def apply(tables: Tables) -> None:
            for site in filter(tables.is_held_by_us, tables.each(list(caps))):
                tables.line_up(site, parked_prefix(caps[site.name]))

        if caps := dict(names_and_caps):
            self._write(apply)

    def unpark(self, wanted_by_cap: dict[str, int]) -> dict[str, list[Site] | None]:
        """The best parked sites under each cap, held again. None for a cap under which none was parked."""
        wanted = {parked_prefix(cap): most for cap, most in wanted_by_cap.items()}

        def apply(tables: Tables) -> list[list[Site] | None]:
            looked_at = {of_kind(prefix, kind): most for prefix, most in wanted.items() for kind in KINDS}
            lines = tables.lines(looked_at, max(wanted.values()))
            return [self._hold_best(tables, lines, prefix, most, {}) for prefix, most in wanted.items()]

        return dict(zip(wanted_by_cap, self._write(apply), strict=True)) if wanted else {}

    def credit(self, found: list[FoundLinks], drained: list[int]) -> list[Site]:
        """Adds or credits sites, and notes how far each outbox is drained. Returns the held sites that changed."""
        return self._write(partial(intake.credit_all, found=found, drained=drained), alone=True)

    def blocks_version(self) -> int:
        return self._read(lambda tables: tables.meta.blocks_version)

    def get(self, name: str) -> Site | None:
        return self._read(lambda tables: tables.get(name))

    def seeds(self, site: Site) -> list[Seed]:
        return self._read(lambda tables: tables.seeds([site])[0])

    def block(self, new_blocks: list[Block], *, is_limited: bool = False) -> list[bool]:
        """Says which were new. Each site is held to them when it is claimed, or before by `reconsider`."""

        def apply(tables: Tables) -> list[bool]:
            tables.blocks.expect(block_key(block.key) for block in new_blocks)
            were_new = [blocks.add(tables, block) for block in new_blocks]
            if is_limited and tables.meta.blocks > blocks.MAX_BLOCKS and sum(were_new) > blocks.ALWAYS_TAKEN:
                raise StorageError(
                    f"Nothing was blocked, since past {blocks.MAX_BLOCKS:,} blocks a command may add only "
                    f"{blocks.ALWAYS_TAKEN}; give a long list to `sitewalk crawl --blocklist FILE`."
                )
            return were_new

        return self._write(apply, alone=True)

    def unblock(self, old_blocks: list[Block]) -> list[bool]:
        """Says which were there."""
        were_there = self._write(lambda tables: [blocks.lift(tables, block) for block in old_blocks], alone=True)
        self._write(blocks.reconsider_held)
        for block in old_blocks:  # even if it was not there, to finish what a killed `unblock` began
            while names := self._read(partial(blocks.held_back_by, key=block.key, most=MOVES_PER_CLAIM)):
                self.reconsider(names)
        return were_there

    def obey(self, blocklists: Blocklists) -> None:
        """From now on no listed site is claimed. The state of the others follows as the sites are reviewed."""
        self.blocklists = blocklists
        self._write(partial(blocks.note_blocklists, version=blocklists.version), alone=True)

    def reconsider(self, names: list[str]) -> None:
        self._change_each(names, blocks.reconsider)

    def visit_anew(self, names: list[str]) -> None:
        self._change_each(names, blocks.visit_anew)

    def adopt(self, settings: queue_settings.QueueSettings) -> None:
        self._write(lambda tables: queue_settings.adopt(tables, settings), alone=True)

    def add_seeds(
        self,
        seeds: Iterable[NewSeed],
        seeding: intake.Seeding,
        before_part: Callable[[int, int], None] = lambda *_: None,
    ) -> bulk.Added:
        """`before_part` is told how many seeds are in, and about how many bytes come next. It may raise."""
        added, rest = bulk.Added(), iter(seeds)
        while batch := bulk.next_batch(rest, seeding):
            first_order = self._write(partial(Tables.next_order, count=len(batch)), alone=True)
            while part := batch[: bulk.SEEDS_PER_PART]:
                del batch[: len(part)]
                before_part(added.seeds, bulk.size_of(part))
                add_part = partial(bulk.add_part, part=part, first_order=first_order, seeding=seeding)
                added.add(self._write(add_part, alone=True))
        return added

    def watch(self, seeds: list[NewSeed], change: watches.Change) -> int:
        """For sites that are known. Returns how many URLs it has changed."""
        urls = [(it.site, it.seed) for it in seeds]
        return self._write(lambda tables: watches.change(tables, urls, change), alone=True)

    def watch_on(self, site: str, url: str) -> Watch | None:
        return self._read(lambda tables: watches.get(tables, site, url))

    def watches_of(self, site: str) -> list[Watch]:
        return self._read(lambda tables: watches.of_site(tables, site))

    def has_watches(self) -> bool:
        return self._read(lambda tables: tables.meta.has_watches)

    def _hold_best(
        self, tables: Tables, lines: dict[bytes, Iterator[Site]], prefix: bytes, most: int, above: Mapping[Kind, int]
    ) -> list[Site] | None:
        """None if there was none to look at."""

        def head_of(kind: Kind) -> dict[Kind, Site]:
            site = next(lines[of_kind(prefix, kind)], None)
            return {kind: site} if site and (kind not in above or site.priority > above[kind]) else {}

        held: list[Site] = []
        if not (heads := {kind: site for each in KINDS for kind, site in head_of(each).items()}):
            return None
        for _ in range(most + MOVES_PER_CLAIM):
            if not heads or len(held) == most:
                break
            kind = self._round_robin.choose({kind: site.priority for kind, site in heads.items()})
            self._round_robin.took(kind, heads)
            queue_settings.review(tables, site := heads.pop(kind))
            site.blocked_by = tables.block_on(site)
            if site.in_scope and not site.blocked_by:
                tables.hold(site)
                held.append(site)
            else:
                tables.schedule(site)
            heads |= head_of(kind) if len(held) < most else {}
        return held

    def _change_each(self, names: list[str], change: Callable[[Tables, Site], object]) -> None:
        def apply(tables: Tables, part: list[str]) -> None:
            for site in tables.each(part):
                change(tables, site)

        for start in range(0, len(names), MOVES_PER_CLAIM):
            self._write(partial(apply, part=names[start : start + MOVES_PER_CLAIM]))


def _begin_visit(tables: Tables, site: Site, now: float, *, is_taken_over: bool) -> None:
    """Or goes on with it."""
    history, interval = site.history, own_settings.revisit_of(tables, site) * 2.0**site.history.doublings
    # One that has ended and was taken up again must not keep the next out, though its new seeds keep failing.
    is_outlived = history.revisit_at is None and interval and 0 < history.ended_at <= now - interval
    if is_taken_over or is_outlived or (history.revisit_at is not None and history.revisit_at <= now):
        site.visit, history.last_visit, history.ended_at = _next_visit(tables, site, now), int(now), 0
    elif history.revisit_at and not history.failures:
        history.ended_at = min(queue_settings.end_of_visit(history), history.revisit_at - interval)
    history.state, history.revisit_at = "visiting", None


def _next_visit(tables: Tables, site: Site, now: float) -> int:
    """A machine skips a visit whose number it has finished, perhaps before it joined or the database was restored."""
    return max(site.visit + 1, int(now) if tables.machine else 0)


def take_back(tables: Tables, sites: list[Site], counters: Counters) -> None:
    """Doing it again, when it is not known whether a commit came through, changes nothing."""
    given = {site.name: site for site in sites}
    ours = list(filter(tables.is_held_by_us, tables.each(list(given))))
    watches.plan_next(tables, [(site, given[site.name].checked) for site in ours if site.watching])
    for site in ours:
        held = given[site.name]
        site.history, site.blocked_by = replace(held.history), held.blocked_by
        site.machine, site.totals = held.machine, held.totals
        watches.set_timer(tables, site)
        if site.woken:
            intake.wake(site)
            site.woken = False
        # Alone, the user may have raised it meanwhile. A machine of a shared crawl may always have had a smaller one.
        if site.linked_from > held.linked_from or not tables.machine:
            intake.go_on_if_budget_grew(tables, site)
        if site.recrawl < tables.meta.recrawl:
            queue_settings.review(tables, site)
        tables.schedule(site)
    if ours:
        tables.meta.counters.add(counters)


def interrupt(tables: Tables, held: list[Site], now: float) -> bool:
    """Frees the sites of a holder that has failed. False if there were none."""
    for site in held:
        # A power cut may have undone the commit that began its turn, so each counts as interrupted.
        site.history.interrupted_at, site.history.crashes = now, 0
        tables.make_ready(site)
    return bool(held)
