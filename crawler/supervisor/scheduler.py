"""Moves sites from the site queue, through DNS and the caps, to the workers and back."""

import logging
from collections import deque
from functools import partial
from math import inf

from msgspec.structs import replace

from crawler.page.http import ErrorKind, Failure
from crawler.process import clock
from crawler.rules.address_guard import Pin
from crawler.rules.block_index import Blocks
from crawler.settings.model import Settings
from crawler.supervisor import revisit
from crawler.supervisor.check_share import CheckShare
from crawler.supervisor.expiry import Expiry
from crawler.supervisor.queue_client import Begun, Lease, QueueClient, Returned, ignore
from crawler.supervisor.ready_sites import ReadySite, ReadySites
from crawler.supervisor.resolver import Resolver
from crawler.supervisor.summary import Summary
from crawler.visit.turn import Assignment, TurnReport
from storage.blocklists import Blocklists
from storage.db.keys import SHARDS
from storage.live import Live
from storage.shards.store import PageStore
from storage.sites.queue import Turn
from storage.sites.records import Block, Checked, History, Site, SitePace, Watch
from storage.sites.watches import WATCHES_PER_TURN

FOUND_PER_SHARD = 250  # in one step, so that a flood of links does not hold the supervisor
DUE_SOON_SECONDS = 60
MAX_PAUSE_AFTER_CRASH_SECONDS = 60
LAST_INTAKE_SECONDS = 2
MAX_FAILURES_OF_ONE_CHECK = 10  # then its URLs wait for the site's next check or visit
ASK_AGAIN_SECONDS = 0.2  # a shared queue: for sites after an empty answer, and for room under a full cap
PARKED_CAPS_SECONDS = 30  # between looks at what other machines have parked, unless this one is idle

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(
        self,
        settings: Settings,
        client: QueueClient,
        pages: PageStore,
        resolver: Resolver,
        summary: Summary,
        now: float,
    ) -> None:
        self.ready_sites, self.summary, self.lease = ReadySites(settings), summary, Lease(until=0)
        self.check_share = CheckShare(settings.slots, now)
        self.drained = [0] * SHARDS  # how far the found sites of each shard's outbox have reached the queue
        self._settings, self._client, self._pages, self._resolver = settings, client, pages, resolver
        self._queue, self._free_slots, self._longest_delay = client.queue, settings.slots, settings.highest("delay")
        self._opens_at, self._credited_at = inf, now
        self._may_have_checks_at, self._claimed_at = now, -inf  # only a claim finds the checks that are due
        self._claim_at = self._room_at = self._parked_caps_at = now
        self._beginning: dict[str, ReadySite] = {}  # admitted here, and not yet by the queue
        self._begun: deque[tuple[ReadySite, Turn, list[SitePace]]] = deque()
        self._visiting: dict[str, ReadySite] = {}
        self._watches: dict[str, list[Watch]] = {}  # by site: those that its turn was handed
        self._returned, self._expiry = Returned(), Expiry(pages, settings.expire_after)
        self._blocks, self._blocks_version = Blocks(), 0
        self._outdated: set[str] = set()  # visits that began under other blocks
        client.call("credit", partial(self._open, pages.positions(), now), self._note_opening, now)

    @property
    def blocks_obeyed(self) -> int:
        """Their version, once every visit obeys it."""
        return 0 if self._outdated else self._blocks_version

    @property
    def is_contended(self) -> bool:
        """Whether a site waits. One may on another machine, where a long wait in a worker could be lost too."""
        return bool(self.lease.is_shared or self.ready_sites.stages["ready"] or self.ready_sites.stages["capped"])

    def is_finished(self, now: float) -> bool:
        is_busy = self._visiting or self._beginning or self._returned.visited or self._returned.unvisited
        if self._claimed_at < self._may_have_checks_at:
            return False
        if is_busy or self._expiry.is_busy or not self.ready_sites.is_empty or self.take_in_found(now):
            return False
        due = self._client.next_due(self._credited_at, now)
        return due is None or due > now + max(DUE_SOON_SECONDS, self._longest_delay + 1)

    def poll(self, live: Live, now: float) -> None:
        self.lease = self._client.poll(live, self._free_slots, self._is_idle, now)
        # A run that is to end starts no more checks once its visits are over, or it might never end.
        if self._settings.forever or self.check_share.has_visits or self._queue.checks_until == inf:
            self._queue.checks_until = now + self._queue.ahead

    def change_settings(self, settings: Settings) -> None:
        self._settings, self._longest_delay = settings, settings.highest("delay")
        self.ready_sites.change_settings(settings)
        self._client.change_settings(settings)

    def change_slots(self, slots: int, now: float) -> None:
        self.ready_sites.slots = slots
        self.check_share.change_slots(slots, now)

    def take_in_found(self, now: float) -> bool:
        """False if every outbox was empty."""
        if self._client.is_pending("credit"):
            return True
        outboxes = [self._pages.shard(index).outbox(after, FOUND_PER_SHARD) for index, after in enumerate(self.drained)]
        if not any(outboxes):
            return False
        drained = [rows[-1][0] if rows else after for rows, after in zip(outboxes, self.drained, strict=True)]
        credit = partial(self._queue.credit, [found for rows in outboxes for _, found in rows], drained)
        self._client.call("credit", credit, partial(self._note_credit, drained), now)
        return True

    def renew(self, now: float) -> None:
        """To be called each second."""
        client, ready_sites = self._client, self.ready_sites
        if not client.is_pending("renew"):
            client.call("renew", partial(self._queue.renew, now), self._note_changes, now)
        self._returned.unvisited += ready_sites.remove_stale(now)
        self.check_share.make_way(ready_sites, self._free_slots, now)
        if self.lease.others_are_idle:
            machine = self._queue.machine
            spare = ready_sites.remove_resolved(lambda it: it.stage == "ready" and it.site.machine != machine)
            self._returned.unvisited += [ready.site for ready in spare]
        is_time = self._is_idle or now >= self._parked_caps_at
        if self.lease.is_shared and is_time and not client.is_pending("parked"):
            self._parked_caps_at = now + PARKED_CAPS_SECONDS
            client.call("parked", self._queue.parked_caps, lambda caps, _: ready_sites.parked(caps), now)

    def read_blocks(self, blocklists: Blocklists, now: float) -> set[str]:
        """Returns the visits that must end, since a change concerns them."""
        if blocklists is not self._blocks.blocklists:
            self._client.call("blocklists", partial(self._queue.obey, blocklists), ignore, now)
        elif self.lease.blocks_version == self._blocks_version:
            return set()
        before = {name: self._blocks_concerning(ready) for name, ready in self._visiting.items()}
        self._blocks, self._blocks_version = Blocks(self._client.blocks(), blocklists), self.lease.blocks_version
        removed = self.ready_sites.remove_resolved(lambda it: self._under_blocks(it.site, it.pins).blocked_by)
        self._returned.unvisited += [self._under_blocks(ready.site, ready.pins) for ready in removed]
        self._outdated |= {name for name, old in before.items() if old != self._blocks_concerning(self._visiting[name])}
        return self._outdated

    def look_ahead(self, now: float, *, is_offline: bool, is_paused: bool = False) -> None:
        """Takes due sites from the queue and has their hosts resolved."""
        most = 0 if is_paused else min(self.ready_sites.wanted, self._resolver.allowance(now, is_offline))
        self._claimed_at = now if is_paused else self._claimed_at
        if most > 0 and not self._client.is_pending("take"):
            self._park(now)
            if wanted := self.ready_sites.caps_to_refill(most // 2 + most % 2):
                self._client.call("take", partial(self._queue.unpark, wanted), partial(self._note_unparked, most), now)
            else:
                self._claim(most, now)
        for resolution in self._resolver.collect(now):
            name = resolution.site.name
            if (site := self._under_blocks(resolution.site, resolution.pins)).blocked_by:
                self.ready_sites.remove(name)
                self._returned.unvisited.append(site)
            elif resolution.is_held_up:
                site = self.ready_sites.remove(name).site
                history = site.history if site.is_only_for_check(now) else revisit.after_outage(site.history, now)
                history = replace(history, checks_from=now + revisit.OUTAGE_RETRY_SECONDS) if site.watching else history
                self._returned.unvisited.append(replace(site, history=history))
            elif failure := resolution.failure:
                self._note_unresolved(self.ready_sites.remove(name).site, failure, now)
            else:
                self.ready_sites.resolved(name, resolution.pins, now)
        if not self._client.is_pending("take"):  # whose answer might say that nothing is parked under the cap
            self._park(now)

    def assign(self, free_slots: int, now: float) -> list[Assignment]:
        """The turns that may begin now."""
        free_slots = free_slots if now < self.lease.until else 0
        self._free_slots = max(0, free_slots - len(self._beginning) - len(self._begun))
        self._admit(self._free_slots if now >= self._opens_at and not self.lease.is_backlogged else 0, now)
        assignments: list[Assignment] = []
        while self._begun:
            ready, (site, seeds, watches), paces = self._begun.popleft()
            self._visiting[site.name], self._watches[site.name] = ready, watches
            self.check_share.began(ready, now)
            if len(assignments) < free_slots and not self._under_blocks(site, ready.pins).blocked_by:
                assignments.append(Assignment(site, seeds, ready.pins, self._blocks_concerning(ready), paces, watches))
            else:  # a pause, a block or a worker's death has come between
                history = (site := self._depart(site.name, now)).history
                history = replace(history, state="waiting", due_at=now) if history.state == "visiting" else history
                self._returned.visited.append(replace(site, history=history))
        return assignments

    def slot_changed(self, name: str, now: float, *, is_held: bool) -> None:
        """A turn without a slot keeps its caps, but has no part in the share of checks or visits."""
        if is_held:
            self.check_share.began(self._visiting[name], now)
        else:
            self.check_share.ended(name, now)

    def turn_ended(self, report: TurnReport, now: float) -> None:
        watches, site = self._watches[report.site], self._depart(report.site, now)
        site = replace(site, history=replace(site.history, late_seconds=report.late_seconds))
        self.summary.any_answered |= report.stats.answered > 0
        if report.blocked_by:  # which is no failure of the site's
            site, report = replace(site, blocked_by=report.blocked_by), replace(report, ending="paused")
        if report.check:
            history = revisit.after_check(site.history, report, now)
            site = replace(site, history=history, checked=_checked(watches, report, history))
        if site.history.state != "visiting":  # it was only a check
            self._returned.visited.append(replace(site, history=replace(site.history, crashes=0, interrupted_at=0)))
            return
        settings = self._settings.for_site(site.name)
        history = revisit.after_turn(site.history, report, settings.revisit, now)
        if history.state == "failed" or report.ending in ("failing", "wall"):
            history = self._after_failure(site.name, history, now)
        if history.state == "done":
            self.summary.note_done(site, report, settings)
        self.summary.walled += report.ending == "wall"
        self._returned.visited.append(self._with_history(site, history))

    def worker_lost(self, name: str, now: float, *, is_crash: bool) -> None:
        site, state = self._depart(name, now), self._pages.state(name)
        if is_crash:
            history = revisit.after_lost_worker(site, state.stats.progress if state else 0, now)
        else:
            history = revisit.after_interruption(site.history, now)
        history = revisit.for_lost_check(site, history, now) if site.watching else history
        self._returned.visited.append(self._with_history(site, history))

    def pace_changed(self, pace: SitePace) -> None:
        self._returned.paces.append(pace)

    def save(self, now: float) -> None:
        self.summary.expired += self._expiry.delete_some()
        self._client.release(self._returned, self.drained, now)
        self._returned = Returned()

    def wind_up(self, deadline: float) -> None:
        """Once the workers are gone. Found sites that it has no time for stay in the outboxes for the next run."""
        self.save(clock.now())
        self._client.wait_for("take", deadline)
        self._client.wait_for("begin", deadline)
        self.assign(0, now := clock.now())
        self._park(now)
        self._returned.unvisited += self.ready_sites.remove_all()
        self.save(now)
        halfway, drained = min(now + LAST_INTAKE_SECONDS, (now + deadline) / 2), None
        while self._client.wait_for("credit", halfway) and drained != self.drained:
            drained = self.drained
            self.take_in_found(clock.now())
        self.save(clock.now())
        self._client.leave(deadline)

    @property
    def _is_idle(self) -> bool:
        stages = self.ready_sites.stages
        return self._free_slots > 0 and not (stages["ready"] or stages["resolving"])

    def _open(self, positions: list[int], now: float) -> tuple[bool, list[str], list[int]]:
        was_cut_short = self._queue.recover(now)
        # A power cut may have undone a shard's last commit, whose sequence numbers will be given again.
        self._queue.credit([], drained := list(map(min, self._queue.drained(), positions)))
        return was_cut_short, self._queue.parked_caps(), drained

    def _note_opening(self, opening: tuple[bool, list[str], list[int]], now: float) -> None:
        was_cut_short, parked_caps, self.drained = opening
        self.ready_sites.parked(parked_caps)
        # The addresses that a dead crawl was asking are not known, so all of them rest.
        self._opens_at = now + min(self._settings.delay, MAX_PAUSE_AFTER_CRASH_SECONDS) * was_cut_short

    def _note_credit(self, drained: list[int], changed: list[Site], now: float) -> None:
        self.drained, self._credited_at = drained, now
        self._note_changes(changed, now)

    def _note_changes(self, changed: list[Site], now: float) -> None:
        for site in changed:
            self.ready_sites.update(site)
            if site.is_check_due:
                self.check_share.end_visit(site.name)

    def _note_unparked(self, most: int, unparked: dict[str, list[Site] | None], now: float) -> None:
        for cap, sites in unparked.items():
            if sites is None:
                self.ready_sites.emptied(cap)
            else:
                most -= len(sites)
                self._receive(sites, now, cap)
        self._claim(most, now)

    def _claim(self, most: int, now: float) -> None:
        if now >= self._claim_at:
            claim = partial(self._queue.claim, most, now, self.ready_sites.floors())
            self._client.call("take", claim, partial(self._note_claim, now), now)

    def _note_claim(self, asked_at: float, sites: list[Site], now: float) -> None:
        self._claimed_at = asked_at
        self._claim_at = now + ASK_AGAIN_SECONDS * (self.lease.is_shared and not sites)
        self._receive(sites, now)

    def _receive(self, sites: list[Site], now: float, unparked_by: str | None = None) -> None:
        for site in sites:
            if self.ready_sites.arrive(site, unparked_by):
                self._resolver.start(site, now, self._blocks)

    def _park(self, now: float) -> None:
        if overflow := self.ready_sites.take_overflow():
            self._client.call("park", partial(self._queue.park, overflow), ignore, now)

    def _admit(self, most: int, now: float) -> None:
        client = self._client
        owed = self.check_share.slots_owed - sum(it.site.is_check_due for it in self._beginning.values())
        if admitted := self.ready_sites.admit(most, now, owed):
            self._free_slots -= len(admitted)
            self._beginning |= {ready.site.name: ready for ready in admitted}
            client.call("begin", partial(client.begin, admitted, now), self._note_begun, now)
        if (full := [*self.ready_sites.caps.full_elsewhere]) and now >= self._room_at and not client.is_pending("room"):
            self._room_at = now + ASK_AGAIN_SECONDS
            client.call("room", partial(client.caps_with_room, full), lambda it, _: self.ready_sites.reopen(it), now)

    def _note_begun(self, begun: Begun, now: float) -> None:
        for name, cap in begun.refused.items():
            self.ready_sites.put_back(self._beginning.pop(name), cap)
        for turn in begun.turns:
            (ready := self._beginning.pop(turn.site.name)).site = turn.site
            self._begun.append((ready, turn, [begun.paces[it] for it in turn.site.contacted if it in begun.paces]))

    def _note_unresolved(self, site: Site, failure: Failure, now: float) -> None:
        if site.is_check_due:
            site = replace(site, history=revisit.after_failed_check(site.history, failure.words, now))
        if site.is_only_for_check(now):
            self._returned.unvisited.append(site)
            return
        after = revisit.after_dns_failure if failure.kind == ErrorKind.DNS else revisit.failed
        if (history := after(site.history, failure.words, now)).state == "failed":
            self._returned.counters.count_error(str(failure.kind))
            history = self._after_failure(site.name, history, now)
        self._returned.unvisited.append(self._with_history(site, history))

    def _after_failure(self, name: str, history: History, now: float) -> History:
        latest = self._expiry.site_failed(name, now)
        revisit_at = history.revisit_at and min(history.revisit_at, latest)
        return replace(history, due_at=min(history.due_at, latest), revisit_at=revisit_at)

    def _depart(self, name: str, now: float) -> Site:
        self.ready_sites.caps.give_back((ready := self._visiting.pop(name)).caps, now)
        self._outdated.discard(name)
        self.check_share.ended(name, now)
        del self._watches[name]
        self._may_have_checks_at = now if ready.site.watching else self._may_have_checks_at
        return self._under_blocks(ready.site, ready.pins)

    def _under_blocks(self, site: Site, pins: list[Pin]) -> Site:
        """One blocked address is enough, since the others are likely the same machine."""
        other_host = site.history.extra_hosts.other_host
        own = (address for pin in pins if pin.host != other_host for address in pin.all_addresses)
        block = self._blocks.on_site(site.name) or self._blocks.on_addresses(own, site.name)
        return replace(site, blocked_by=block.key) if block else site

    def _blocks_concerning(self, ready: ReadySite) -> list[Block]:
        return self._blocks.concerning(ready.site.contacted, [it for pin in ready.pins for it in pin.all_addresses])

    def _with_history(self, site: Site, history: History) -> Site:
        self.summary.note(site.name, history)
        if history.state == "failed":
            log.info("%s failed: %s", site.name, history.last_error)
        return replace(site, history=history)


def _checked(watches: list[Watch], report: TurnReport, history: History) -> Checked:
    check = report.check
    assert check
    is_finished = check.is_finished or history.check_failures > MAX_FAILURES_OF_ONE_CHECK
    has_more = not (is_finished and check.has_begun) or len(watches) == WATCHES_PER_TURN
    goes_on = has_more and not (check.error or report.ending == "offline")
    return Checked(watches if check.has_begun else [], is_finished, goes_on, check.unanswered)
