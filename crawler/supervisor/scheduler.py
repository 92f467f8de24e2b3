"""Moves sites from the site queue, through DNS and the lobby, to the workers and back."""

import logging
from dataclasses import replace
from functools import partial

from crawler.cluster.executor import Executor, ignore
from crawler.page.response import ErrorKind, Failure
from crawler.process import clock
from crawler.rules.address_guard import Pin
from crawler.rules.block_index import Blocks
from crawler.settings.model import Settings
from crawler.supervisor import revisit
from crawler.supervisor.ready_sites import ReadySite, ReadySites
from crawler.supervisor.resolver import Resolver
from crawler.supervisor.summary import Summary
from crawler.visit.gate import NEVER
from crawler.visit.turn import Assignment, TurnReport
from storage.counters import Counters
from storage.db.keys import SHARDS
from storage.live import Live
from storage.shards.store import PageStore
from storage.sites.interface import BlockList, SiteQueue
from storage.sites.records import Block, History, Seed, Site, SitePace

FOUND_PER_SHARD = 250  # in one step, so that a flood of links does not hold the supervisor
DUE_SOON_SECONDS = 60
MAX_PAUSE_AFTER_CRASH_SECONDS = 60

log = logging.getLogger(__name__)


class Scheduler:
    _pause_after_empty_claim = 0.0

    def __init__(
        self,
        settings: Settings,
        queue: SiteQueue,
        pages: PageStore,
        resolver: Resolver,
        summary: Summary,
        now: float,
        executor: Executor | None = None,
    ) -> None:
        self.ready_sites, self.summary, self.drained = ReadySites(settings), summary, [0] * SHARDS
        self._settings, self._queue, self._pages, self._resolver = settings, queue, pages, resolver
        self._executor = executor or Executor()
        self._source_of_blocks: BlockList = queue
        self._opens_at, self._credited_at, self._claim_at = NEVER, now, now
        self._visiting: dict[str, ReadySite] = {}
        self._to_release: list[Site] = []
        self._counters = Counters()
        self._blocks, self._blocks_version = Blocks(), 0
        self._outdated: set[str] = set()  # visits that began under other blocks
        self._executor.send("credit", partial(self._open, pages.positions(), now), self._note_opening, now)

    def close(self) -> None:
        """This and the next five are for a shared crawl."""

    @property
    def permit_until(self) -> float:
        return NEVER

    def trouble(self, now: float) -> str | None:
        """Why no request may be sent."""
        return None

    def hear(self, now: float) -> None:
        pass

    def tell(self, live: Live) -> None:
        pass

    def pace_changed(self, pace: SitePace) -> None:
        pass

    @property
    def blocks_obeyed(self) -> int:
        """Their version, once every visit obeys it."""
        return 0 if self._outdated else self._blocks_version

    @property
    def is_contended(self) -> bool:
        return bool(self.ready_sites.stages["ready"] or self.ready_sites.stages["capped"])

    def is_finished(self, now: float) -> bool:
        if self._visiting or self._to_release or not self.ready_sites.is_empty or self.take_in_found(now):
            return False
        due = self._next_due(now)
        return due is None or due > now + max(DUE_SOON_SECONDS, self._settings.delay + 1)

    def take_in_found(self, now: float) -> bool:
        """False if every outbox was empty."""
        if self._executor.is_pending("credit"):
            return True
        outboxes = [
            shard.outbox(after, FOUND_PER_SHARD)
            for shard, after in zip(self._pages.all_shards(), self.drained, strict=True)
        ]
        if not any(outboxes):
            return False
        drained = [rows[-1][0] if rows else after for rows, after in zip(outboxes, self.drained, strict=True)]
        credit = partial(self._queue.credit, [found for rows in outboxes for _, found in rows], drained)
        self._executor.send("credit", credit, partial(self._note_credit, drained), now)
        return True

    def renew(self, now: float) -> None:
        if not self._executor.is_pending("renew"):
            self._executor.send("renew", partial(self._queue.renew, now), self._note_changes, now)
        self._to_release += self.ready_sites.remove_stale(now)

    def read_blocks(self) -> set[str]:
        """Returns the visits that must end, since a change concerns them."""
        if (version := self._source_of_blocks.blocks_version()) == self._blocks_version:
            return set()
        before = {name: self._blocks_concerning(ready) for name, ready in self._visiting.items()}
        self._blocks, self._blocks_version = Blocks(self._source_of_blocks.blocks()), version
        removed = self.ready_sites.remove_resolved(lambda ready: self._under_blocks(ready.site, ready.pins).blocked_by)
        self._to_release += [self._under_blocks(ready.site, ready.pins) for ready in removed]
        self._outdated |= {name for name, old in before.items() if old != self._blocks_concerning(self._visiting[name])}
        return self._outdated

    def look_ahead(self, now: float, *, is_offline: bool, is_paused: bool = False) -> None:
        room = 0 if is_paused else min(self.ready_sites.room, self._resolver.allowance(now, is_offline))
        if room > 0 and not self._executor.is_pending("take"):
            self._park(now)
            if wanted := self.ready_sites.caps_to_refill(room // 2 + room % 2):
                self._executor.send(
                    "take", partial(self._queue.unpark, wanted), partial(self._note_unparked, room), now
                )
            else:
                self._claim(room, now)
        for resolution in self._resolver.collect(now):
            if (site := self._under_blocks(resolution.site, resolution.pins)).blocked_by:
                self.ready_sites.remove(site.name)
                self._to_release.append(site)
            elif resolution.is_held_up:
                site = self.ready_sites.remove(resolution.site.name).site
                self._release(site, revisit.after_outage(site.history, now))
            elif failure := resolution.failure:
                self._turn_away(self.ready_sites.remove(resolution.site.name).site, failure, now)
            else:
                self.ready_sites.resolved(resolution.site.name, resolution.pins, now)
        if not self._executor.is_pending("take"):  # whose answer might say that the place is empty
            self._park(now)

    def assign(self, free_slots: int, now: float) -> list[Assignment]:
        ready_list, assignments = self._admit(free_slots, now), []
        for ready, (site, seeds) in zip(
            ready_list, self._queue.begin([it.site.name for it in ready_list], now), strict=True
        ):
            ready.site = site
            assignments.append(self._assignment(ready, seeds, []))
        return assignments

    def turn_ended(self, report: TurnReport, now: float) -> None:
        site = self._depart(report.site, now)
        self.summary.any_answered |= report.stats.answered > 0
        if report.blocked_by:  # which is no failure of the site's
            site, report = replace(site, blocked_by=report.blocked_by), replace(report, ending="paused")
        self._release(site, revisit.after_turn(site.history, report, self._settings.revisit, now))

    def worker_lost(self, name: str, now: float, *, is_crash: bool) -> None:
        site, state = self._depart(name, now), self._pages.state(name)
        if is_crash:
            self._release(site, revisit.after_lost_worker(site, state.stats.progress if state else 0, now))
        else:
            self._release(site, revisit.after_interruption(site.history, now))

    def save(self, now: float) -> None:
        if self._to_release:
            self._executor.send("release", partial(self._queue.release, self._to_release, self._counters), ignore, now)
            self._to_release, self._counters = [], Counters()

    def wind_up(self, deadline: float) -> None:
        """Once the workers are gone. Found sites that it has no time for stay in the outboxes for the next run."""
        self._give_all_back(clock.now())
        while (now := clock.now()) < deadline and self.take_in_found(now):
            pass

    def _give_all_back(self, now: float) -> None:
        self._park(now)
        self._to_release += self.ready_sites.remove_all()
        self.save(now)

    def _open(self, positions: list[int], now: float) -> tuple[bool, list[str], list[int]]:
        was_cut_short = self._queue.recover(now)
        # A power cut may have undone a shard's last commit, whose sequence numbers will be given again.
        self._queue.credit([], drained := list(map(min, self._queue.drained(), positions)))
        return was_cut_short, list(self._queue.parked_caps()), drained

    def _note_opening(self, opening: tuple[bool, list[str], list[int]], now: float) -> None:
        was_cut_short, parked_caps, self.drained = opening
        self.ready_sites.parked(parked_caps)
        # The places that a dead crawl held are not known, so all of them rest.
        self._opens_at = now + min(self._settings.delay, MAX_PAUSE_AFTER_CRASH_SECONDS) * was_cut_short

    def _next_due(self, now: float) -> float | None:
        return self._queue.next_due()

    def _note_credit(self, drained: list[int], changed: list[Site], now: float) -> None:
        self.drained, self._credited_at = drained, now
        self._note_changes(changed, now)

    def _note_changes(self, changed: list[Site], now: float) -> None:
        for site in changed:
            self.ready_sites.update(site)

    def _note_unparked(self, room: int, unparked: dict[str, list[Site] | None], now: float) -> None:
        for cap, sites in unparked.items():
            if sites is None:
                self.ready_sites.emptied(cap)
            else:
                room -= len(sites)
                self._receive(sites, now, cap)
        self._claim(room, now)

    def _claim(self, most: int, now: float) -> None:
        if now >= self._claim_at:
            self._executor.send(
                "take", partial(self._queue.claim, most, now, self.ready_sites.floors()), self._note_claim, now
            )

    def _note_claim(self, sites: list[Site], now: float) -> None:
        self._claim_at = now + self._pause_after_empty_claim * (not sites)
        self._receive(sites, now)

    def _park(self, now: float) -> None:
        if overflow := self.ready_sites.take_overflow():
            self._executor.send("park", partial(self._queue.park, overflow), ignore, now)

    def _admit(self, free_slots: int, now: float) -> list[ReadySite]:
        return self.ready_sites.admit(free_slots if now >= self._opens_at else 0, now)

    def _assignment(self, ready: ReadySite, seeds: list[Seed], paces: list[SitePace]) -> Assignment:
        self._visiting[ready.site.name] = ready
        return Assignment(ready.site, seeds, ready.pins, self._blocks_concerning(ready), paces)

    def _receive(self, sites: list[Site], now: float, unparked_by: str | None = None) -> None:
        for site in sites:
            if self.ready_sites.arrive(site, unparked_by):
                self._resolver.start(site, now)

    def _turn_away(self, site: Site, failure: Failure, now: float) -> None:
        if failure.kind == ErrorKind.DNS:
            history = revisit.after_dns_failure(site.history, failure.words, now)
        else:
            history = revisit.failed(site.history, failure.words, now)
        if history.state == "failed":
            self._counters.count_error(str(failure.kind))
        self._release(site, history)

    def _depart(self, name: str, now: float) -> Site:
        ready = self._visiting.pop(name)
        self.ready_sites.departed(ready, now)
        self._outdated.discard(name)
        return self._under_blocks(ready.site, ready.pins)

    def _under_blocks(self, site: Site, pins: list[Pin]) -> Site:
        """One blocked address is enough, since the others are likely the same machine."""
        own = (address for pin in pins if pin.host != site.history.extra_hosts.other_host for address in pin.addresses)
        block = self._blocks.on_site(site.name) or self._blocks.on_addresses(own, site.name)
        return replace(site, blocked_by=block.key) if block else site

    def _blocks_concerning(self, ready: ReadySite) -> list[Block]:
        sites = [site for site in (ready.site.name, ready.site.history.extra_hosts.other_site) if site]
        return self._blocks.concerning(sites, [address for pin in ready.pins for address in pin.addresses])

    def _release(self, site: Site, history: History) -> None:
        self._to_release.append(replace(site, history=history))
        self.summary.note(site.name, history)
        if history.state == "failed":
            log.info("%s failed: %s", site.name, history.last_error)
