"""Moves sites from the site queue, through DNS and the lobby, to the workers and back."""

import logging
from dataclasses import dataclass, field, replace

from crawler.policy import revisit
from crawler.policy.exchange import Failure, Trouble
from crawler.policy.lobby import Guest, Lobby
from crawler.policy.turn import Assignment, TurnReport
from crawler.runtime.lookahead import Lookahead
from crawler.settings.model import Settings
from storage.pages import PageStore
from storage.records import Counters
from storage.sites.interface import SiteQueue
from storage.sites.records import History, Site

FOUND_PER_SHARD = 250  # in one step, so that a flood of links does not hold the supervisor
DUE_SOON_SECONDS = 60
NAMED_IN_SUMMARY = 5

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Results:
    """The visits that ended in this run."""

    done: int = 0
    failed: int = 0
    out_of_budget: int = 0
    any_answered: bool = False
    first_failed: dict[str, str] = field(default_factory=dict)
    resting: dict[str, str] = field(default_factory=dict)  # the first few sites that were left until later, and why
    first_out_of_budget: list[str] = field(default_factory=list)

    def note(self, site: str, history: History) -> None:
        self.resting.pop(site, None)
        if history.state == "waiting" and history.failures and history.last_error:
            if len(self.resting) < NAMED_IN_SUMMARY:
                self.resting[site] = history.last_error
        elif history.state == "failed":
            self.failed += 1
            if len(self.first_failed) < NAMED_IN_SUMMARY:
                self.first_failed[site] = history.last_error or ""
        elif history.state == "done":
            self.done += 1
            self.out_of_budget += history.unfinished
            if history.unfinished and len(self.first_out_of_budget) < NAMED_IN_SUMMARY:
                self.first_out_of_budget.append(site)


class Scheduler:
    def __init__(self, settings: Settings, queue: SiteQueue, pages: PageStore, lookahead: Lookahead) -> None:
        self.lobby = Lobby(settings, queue.parked_places())
        self.drained = queue.drained()
        self.results = Results()
        self._settings, self._queue, self._pages, self._lookahead = settings, queue, pages, lookahead
        self._visiting: dict[str, Guest] = {}
        self._to_release: list[Site] = []
        self._counters = Counters()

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

    def look_ahead(self, now: float) -> None:
        room = min(self.lobby.room, self._lookahead.allowance(now))
        wanted = self.lobby.hungry_places(room // 2 + room % 2)
        for place, sites in self._queue.recall(wanted).items():
            room -= len(sites)
            if len(sites) < wanted[place]:
                self.lobby.emptied(place)
            self._receive(sites, now, place)
        self._receive(self._queue.claim(room, now), now)
        for resolution in self._lookahead.collect(now):
            if failure := resolution.failure:
                self._turn_away(self.lobby.remove(resolution.site.name).site, failure, now)
            else:
                self.lobby.resolved(resolution.site.name, resolution.pins)
        self._queue.park(self.lobby.take_overflow())

    def assign(self, free_slots: int, now: float) -> list[Assignment]:
        guests = self.lobby.admit(free_slots, now)
        assignments = []
        for guest, (site, seeds) in zip(guests, self._queue.begin([it.site.name for it in guests], now), strict=True):
            guest.site, self._visiting[site.name] = site, guest
            assignments.append(Assignment(site, seeds, guest.pins))
        return assignments

    def turn_ended(self, report: TurnReport, now: float) -> None:
        site = self._depart(report.site, now)
        self.results.any_answered |= report.tally.answered > 0
        self._release(site, revisit.after_turn(site.history, report, self._settings.revisit, now))

    def worker_lost(self, name: str, now: float, *, is_to_blame: bool) -> None:
        site = self._depart(name, now)
        self._release(site, revisit.after_lost_worker(site.history, is_to_blame, now))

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
            history = revisit.after_dns_failure(site.history, failure.words, self._lookahead.outage.is_down, now)
        else:
            history = revisit.failed(site.history, failure.words, now)
        if history.state == "failed":
            self._counters.count_error(str(failure.kind))
        self._release(site, history)

    def _depart(self, name: str, now: float) -> Site:
        guest = self._visiting.pop(name)
        self.lobby.departed(guest, now)
        return guest.site

    def _release(self, site: Site, history: History) -> None:
        self._to_release.append(replace(site, history=history))
        self.results.note(site.name, history)
        if history.state == "failed":
            log.info("%s failed: %s", site.name, history.last_error)
