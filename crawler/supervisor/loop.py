"""The supervisor: one loop that keeps the children alive and supplied with sites. It never sees a page."""

import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from math import inf

import psutil

from crawler import disk_space
from crawler.process import cgroup, clock, open_files
from crawler.process.pool import cores
from crawler.supervisor import local_network
from crawler.supervisor.answer_times import AnswerTimes
from crawler.supervisor.bottleneck import Load, limited_by
from crawler.supervisor.capacity import Capacity
from crawler.supervisor.children import Children, CrawlChild, Heard
from crawler.supervisor.connectivity import Connectivity
from crawler.supervisor.egress import Egress
from crawler.supervisor.meter import Totals
from crawler.supervisor.queue_client import QueueClient
from crawler.supervisor.resolver import Resolver, lookups_at_once
from crawler.supervisor.run import Run
from crawler.supervisor.scheduler import Scheduler
from crawler.supervisor.summary import NAMED_IN_SUMMARY
from crawler.supervisor.token_bucket import RequestBucket, TokenBucket
from crawler.visit.events import Log, PutAside, Tell
from crawler.visit.turn import TurnReport
from crawler.worker.messages import (
    Assign,
    Blame,
    Boot,
    BytesGranted,
    BytesWanted,
    Cancel,
    Conditions,
    Hello,
    PendingFailure,
    RequestsGranted,
    RequestsWanted,
    SlotChange,
    Stop,
    TunnelOpened,
    WorkerStats,
)
from crawler.worker.routes import guard_for, routes_to_sites
from dnscache.client import Client
from dnscache.endpoints import bind_udp
from storage.crawl_time import write_timeline
from storage.errors import DiskFull, LeaseLost, StorageError
from storage.live import Live, Process
from storage.sites.records import SitePace

TICK_SECONDS = 0.05
LIVE_SECONDS = 1.0
KILL_AFTER_SECONDS = 7.0  # into a stop
WIND_UP_SECONDS = 1.0

Connect = Callable[[], AbstractContextManager[QueueClient]]

log = logging.getLogger(__name__)


def supervise(run: Run, connect: Connect) -> None:
    """A new supervisor takes over after a full disk or a lost lease."""
    while True:
        pages_before = run.meter.total.pages
        try:
            with ExitStack() as cleanup:
                (queue := cleanup.enter_context(connect())).change_settings(run.settings)  # as while the disk was full
                Supervisor(run, queue, cleanup).work()
        except StorageError as error:
            run.error = run.error or error
        if isinstance(run.error, LeaseLost):
            run.tell(str(run.error))
            run.error = None
            if run.must_stop(clock.now()):
                break
        elif not run.waits_out_full_disk(pages_before):
            break
    with suppress(DiskFull):
        write_timeline(run.opened.directory, clock.timeline())


