"""The scheduler of one machine among several. It never waits for the coordinator: answers arrive at a later step."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from crawler.cluster.executor import ThreadExecutor, ignore
from crawler.cluster.join import Member
from crawler.cluster.lease import Heartbeat
from crawler.process import clock
from crawler.settings.model import Settings
from crawler.settings.sharing import Shared, conflict
from crawler.supervisor.caps import Caps
from crawler.supervisor.ready_sites import ReadySite
from crawler.supervisor.resolver import Resolver
from crawler.supervisor.scheduler import Scheduler
from crawler.supervisor.summary import Summary
from crawler.visit.turn import Assignment
from storage.db.keys import shard_of
from storage.errors import LeaseLost, StorageError
from storage.live import Live
from storage.shards.store import PageStore
from storage.sites.postgres.caps import Limits
from storage.sites.postgres.leased_queue import LeasedQueue
from storage.sites.postgres.records import Report
from storage.sites.records import Seed, Site, SitePace, SiteTotals

ASK_AGAIN_SECONDS = 0.2  # for sites after an empty answer, and for room at a full place
PARKED_CAPS_SECONDS = 30  # between looks at what other machines have parked, unless this one is hungry
EMPTY_SECONDS = 10  # that a crawl with no site waits for a machine that was started together with it
LAST_INTAKE_SECONDS = 2
_POLL_SECONDS = 0.01


class _Beginning(NamedTuple):
    refused: dict[str, str]  # sites, each with a place that is full
    begun: list[tuple[Site, list[Seed]]]
    paces: dict[str, SitePace]


def _caps_under(shared: Shared) -> Caps:
    return Caps(Settings(sites_per_address=shared["sites_per_address"], sites_per_domain=shared["sites_per_domain"]))


class SharedScheduler(Scheduler):
    _executor: ThreadExecutor
    _pause_after_empty_claim = ASK_AGAIN_SECONDS

    def __init__(
        self, settings: Settings, member: Member, pages: PageStore, resolver: Resolver, summary: Summary, now: float
    ) -> None:
        self._member, self._me, self._began = member, member.overview.me, now
        self._leased = LeasedQueue(member.database(), self._me, member.identity, settings.delay)
        self._leased.ahead = member.ahead
        self._executor, self._heartbeat = ThreadExecutor(self._leased.close), Heartbeat(member, now)
        self._beginning: dict[str, ReadySite] = {}  # admitted here, and waiting for their seats
        self._begun: list[tuple[ReadySite, list[Seed], list[SitePace]]] = []
        self._finds_until: dict[str, int] = {}  # by site whose turn has ended: its shard's sequence then
        self._paces = list(member.untold_paces)  # that the courier has yet to be given
        self._agreed: Shared = {}
        self._shared_caps = _caps_under(member.overview.settings)
        self._free_slots = settings.slots
        self._room_at = self._parked_caps_at = 0.0
        super().__init__(settings, self._leased, pages, resolver, summary, now, self._executor)
        self._source_of_blocks = self._heartbeat

    def close(self) -> None:
        self._executor.close()
        self._heartbeat.close()

    @property
    def is_contended(self) -> bool:
        """Another machine's site may be waiting. So no long wait is spent in a worker, where it could be lost."""
        return True

    @property
    def permit_until(self) -> float:
        return self._heartbeat.permit_until

    def trouble(self, now: float) -> str | None:
        return str(error) if (error := self._executor.trouble) else self._heartbeat.trouble(now)

    def hear(self, now: float) -> None:
        self._executor.deliver(now)
        self._heartbeat.beat(self._leased.token, now)
        overview = self._member.overview
        if overview.settings != self._agreed:
            if sentence := conflict(self._settings, overview.settings):
                raise StorageError(f"Another machine has changed the shared settings. {sentence}")
            self._agreed, self._shared_caps = overview.settings, _caps_under(overview.settings)
        self._leased.ahead = self._member.ahead
        self._leased.takes_only_its_own = self._others_need_our_sites

    def renew(self, now: float) -> None:
        super().renew(now)
        if self._others_need_our_sites:
            spare = self.ready_sites.remove_resolved(lambda it: it.stage == "ready" and it.site.machine != self._me)
            self._to_release += [ready.site for ready in spare]
        is_time = self._heartbeat.report.is_hungry or now >= self._parked_caps_at
        if is_time and not self._executor.is_pending("parked places"):
            self._parked_caps_at = now + PARKED_CAPS_SECONDS
            self._executor.send(
                "parked places", self._leased.parked_caps, lambda it, _: self.ready_sites.parked(it), now
            )

    def tell(self, live: Live) -> None:
        counters, stages = self._pages.counters(), self.ready_sites.stages
        counters.add(self._member.overview.own_counters)
        self._heartbeat.report = Report(
            pages=counters.pages,
            pages_per_second=live.pages_per_second,
            requests_per_second=live.requests_per_second,
            bytes_per_second=live.bytes_per_second,
            visits=len(self._visiting),
            errors=counters.errors,
            skipped=counters.skipped,
            limited_by=live.limited_by,
            waiting_for=live.waiting_for,
            is_hungry=self._free_slots > 0 and not (live.waiting_for or stages["ready"] or stages["resolving"]),
        )

    def pace_changed(self, pace: SitePace) -> None:
        self._paces.append(pace)
        self._member.untold_paces.append(pace)

    def assign(self, free_slots: int, now: float) -> list[Assignment]:
        is_behind = len(self._finds_until) > self._settings.slots  # with the found sites
        free_slots = free_slots if now < self.permit_until else 0
        assignments: list[Assignment] = []
        while self._begun:
            ready, seeds, paces = self._begun.pop(0)
            if len(assignments) < free_slots and not self._under_blocks(ready.site, ready.pins).blocked_by:
                assignments.append(self._assignment(ready, seeds, paces))
            else:
                self._undo_beginning(ready, now)
        self._free_slots = max(0, free_slots - len(assignments) - len(self._beginning))
        if ready_list := self._admit(0 if is_behind else self._free_slots, now):
            self._free_slots -= len(ready_list)
            self._beginning |= {ready.site.name: ready for ready in ready_list}
            wanted = {ready.site.name: self._limits(ready.caps) for ready in ready_list}
            others = [other for ready in ready_list if (other := ready.site.history.extra_hosts.other_site)]
            self._executor.send("begin", partial(self._begin, wanted, others), self._note_beginning, now)
        if (
            (full_elsewhere := self.ready_sites.full_elsewhere)
            and now >= self._room_at
            and not self._executor.is_pending("room")
        ):
            self._room_at, look = (
                now + ASK_AGAIN_SECONDS,
                partial(self._leased.caps_with_room, self._limits(full_elsewhere)),
            )
            self._executor.send("room", look, lambda caps, _: self.ready_sites.reopen(caps), now)
        return assignments

    def save(self, now: float) -> None:
        """A site goes back only after the sites that it found have arrived, or our death could lose them."""
        if paces := self._paces:
            self._paces = []
            told = partial(self._note_paces_told, len(paces))
            self._executor.send("paces", lambda: self._leased.tell_paces(paces, clock.now()), told, now)
        first_find = cache(lambda index: self._pages.shard(index).outbox(self.drained[index], 1))
        for name, until in list(self._finds_until.items()):
            if not (rows := first_find(shard_of(name))) or rows[0][0] > until:
                del self._finds_until[name]
        waiting = [site for site in self._to_release if site.name in self._finds_until]
        self._to_release = [site for site in self._to_release if site.name not in self._finds_until]
        super().save(now)
        self._to_release = waiting

    def wind_up(self, deadline: float) -> None:
        """If the coordinator is away, our sites stay held. If the lease is lost, only the paces get through."""
        self.save(clock.now())
        self._wait_for("take", deadline)
        self._wait_for("begin", deadline)
        self.assign(0, clock.now())
        halfway, drained = min(clock.now() + LAST_INTAKE_SECONDS, (clock.now() + deadline) / 2), None
        while self._wait_for("credit", halfway) and drained != self.drained:
            drained = self.drained
            self.take_in_found(clock.now())
        self._give_all_back(clock.now())  # one whose finds are still in the outboxes is left to count as interrupted
        report = replace(self._heartbeat.report, pages=self._pages.counters().pages)
        self._executor.send("leave", partial(self._leave, report), ignore, clock.now())
        self._wait_for("leave", deadline)

    @property
    def _others_need_our_sites(self) -> bool:
        return not self._free_slots and any(it.report.is_hungry for it in self._member.overview.running_others)

    def _next_due(self, now: float) -> float | None:
        """Of the whole crawl: any machine may yet find a site for this one, or die."""
        overview = self._member.overview
        is_unsure = self._heartbeat.asked_at <= self._credited_at or self.trouble(now)
        is_waiting = not any(overview.sites.values()) and now < self._began + EMPTY_SECONDS
        if is_unsure or is_waiting or any(it.report.is_starting for it in overview.running_others):
            return 0
        return self._member.due_at

    def _limits(self, caps: list[str]) -> Limits:
        """The crawl's. This machine's own may be lower, and the lobby sees to those."""
        return {cap: self._shared_caps.capacity(cap) for cap in caps}

    def _begin(self, wanted: dict[str, Limits], other_sites: list[str]) -> _Beginning:
        """In the courier's thread."""
        refused = self._leased.reserve_caps(wanted)
        seated = [name for name in wanted if name not in refused]
        begun = self._leased.begin(seated, clock.now())
        waits = self._leased.waits_of(seated + other_sites) if seated else {}
        now = clock.now()
        return _Beginning(refused, begun, {it: SitePace(it, now + wait, gap) for it, (wait, gap) in waits.items()})

    def _note_beginning(self, beginning: _Beginning, now: float) -> None:
        for name, cap in beginning.refused.items():
            self.ready_sites.put_back(self._beginning.pop(name), cap)
        for site, seeds in beginning.begun:
            (ready := self._beginning.pop(site.name)).site = site
            concerned = site.name, site.history.extra_hosts.other_site
            self._begun.append((ready, seeds, [beginning.paces[it] for it in concerned if it in beginning.paces]))

    def _note_paces_told(self, count: int, *_: object) -> None:
        del self._member.untold_paces[:count]

    def _undo_beginning(self, ready: ReadySite, now: float) -> None:
        """A pause, a block or a worker's death has come between."""
        self._visiting[ready.site.name] = ready
        site = self._depart(ready.site.name, now)
        self._to_release.append(replace(site, history=replace(site.history, state="waiting", due_at=now)))

    def _depart(self, name: str, now: float) -> Site:
        self._finds_until[name] = self._pages.shard(shard_of(name)).sequence()
        totals = SiteTotals.of(self._pages.state(name))
        return replace(super()._depart(name, now), machine=self._me if totals else 0, totals=totals)

    def _leave(self, report: Report) -> None:
        """In the courier's thread."""
        self._leased.leave(report, clock.now())
        self._member.overview = self._leased.overview()

    def _wait_for(self, kind: str, deadline: float) -> bool:
        """False if the time is up, or the coordinator is away."""
        while self._executor.is_pending(kind) and clock.now() < deadline and not self._executor.trouble:
            time.sleep(_POLL_SECONDS)
            with suppress(LeaseLost):
                self._executor.deliver(clock.now())
        return not self._executor.is_pending(kind) and clock.now() < deadline
