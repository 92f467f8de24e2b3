"""The scheduler of one machine among several. It never waits for the coordinator: answers arrive at a later step."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from crawler.cluster.executor import Courier, ignore
from crawler.cluster.join import Member
from crawler.cluster.lease import Heartbeat
from crawler.process import clock
from crawler.settings.model import Settings
from crawler.settings.sharing import Shared, objection
from crawler.supervisor.caps import Places
from crawler.supervisor.ready_sites import Guest
from crawler.supervisor.resolver import Lookahead
from crawler.supervisor.scheduler import Scheduler
from crawler.supervisor.summary import Results
from crawler.visit.turn import Assignment
from storage.db.keys import shard_of
from storage.errors import LeaseLost, StorageError
from storage.live import Live
from storage.shards.store import PageStore
from storage.sites.postgres.caps import Caps
from storage.sites.postgres.leased_queue import Holder
from storage.sites.postgres.records import Report
from storage.sites.records import Holdings, Seed, Site, SitePace

ASK_AGAIN_SECONDS = 0.2  # for sites after an empty answer, and for room at a full place
PARKED_PLACES_SECONDS = 30  # between looks at what other machines have parked, unless this one is hungry
EMPTY_SECONDS = 10  # that a crawl with no site waits for a machine that was started together with it
LAST_INTAKE_SECONDS = 2
_POLL_SECONDS = 0.01


class _Beginning(NamedTuple):
    refused: dict[str, str]  # sites, each with a place that is full
    begun: list[tuple[Site, list[Seed]]]
    paces: dict[str, SitePace]


def _places_under(shared: Shared) -> Places:
    return Places(Settings(sites_per_address=shared["sites_per_address"], sites_per_domain=shared["sites_per_domain"]))


class SharedScheduler(Scheduler):
    _pause_after_empty_claim = ASK_AGAIN_SECONDS

    def __init__(
        self, settings: Settings, member: Member, pages: PageStore, lookahead: Lookahead, results: Results, now: float
    ) -> None:
        self._member, self._me, self._began = member, member.overview.me, now
        self._holder = Holder(member.database(), self._me, member.identity, settings.delay)
        self._holder.ahead = member.ahead
        self._courier, self._heartbeat = Courier(self._holder.close), Heartbeat(member, now)
        self._beginning: dict[str, Guest] = {}  # admitted here, and waiting for their seats
        self._begun: list[tuple[Guest, list[Seed], list[SitePace]]] = []
        self._finds_until: dict[str, int] = {}  # by site whose turn has ended: its shard's sequence then
        self._paces = list(member.untold_paces)  # that the courier has yet to be given
        self._agreed: Shared = {}
        self._shared_places = _places_under(member.overview.settings)
        self._free_slots = settings.slots
        self._room_at = self._parked_places_at = 0.0
        super().__init__(settings, self._holder, pages, lookahead, results, now, self._courier)
        self._source_of_blocks = self._heartbeat

    def close(self) -> None:
        self._courier.close()
        self._heartbeat.close()

    @property
    def is_contended(self) -> bool:
        """Another machine's site may be waiting. So no long wait is spent in a worker, where it could be lost."""
        return True

    @property
    def permit_until(self) -> float:
        return self._heartbeat.permit_until

    def trouble(self, now: float) -> str | None:
        return str(error) if (error := self._courier.trouble) else self._heartbeat.trouble(now)

    def hear(self, now: float) -> None:
        self._courier.deliver(now)
        self._heartbeat.beat(self._holder.token, now)
        overview = self._member.overview
        if overview.settings != self._agreed:
            if sentence := objection(self._settings, overview.settings):
                raise StorageError(f"Another machine has changed the shared settings. {sentence}")
            self._agreed, self._shared_places = overview.settings, _places_under(overview.settings)
        self._holder.ahead = self._member.ahead
        self._holder.takes_only_its_own = self._others_need_our_sites

    def renew(self, now: float) -> None:
        super().renew(now)
        if self._others_need_our_sites:
            spare = self.lobby.remove_resolved(lambda it: it.stage == "ready" and it.site.machine != self._me)
            self._to_release += [guest.site for guest in spare]
        is_time = self._heartbeat.report.is_hungry or now >= self._parked_places_at
        if is_time and not self._courier.is_out("parked places"):
            self._parked_places_at = now + PARKED_PLACES_SECONDS
            self._courier.send("parked places", self._holder.parked_places, lambda it, _: self.lobby.parked(it), now)

    def tell(self, live: Live) -> None:
        counters, stages = self._pages.counters(), self.lobby.stages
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
            guest, seeds, paces = self._begun.pop(0)
            if len(assignments) < free_slots and not self._under_blocks(guest.site, guest.pins).blocked_by:
                assignments.append(self._assignment(guest, seeds, paces))
            else:
                self._undo_beginning(guest, now)
        self._free_slots = max(0, free_slots - len(assignments) - len(self._beginning))
        if guests := self._admit(0 if is_behind else self._free_slots, now):
            self._free_slots -= len(guests)
            self._beginning |= {guest.site.name: guest for guest in guests}
            wishes = {guest.site.name: self._caps(guest.places) for guest in guests}
            others = [other for guest in guests if (other := guest.site.history.needs.other_site)]
            self._courier.send("begin", partial(self._begin, wishes, others), self._note_beginning, now)
        if (shut := self.lobby.shut_places) and now >= self._room_at and not self._courier.is_out("room"):
            self._room_at, look = now + ASK_AGAIN_SECONDS, partial(self._holder.places_with_room, self._caps(shut))
            self._courier.send("room", look, lambda places, _: self.lobby.reopen(places), now)
        return assignments

    def save(self, now: float) -> None:
        """A site goes back only after the sites that it found have arrived, or our death could lose them."""
        if paces := self._paces:
            self._paces = []
            told = partial(self._note_paces_told, len(paces))
            self._courier.send("paces", lambda: self._holder.tell_paces(paces, clock.now()), told, now)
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
        self._courier.send("leave", partial(self._leave, report), ignore, clock.now())
        self._wait_for("leave", deadline)

    @property
    def _others_need_our_sites(self) -> bool:
        return not self._free_slots and any(it.report.is_hungry for it in self._member.overview.running_others)

    def _next_due(self, now: float) -> float | None:
        """Of the whole crawl: any machine may yet find a site for this one, or die."""
        overview = self._member.overview
        is_unsure = self._heartbeat.asked_at <= self._credited_at or self.trouble(now)
        is_awaited = not any(overview.sites.values()) and now < self._began + EMPTY_SECONDS
        if is_unsure or is_awaited or any(it.report.is_starting for it in overview.running_others):
            return 0
        return self._member.due_at

    def _caps(self, places: list[str]) -> Caps:
        """The crawl's. This machine's own may be lower, and the lobby sees to those."""
        return {place: self._shared_places.capacity(place) for place in places}

    def _begin(self, wishes: dict[str, Caps], other_sites: list[str]) -> _Beginning:
        """In the courier's thread."""
        refused = self._holder.take_seats(wishes)
        seated = [name for name in wishes if name not in refused]
        begun = self._holder.begin(seated, clock.now())
        waits = self._holder.waits_of(seated + other_sites) if seated else {}
        now = clock.now()
        return _Beginning(refused, begun, {it: SitePace(it, now + wait, gap) for it, (wait, gap) in waits.items()})

    def _note_beginning(self, beginning: _Beginning, now: float) -> None:
        for name, place in beginning.refused.items():
            self.lobby.turn_back(self._beginning.pop(name), place)
        for site, seeds in beginning.begun:
            (guest := self._beginning.pop(site.name)).site = site
            concerned = site.name, site.history.needs.other_site
            self._begun.append((guest, seeds, [beginning.paces[it] for it in concerned if it in beginning.paces]))

    def _note_paces_told(self, count: int, *_: object) -> None:
        del self._member.untold_paces[:count]

    def _undo_beginning(self, guest: Guest, now: float) -> None:
        """A pause, a block or a worker's death has come between."""
        self._visiting[guest.site.name] = guest
        site = self._depart(guest.site.name, now)
        self._to_release.append(replace(site, history=replace(site.history, state="waiting", due_at=now)))

    def _depart(self, name: str, now: float) -> Site:
        self._finds_until[name] = self._pages.shard(shard_of(name)).sequence()
        holdings = Holdings.of(self._pages.state(name))
        return replace(super()._depart(name, now), machine=self._me if holdings else 0, holdings=holdings)

    def _leave(self, report: Report) -> None:
        """In the courier's thread."""
        self._holder.leave(report, clock.now())
        self._member.overview = self._holder.overview()

    def _wait_for(self, kind: str, deadline: float) -> bool:
        """False if the time is up, or the coordinator is away."""
        while self._courier.is_out(kind) and clock.now() < deadline and not self._courier.trouble:
            time.sleep(_POLL_SECONDS)
            with suppress(LeaseLost):
                self._courier.deliver(clock.now())
        return not self._courier.is_out(kind) and clock.now() < deadline