class Supervisor:
    def __init__(self, run: Run, queue: QueueClient, cleanup: ExitStack) -> None:
        self._run, self._meter = run, run.meter
        self._opened = opened = run.opened
        # The socket is ours, so that a new DNS cache finds the port, and the queries, of a dead one.
        dns_socket = cleanup.enter_context(bind_udp(("127.0.0.1", 0)))
        path, port = str(opened.directory.path.absolute()), dns_socket.getsockname()[1]
        boot = Boot(path, run.settings, local_network.own_addresses(), port, clock.booted_at, run.began, run.plugin)
        client = cleanup.enter_context(closing(Client(dns_socket.getsockname())))
        guard = guard_for(run.settings, boot.own_addresses)
        self._resolver = Resolver(client, guard, lookups_at_once(run.settings.dns_upstream))
        self._connectivity = Connectivity(self._resolver.outage, routes_to_sites(run.settings))
        self._egress = cleanup.enter_context(closing(Egress(run.settings, self._connectivity, ("127.0.0.1", port))))
        self._bandwidth = TokenBucket[CrawlChild]()
        self._rate = RequestBucket[CrawlChild]()
        self._answer_times = AnswerTimes()
        self._capacity = Capacity(run.settings, cores(), self._turns_per_worker())
        self._scheduler = Scheduler(run.settings, queue, opened.pages, self._resolver, run.summary, clock.now())
        self._children = cleanup.enter_context(closing(Children(boot, opened.lock, dns_socket)))
        self._pending_failures: list[tuple[CrawlChild, PendingFailure]] = []
        self._is_stopping = self._is_paused = False
        self._live = Live()
        self._live_at = self._intake_at = self._adjust_at = self._bytes_per_second = 0.0

    def work(self) -> None:
        try:
            self._crawl()
        except StorageError as error:
            self._run.error = self._run.error or error
        self._stop()

    def _crawl(self) -> None:
        while True:
            now = clock.now()
            self._hear(self._children.hear(now), now)
            if self._run.must_stop(now):
                return
            if self._run.read_settings(now):
                self._scheduler.change_settings(self._run.settings)
                self._children.change_settings(self._run.settings)
                self._capacity.change_settings(self._run.settings, self._turns_per_worker())
            if disk_space.is_running_out(self._bytes_per_second, self._run.disk.room(now)):
                raise self._run.disk.reached(now)
            self._children.start_missing(self._capacity.workers, now)
            self._scheduler.change_slots(self._capacity.slots, now)
            self._renew_lease(now)
            self._obey_user(now)
            self._egress.poll(now)
            self._judge_failures(now)
            if now >= self._intake_at:
                self._intake_at = now + TICK_SECONDS
                self._scheduler.take_in_found(now)
            self._scheduler.save(now)
            is_held = self._is_paused or bool(self._scheduler.lease.trouble)
            is_offline = self._connectivity.is_offline or bool(self._egress.trouble)
            self._scheduler.look_ahead(now, is_offline=is_offline, is_paused=is_held)
            self._assign(0 if is_held or self._egress.is_closed else self._free_slots(), now)
            if now >= self._live_at:
                self._live_at = now + LIVE_SECONDS
                self._scheduler.renew(now)
                self._opened.clear_dead_readers()
                self._publish(now)
            if not self._run.settings.forever and self._scheduler.is_finished(now):
                return
            self._children.wait(TICK_SECONDS)

    def _stop(self) -> None:
        self._is_stopping = True
        for child in self._children.living:
            child.channel.send(Stop())
        deadline = clock.now() + KILL_AFTER_SECONDS
        while self._children.living and (now := clock.now()) < deadline:
            self._children.wait(TICK_SECONDS)
            self._hear(self._children.hear(now), now)
        for child in list(self._children.living):
            self._hear(self._children.kill(child), clock.now())
        self._scheduler.wind_up(deadline + WIND_UP_SECONDS)  # with the time that the workers have not used
        self._publish(clock.now())

    def _hear(self, heard: Heard, now: float) -> None:
        for child, message in heard:
            match message:
                case Hello():
                    self._live_at = now
                case WorkerStats():
                    self._meter.add(child.pid, message)
                    self._answer_times.add(message.first_answers)
                    if message.heard_from:
                        self._connectivity.heard_from(message.heard_from, message.heard_at)
                case PendingFailure():
                    self._pending_failures.append((child, message))
                case TunnelOpened(origin, at):
                    self._egress.proxy_outage.opened(origin, at)
                case BytesWanted(debt):
                    self._bandwidth.ask(child, debt)
                case RequestsWanted():
                    self._rate.ask(child)
                case SlotChange(site, is_held):
                    (child.silent.remove if is_held else child.silent.add)(site)
                    self._scheduler.slot_changed(site, now, is_held=is_held)
                case TurnReport():
                    child.sites.remove(message.site)
                    child.silent.discard(message.site)
                    self._scheduler.turn_ended(message, now)
                case SitePace():
                    self._scheduler.pace_changed(message)
                case PutAside(url):
                    log.warning("%s keeps killing its worker, and is put aside until the next visit", url)
                    self._run.summary.first_put_aside = [*self._run.summary.first_put_aside, url][:NAMED_IN_SUMMARY]
                case Log(text):
                    log.error("%s %d: %s", child.role, child.pid, text)
                case Tell(text, subject):
                    self._run.tell_once(text, subject or text)
                case StorageError():  # any other exception is in the log already
                    self._run.error = self._run.error or message
                case None:
                    self._child_lost(child, now)
        for child, count in self._bandwidth.grants(self._run.settings.max_bandwidth, now):
            child.channel.send(BytesGranted(count))
        for child, count in self._rate.grants(self._run.settings.rate, now):
            child.channel.send(RequestsGranted(count))

    def _child_lost(self, child: CrawlChild, now: float) -> None:
        self._live_at = now
        self._meter.latest.pop(child.pid, None)
        is_crash = not (self._run.error or self._is_stopping)
        for site in child.sites:
            self._scheduler.worker_lost(site, now, is_crash=is_crash)
        if is_crash and child.pid:
            log.warning("%s %d is gone; it held %s", child.role, child.pid, ", ".join(sorted(child.sites)) or "no site")

    def _obey_user(self, now: float) -> None:
        blocklists = self._run.blocklists.poll(self._run.settings.blocklist, now)
        if outdated := self._scheduler.read_blocks(blocklists, now):
            self._cancel(lambda site: site in outdated, drops_answers=True)
        if to_end := self._scheduler.check_share.take_turns_to_end():
            self._cancel(lambda site: site in to_end, drops_answers=False)
        if self._opened.directory.paused.exists() != self._is_paused:
            self._is_paused, self._live_at = not self._is_paused, now
            log.info("paused" if self._is_paused else "resumed")
            self._cancel(lambda _: self._is_paused, drops_answers=False)

    def _renew_lease(self, now: float) -> None:
        old = self._scheduler.lease
        self._scheduler.poll(self._live, now)
        if bool((new := self._scheduler.lease).trouble) != bool(old.trouble):
            self._live_at = now
            log.warning("%s", new.trouble or "the coordinator answers again")
            self._cancel(lambda _: bool(new.trouble), drops_answers=False)

    def _cancel(self, is_meant: Callable[[str], bool], *, drops_answers: bool) -> None:
        for worker in self._children.workers:
            if sites := list(filter(is_meant, worker.sites)):
                worker.channel.send(Cancel(sites, drops_answers))

    def _judge_failures(self, now: float) -> None:
        pending_failures, self._pending_failures = self._pending_failures, []
        for child, failure in pending_failures:
            if (is_our_fault := self._egress.is_our_fault(failure, now)) is None:
                self._pending_failures.append((child, failure))
            else:
                child.channel.send(Blame(failure.case, is_our_fault))

    def _assign(self, free_slots: int, now: float) -> None:
        workers, assignments = self._workers_in_use, self._scheduler.assign(free_slots, now)
        conditions = Conditions(
            self._scheduler.is_contended,
            self._scheduler.lease.until,
            self._run.settings.max_bandwidth,
            self._egress.proxy_addresses,
            self._capacity.slots_per_worker,
            self._run.settings.rate,
            self._answer_times.patience,
        )
        for worker in self._children.workers:
            if worker.told != conditions:
                worker.told = conditions
                worker.channel.send(conditions)
        for assignment in assignments:
            worker = min(workers, key=lambda child: child.taken_slots)
            worker.sites.add(assignment.site.name)
            # The commit that began the turn has made these positions safe from a power cut.
            worker.channel.send(Assign(assignment, self._scheduler.drained))

    @property
    def _workers_in_use(self) -> list[CrawlChild]:
        """After a change of --rate, more may be running. Those get no new site."""
        return self._children.workers[: self._capacity.workers]

    def _free_slots(self) -> int:
        in_workers = sum(max(0, self._capacity.slots_per_worker - it.taken_slots) for it in self._workers_in_use)
        return max(0, min(in_workers, self._capacity.slots - sum(it.taken_slots for it in self._children.workers)))

    def _turns_per_worker(self) -> int:
        return open_files.most_turns(self._run.settings.highest("connections"))

    def _load(self, rates: Totals, now: float) -> Load:
        stages = self._scheduler.ready_sites.stages
        in_use = [stats for it in self._workers_in_use if (stats := self._meter.latest.get(it.pid))]
        busy = max(1, sum(bool(worker.taken_slots) for worker in self._children.workers))
        latest = self._meter.latest.values()
        return Load(
            cpu_share=rates.cpu_seconds / min(busy, cores()),
            commit_share=rates.commit_seconds / busy,
            free_slots=self._free_slots(),
            ready=stages["ready"],
            capped=stages["capped"],
            resolving=stages["resolving"],
            pacing=sum(stats.pacing for stats in latest),
            fetching=sum(stats.fetching for stats in latest),
            dns_is_down=self._resolver.outage.is_down,
            is_offline=self._connectivity.is_offline or bool(self._egress.trouble),
            lacks_bandwidth=self._bandwidth.is_limiting(now),
            at_plugin=sum(stats.at_plugin for stats in latest),
            is_at_rate=self._rate.is_limiting(now),
            at_rate=sum(stats.at_rate for stats in latest),
            rate_share=max(rates.requests, self._rate.in_last_second) / (self._run.settings.rate or inf),
            busy_share=sum(stats.busy_share for stats in in_use) / max(1, len(in_use)),
        )

    def _publish(self, now: float) -> None:
        rates, latest = self._meter.rates(now), self._meter.latest.values()
        load, self._bytes_per_second = self._load(rates, now), rates.commit_bytes
        if self._run.settings.rate and now >= self._adjust_at:
            self._adjust_at = now + LIVE_SECONDS
            self._capacity.adjust(load, rates.requests, min(psutil.virtual_memory().available, cgroup.free_memory()))
        processes = [Process("supervisor", os.getpid())]
        processes += [Process("template", it.pid) for it in filter(None, [self._children.forkserver])]
        processes += [Process(it.role, it.pid, sorted(it.sites - it.silent)) for it in self._children.living if it.pid]
        processes += [Process("plugin", stats.plugin_pid) for stats in latest if stats.plugin_pid]
        outage = "network" if load.is_offline else "dns" if load.dns_is_down else None
        outage, egress_trouble = self._egress.trouble or (outage, None)
        outage = "coordinator" if (trouble := self._scheduler.lease.trouble) else outage
        self._live = Live(
            dns_is_down=load.dns_is_down,
            waiting_for="resume" if self._is_paused else outage,
            trouble=trouble,
            egress_trouble=egress_trouble,
            limited_by="network" if trouble else limited_by(load),
            is_crowded=load.capped > 0,
            cores=cores(),
            blocks_obeyed=self._scheduler.blocks_obeyed,
            processes=processes,
            rate=self._run.settings.rate,
            slots_bound=self._capacity.bound,
        )
        self._run.publish(self._live, rates)
