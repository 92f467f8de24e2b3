"""Moves sites from the site queue, through DNS and the lobby, to the workers and back."""

import logging
from dataclasses import replace

from crawler.policy import revisit
from crawler.policy.blocks import Blocks
from crawler.policy.exchange import Failure, Trouble
from crawler.policy.guard import Pin
from crawler.policy.lobby import Guest, Lobby
from crawler.policy.turn import Assignment, TurnReport
from crawler.runtime.lookahead import Lookahead
from crawler.runtime.results import Results
from crawler.settings.model import Settings
from storage.pages import PageStore
from storage.records import Counters
from storage.sites.interface import SiteQueue
from storage.sites.records import Block, History, Site

FOUND_PER_SHARD = 250  # in one step, so that a flood of links does not hold the supervisor
DUE_SOON_SECONDS = 60
MAX_PAUSE_AFTER_CRASH_SECONDS = 60

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(
        self, settings: Settings, queue: SiteQueue, pages: PageStore, lookahead: Lookahead, results: Results, now: float
    ) -> None:
        # The places that a dead crawl held are not known, so all of them rest.
        self._opens_at = now + min(settings.delay, MAX_PAUSE_AFTER_CRASH_SECONDS) * queue.recover(now)
        self.lobby = Lobby(settings, queue.parked_places())
        # A power cut may have undone a shard's last commit, whose sequence numbers will be given again.
        self.drained = list(map(min, queue.drained(), pages.positions()))
        queue.credit([], self.drained)
        self.results = results
        self._settings, self._queue, self._pages, self._lookahead = settings, queue, pages, lookahead
        self._visiting: dict[str, Guest] = {}
        self._to_release: list[Site] = []
        self._counters = Counters()
        self._blocks, self._blocks_version = Blocks(), 0
        self._outdated: set[str] = set()  # visits that began under other blocks

    @property
    def blocks_obeyed(self) -> int:
        """Their version, once every visit obeys it."""
        return 0 if self._outdated else self._blocks_version

    @property
    def is_contended(self) -> bool:
        return bool(self.lobby.stages["ready"] or self.lobby.stages["blocked"])

    def is_finished(self, now: float) -> bool:
        if self._visiting or self._to_release or not self.lobby.is_empty or self.take_in_found():
            return False
        due = self._queue.next_due()
        return due is None or due > now + max(DUE_SOON_SECONDS, self._settings.delay + 1)

    def take_in_found(self) -> bool:
        """False if every outbox was empty."""
        outboxes = [
            shard.outbox(after, FOUND_PER_SHARD)
            for shard, after in zip(self._pages.all_shards(), self.drained, strict=True)
        ]
        if not any(outboxes):
            return False
        self.drained = [rows[-1][0] if rows else after for rows, after in zip(outboxes, self.drained, strict=True)]
        for site in self._queue.credit([found for rows in outboxes for _, found in rows], self.drained):
            self.lobby.update(site)
        return True

    def renew(self, now: float) -> None:
        for site in self._queue.renew(now):
            self.lobby.update(site)
        self._to_release += self.lobby.remove_stale(now)

    def read_blocks(self) -> set[str]:
        """Returns the visits that must end, since a change concerns them."""
        if (version := self._queue.blocks_version()) == self._blocks_version:
            return set()
        before = {name: self._blocks_concerning(guest) for name, guest in self._visiting.items()}
        self._blocks, self._blocks_version = Blocks(self._queue.blocks()), version
        removed = self.lobby.remove_resolved(lambda guest: self._under_blocks(guest.site, guest.pins).blocked_by)
        self._to_release += [self._under_blocks(guest.site, guest.pins) for guest in removed]
        self._outdated |= {name for name, old in before.items() if old != self._blocks_concerning(self._visiting[name])}
        return self._outdated

    def look_ahead(self, now: float, *, is_offline: bool, is_paused: bool = False) -> None:
        room = 0 if is_paused else min(self.lobby.room, self._lookahead.allowance(now, is_offline))
        wanted = self.lobby.hungry_places(room // 2 + room % 2)
        for place, sites in self._queue.recall(wanted).items():
            if sites is None:
                self.lobby.emptied(place)
            else:
                room -= len(sites)
                self._receive(sites, now, place)
        self._receive(self._queue.claim(room, now, self.lobby.floors()), now)
        for resolution in self._lookahead.collect(now):
            if (site := self._under_blocks(resolution.site, resolution.pins)).blocked_by:
                self.lobby.remove(site.name)
                self._to_release.append(site)
            elif resolution.is_held_up:
                site = self.lobby.remove(resolution.site.name).site
                self._release(site, revisit.after_outage(site.history, now))
            elif failure := resolution.failure:
                self._turn_away(self.lobby.remove(resolution.site.name).site, failure, now)
            else:
                self.lobby.resolved(resolution.site.name, resolution.pins, now)
        self._queue.park(self.lobby.take_overflow())

    def assign(self, free_slots: int, now: float) -> list[Assignment]:
        guests = self.lobby.admit(free_slots if now >= self._opens_at else 0, now)
        assignments = []
        for guest, (site, seeds) in zip(guests, self._queue.begin([it.site.name for it in guests], now), strict=True):
            guest.site, self._visiting[site.name] = site, guest
            assignments.append(Assignment(site, seeds, guest.pins, self._blocks_concerning(guest)))
        return assignments

    def turn_ended(self, report: TurnReport, now: float) -> None:
        site = self._depart(report.site, now)
        self.results.any_answered |= report.tally.answered > 0
        if report.blocked_by:  # which is no failure of the site's
            site, report = replace(site, blocked_by=report.blocked_by), replace(report, ending="paused")
        self._release(site, revisit.after_turn(site.history, report, self._settings.revisit, now))

    def worker_lost(self, name: str, now: float, *, is_crash: bool) -> None:
        site, state = self._depart(name, now), self._pages.state(name)
        if is_crash:
            self._release(site, revisit.after_lost_worker(site, state.tally.progress if state else 0, now))
        else:
            self._release(site, revisit.after_interruption(site.history, now))

    def save(self) -> None:
        self._queue.release(self._to_release, self._counters)
        self._to_release, self._counters = [], Counters()

    def give_all_back(self) -> None:
        self._to_release += self.lobby.remove_all()
        self.save()

    def _receive(self, sites: list[Site], now: float, recalled_by: str | None = None) -> None:
        for site in sites:
            if self.lobby.arrive(site, recalled_by):
                self._lookahead.start(site, now)

    def _turn_away(self, site: Site, failure: Failure, now: float) -> None:
        if failure.kind == Trouble.DNS:
            history = revisit.after_dns_failure(site.history, failure.words, now)
        else:
            history = revisit.failed(site.history, failure.words, now)
        if history.state == "failed":
            self._counters.count_error(str(failure.kind))
        self._release(site, history)

    def _depart(self, name: str, now: float) -> Site:
        guest = self._visiting.pop(name)
        self.lobby.departed(guest, now)
        self._outdated.discard(name)
        return self._under_blocks(guest.site, guest.pins)

    def _under_blocks(self, site: Site, pins: list[Pin]) -> Site:
        """One blocked address is enough, since the others are likely the same machine."""
        own = (address for pin in pins if pin.host != site.history.needs.other_host for address in pin.addresses)
        block = self._blocks.on_site(site.name) or self._blocks.on_addresses(own, site.name)
        return replace(site, blocked_by=block.key) if block else site

    def _blocks_concerning(self, guest: Guest) -> list[Block]:
        sites = [site for site in (guest.site.name, guest.site.history.needs.other_site) if site]
        return self._blocks.concerning(sites, [address for pin in guest.pins for address in pin.addresses])

    def _release(self, site: Site, history: History) -> None:
        self._to_release.append(replace(site, history=history))
        self.results.note(site.name, history)
        if history.state == "failed":
            log.info("%s failed: %s", site.name, history.last_error)
