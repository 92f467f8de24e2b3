"""The scheduler's client of the shared site queue. Its calls run in a thread, and are answered at a later step."""

import time
from contextlib import suppress
from functools import cache, partial

from msgspec.structs import replace

from crawler.cluster.executor import ThreadExecutor
from crawler.cluster.lease import Heartbeat
from crawler.process import clock
from crawler.settings.model import Settings
from crawler.settings.sharing import Shared, conflict
from crawler.supervisor.caps import Caps
from crawler.supervisor.queue_client import Begun, Lease, Returned, ignore
from crawler.supervisor.ready_sites import ReadySite
from storage.db.keys import shard_of
from storage.errors import LeaseLost, StorageError
from storage.live import Live
from storage.shards.store import PageStore
from storage.sites.postgres.caps import Limits
from storage.sites.postgres.join import Member
from storage.sites.postgres.leased_queue import LeasedQueue
from storage.sites.postgres.records import Report
from storage.sites.records import Block, Site, SitePace, SiteTotals

EMPTY_SECONDS = 10  # that a crawl with no site waits for a machine that was started together with it
_POLL_SECONDS = 0.01


class SharedClient:
    """A `QueueClient`."""

    def __init__(self, member: Member, settings: Settings, pages: PageStore) -> None:
        self._member, self._settings, self._pages, self._began = member, settings, pages, clock.now()
        self.queue = LeasedQueue(member.database(), member.overview.me, member.identity, settings.delay)
        self.queue.ahead = member.ahead
        self._executor, self._heartbeat = ThreadExecutor(self.queue.close), Heartbeat(member, self._began)
        self.call, self.is_pending = self._executor.call, self._executor.is_pending
        self._unreleased: list[tuple[Site, int]] = []  # each with its shard's sequence when its turn ended
        self._paces = list(member.untold_paces)  # that no call has yet
        self._agreed: Shared = {}
        self._live = Live()

    def close(self) -> None:
        self._executor.close()
        self._heartbeat.close()

    def begin(self, admitted: list[ReadySite], now: float) -> Begun:
        refused = self.queue.reserve_caps({ready.site.name: self._limits(ready.caps) for ready in admitted})
        sites = [ready.site for ready in admitted if ready.site.name not in refused]
        begun = self.queue.begin([site.name for site in sites], clock.now())
        waits = self.queue.waits_of([name for site in sites for name in site.contacted]) if sites else {}
        return Begun(begun, refused, {it: SitePace(it, clock.now() + wait, gap) for it, (wait, gap) in waits.items()})

    def caps_with_room(self, caps: list[str]) -> list[str]:
        return self.queue.caps_with_room(self._limits(caps))

    def wait_for(self, kind: str, deadline: float) -> bool:
        while self.is_pending(kind) and clock.now() < deadline and not self._executor.trouble:
            time.sleep(_POLL_SECONDS)
            with suppress(LeaseLost):
                self._executor.deliver(clock.now())
        return not self.is_pending(kind) and clock.now() < deadline

    def poll(self, live: Live, free_slots: int, is_idle: bool, now: float) -> Lease:
        self._live, heartbeat = live, self._heartbeat
        self._executor.deliver(now)
        heartbeat.beat(self.queue.token, partial(self._report, is_idle), now)
        overview = self._member.overview
        if overview.settings != self._agreed:
            if sentence := conflict(self._settings, overview.settings):
                raise StorageError(f"Another machine has changed the shared settings. {sentence}")
            self._agreed = overview.settings
        others_are_idle = not free_slots and any(it.report.is_idle for it in overview.running_others)
        self.queue.ahead, self.queue.takes_only_its_own = self._member.ahead, others_are_idle
        return Lease(
            heartbeat.permit_until,
            heartbeat.blocks_version,
            self._trouble(now),
            is_shared=True,
            is_backlogged=len(self._unreleased) > max(self._settings.slots, self._visits),
            others_are_idle=others_are_idle,
        )

    def blocks(self) -> list[Block]:
        return self._heartbeat.blocks

    def change_settings(self, settings: Settings) -> None:
        """They fit the shared ones, which are those of the site queue."""
        self._settings, self.queue.rest = settings, settings.delay

    def release(self, returned: Returned, drained: list[int], now: float) -> None:
        """A visited site goes back only after the sites that it found have arrived, or our death could lose them."""
        self._member.untold_paces += returned.paces
        paces, self._paces = self._paces + returned.paces, []
        if paces:
            self.call("paces", lambda: self.queue.tell_paces(paces, clock.now()), partial(self._note_told, paces), now)
        for site in returned.visited:
            totals = SiteTotals.of(self._pages.state(site.name))
            site = replace(site, machine=self.queue.machine if totals else 0, totals=totals)
            self._unreleased.append((site, self._pages.shard(shard_of(site.name)).sequence()))
        first_unread = cache(lambda index: self._pages.shard(index).outbox(drained[index], 1))
        sites, unreleased, self._unreleased = list(returned.unvisited), self._unreleased, []
        for site, sequence in unreleased:
            if (rows := first_unread(shard_of(site.name))) and rows[0][0] <= sequence:
                self._unreleased.append((site, sequence))
            else:
                sites.append(site)
        if sites:
            self.call("release", partial(self.queue.release, sites, returned.counters), ignore, now)

    def next_due(self, credited_at: float, now: float) -> float | None:
        """Of the whole crawl: any machine may yet find a site for this one, or die."""
        overview = self._member.overview
        is_unsure = self._unreleased or self._heartbeat.asked_at <= credited_at or self._trouble(now)
        is_awaited = not any(overview.sites.values()) and now < self._began + EMPTY_SECONDS
        if is_unsure or is_awaited or any(it.report.is_starting for it in overview.running_others):
            return 0
        return self._member.due_at

    def leave(self, deadline: float) -> None:
        """A site that is still unreleased then counts as interrupted. If the coordinator is away, ours stay held."""
        self.call("leave", partial(self._leave, self._report(is_idle=False)), ignore, clock.now())
        self.wait_for("leave", deadline)

    @property
    def _visits(self) -> int:
        return sum(len(process.sites) for process in self._live.processes)

    def _leave(self, report: Report) -> None:
        self.queue.leave(report, clock.now())
        self._member.overview = self.queue.overview()

    def _trouble(self, now: float) -> str | None:
        return str(error) if (error := self._executor.trouble) else self._heartbeat.trouble(now)

    def _note_told(self, paces: list[SitePace], *_: object) -> None:
        del self._member.untold_paces[: len(paces)]

    def _limits(self, caps: list[str]) -> Limits:
        """The crawl's. This machine's own may be lower, and `ReadySites` sees to those."""
        shared = {name: self._member.overview.settings[name] for name in ("sites_per_address", "sites_per_domain")}
        limits = Caps(Settings(**shared))
        return {cap: limits.capacity(cap) for cap in caps}

    def _report(self, is_idle: bool) -> Report:
        live, counters = self._live, self._pages.counters()
        counters.add(self._member.overview.own_counters)
        return Report(
            pages=counters.pages,
            pages_per_second=live.pages_per_second,
            requests_per_second=live.requests_per_second,
            bytes_per_second=live.bytes_per_second,
            visits=self._visits,
            errors=counters.errors,
            skipped=counters.skipped,
            limited_by=live.limited_by,
            waiting_for=live.waiting_for,
            is_idle=is_idle and not live.waiting_for,
            requests=counters.requests,
            useful=counters.useful,
            wasted=counters.wasted,
        )
