"""A worker: one epoll loop that carries out the events of its visits."""

import heapq
import os
import select
import signal
import time
from collections import defaultdict
from functools import partial
from math import inf
from pathlib import Path

from msgspec import Struct

from crawler.disk_space import DiskLimits
from crawler.page.http import Request
from crawler.plugin.runner import PluginRunner
from crawler.process import clock, open_files
from crawler.process.channel import Channel
from crawler.rules.address_guard import may_search
from crawler.settings.model import Settings
from crawler.visit.events import CallPlugin, Commit, Done, Event, Fetch, Log, PutAside, Resolve, SavePaces, Wake
from crawler.visit.turn import Assignment
from crawler.visit.visit import Visit, WorkerContext
from crawler.worker.committer import Committer
from crawler.worker.fetcher import Connections, Fetcher, Finished
from crawler.worker.messages import (
    Assign,
    Blame,
    Boot,
    BytesGranted,
    BytesWanted,
    Cancel,
    Conditions,
    Hello,
    RequestsGranted,
    RequestsWanted,
    Stop,
    WorkerStats,
)
from crawler.worker.pending_failures import PendingFailures
from crawler.worker.request_logger import RequestLogger
from crawler.worker.routes import guard_for
from crawler.worker.slots import Slots
from dnscache.client import Client
from storage.db.keys import shard_of
from storage.directory import CrawlDirectory
from storage.frontier.session import SiteSession
from storage.request_log import LogWriter
from storage.shards.store import PageStore
from storage.sites.records import Site

STATS_SECONDS = 1.0
QUICK_STATS_SECONDS = 0.05  # while the supervisor counts towards --max-pages
STOP_GRACE_SECONDS = 3.0  # for requests under way
_RETRY_SECONDS = 0.02
_SOCKETS_AT_A_TIME = 128  # so that a worker short of CPU leaves answers with the kernel, and commits on time


class _Turn(Struct):
    site: Site
    visit: Visit
    connections: Connections | None = None  # until its first request
    wake_at: float = inf
    is_waiting: bool = False  # for that time, rather than for an answer


def main(channel: Channel) -> None:
    if boot := channel.wait():
        clock.booted_at = boot.booted_at
        Worker(channel, boot).run()


class Worker:
    def __init__(self, channel: Channel, boot: Boot) -> None:
        self._channel, self._settings = channel, boot.settings
        self._pages = PageStore(CrawlDirectory(Path(boot.directory)), writable=True)
        self._committer = Committer(self._pages, self._disk_limits(), clock.now())
        guard = guard_for(boot.settings, boot.own_addresses)
        self._context = WorkerContext(boot.settings, guard, self._pages.state, plugin=boot.plugin)
        self._pending_failures = PendingFailures(channel)
        keep = boot.settings.keep_log
        writer = LogWriter(self._pages.directory, keep, boot.run_began) if keep else None
        self._request_logger = RequestLogger(writer, lambda words: channel.send(Log(words)))
        self._dns = Client(("127.0.0.1", boot.dns_port))
        self._poller = select.epoll()
        self._fetcher = Fetcher(
            boot.settings,
            self._poller,
            lambda debt: channel.send(BytesWanted(debt)),
            lambda _: channel.send(RequestsWanted()),
        )
        self._plugin = boot.plugin and PluginRunner(boot.plugin, self._poller, channel.send)

        self._turns: dict[str, _Turn] = {}
        self._slots = Slots(channel.send, open_files.most_turns(boot.settings.highest("connections")))
        self._to_advance: dict[str, None] = {}  # sites whose visit has been told something
        self._timers: list[tuple[float, str]] = []
        self._askers: dict[str, set[str]] = defaultdict(set)  # sites, by the host they wait for
        self._to_withdraw: set[str] = set()  # sites whose answers are no longer wanted
        self._leaving: list[tuple[Visit, Request]] = []  # started within the present call to libcurl
        self._told, self._stop_by = Conditions(), inf
        self._stats_at = self._cpu_seconds = self._idle_seconds = 0.0
        self._stats_since = clock.now()
        self._stats = WorkerStats()

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._stop(STOP_GRACE_SECONDS))
        for source in self._channel, self._dns:
            self._poller.register(source, select.EPOLLIN)
        self._channel.send(Hello(os.getpid()))
        self._obey_supervisor()  # a Stop may have come with the Boot
        while self._turns or self._stop_by == inf:
            self._wait_for_sockets()
            if (now := clock.now()) >= self._told.permit_until:
                self._cancel(list(self._turns), drops_answers=True)
            for site, request, response in self._pending_failures.sift(self._take_finished(now), now):
                if response.status and not response.failure:
                    self._stats.heard_from, self._stats.heard_at = response.address, now
                self._visit_of(site).finished(request, response, clock.now())
                if not self._slots.finished(site, request, response):
                    self._visit_of(site).cancel()
            for site, call, output in self._plugin.finished(clock.now()) if self._plugin else ():
                self._visit_of(site).plugin_returned(call, output)
            self._advance_visits(clock.now())
            self._committer.commit_due()
            if now >= self._stats_at:
                self._send_stats(now)
        self._send_stats(clock.now())
        if self._plugin:
            self._plugin.close()

    def _visit_of(self, site: str) -> Visit:
        """It is advanced at the end of this step."""
        self._to_advance[site] = None
        return self._turns[site].visit

    def _wait_for_sockets(self) -> None:
        now = clock.now()
        commit_at = self._committer.schedule.due_at
        wake_at = min(self._fetcher.wake_at, self._dns.wake_at, commit_at, self._stats_at, self._stop_by)
        wake_at = min(wake_at, self._slots.due_at, self._plugin.wake_at if self._plugin else inf)
        if self._timers:
            wake_at = min(wake_at, self._timers[0][0])
        if self._to_advance or self._channel.unsent:
            self._channel.flush()
            wake_at = min(wake_at, now + _RETRY_SECONDS)
        self._fetcher.watch_sockets()
        has_answers = now >= self._dns.wake_at
        ready = self._poller.poll(max(0, wake_at - now), _SOCKETS_AT_A_TIME)
        self._committer.cpu_shortage.waited(waited := clock.now() - now)
        self._idle_seconds += waited
        if not ready and now >= self._slots.due_at:  # while a socket is ready, the silence may be our own
            self._slots.release_silent(self._fetcher.receiving, now)
        for descriptor, events in ready:
            if descriptor == self._channel.fileno():
                self._obey_supervisor()
            elif descriptor == self._dns.fileno():
                has_answers = True
            elif not (self._plugin and descriptor == self._plugin.descriptor):
                self._fetcher.act(descriptor, events)
                self._note_sent()
        for answer in self._dns.collect(clock.now()) if has_answers else ():
            for site in self._askers.pop(answer.host, set()) & self._turns.keys():
                self._visit_of(site).resolved(answer, clock.now())

    def _take_finished(self, now: float) -> list[Finished]:
        finished = self._fetcher.finished()
        self._note_sent()
        if now >= self._stop_by:
            self._to_withdraw.update(self._turns)
            self._pending_failures.excuse_all()
        if self._to_withdraw:
            finished += self._fetcher.withdraw(self._to_withdraw)
            if self._plugin:
                self._plugin.withdraw(self._to_withdraw)
            self._to_withdraw.clear()
        self._request_logger.write()
        for _, request, response in finished:
            self._request_logger.finished(request, response)
            self._stats.received_bytes += response.size
        return finished

    def _may_send(self, site: str, request: Request, address: str) -> bool:
        visit = self._visit_of(site)
        if not self._slots.connected(site, now := clock.now()):
            visit.cancel()
        if may_send := now < self._told.permit_until and visit.may_send(now):
            self._leaving.append((visit, request))
            self._request_logger.sending(request, address)
            self._stats.requests += 1
        return may_send

    def _note_sent(self) -> None:
        while self._leaving:
            visit, request = self._leaving.pop()
            visit.sent(request, clock.now())

    def _obey_supervisor(self) -> None:
        for message in self._channel.receive():
            match message:
                case Assign(assignment, drained):
                    self._committer.drained = drained
                    self._begin(assignment)
                case Conditions(is_contended):
                    if is_contended and not self._told.is_contended:
                        self._to_advance |= dict.fromkeys(self._turns)
                    self._told = message
                    self._slots.follow(message.slots, message.answer_seconds)
                    self._fetcher.follow(message.max_bandwidth, message.proxy_addresses, message.rate)
                case BytesGranted(count):
                    self._fetcher.allowance.grant(count)
                case RequestsGranted(count):
                    self._fetcher.requests.grant(count)
                case Blame():
                    self._pending_failures.judge(message)
                case Cancel(sites, drops_answers):
                    self._cancel(sites, drops_answers=drops_answers)
                case Settings():
                    self._change_settings(message)
                case Stop():
                    self._fetcher.withdraw_waiting(self._turns)
                    self._stop(STOP_GRACE_SECONDS)
        if not self._channel.is_open:
            self._stop(0)

    def _change_settings(self, settings: Settings) -> None:
        self._settings = self._context.settings = settings
        self._committer.limits = self._disk_limits()
        self._slots.most_turns = open_files.most_turns(settings.highest("connections"))
        for site in self._turns:
            self._visit_of(site).settings_changed(settings)
        self._fetcher.withdraw_waiting(self._turns)  # or cancelled requests would spend a lowered rate

    def _disk_limits(self) -> DiskLimits:
        return DiskLimits(self._pages.directory, self._settings.min_free_disk, self._settings.max_disk)

    def _begin(self, assignment: Assignment) -> None:
        site = assignment.site.name
        session = SiteSession(self._pages.shard(shard_of(site)), site, assignment.site.visit)
        self._turns[site] = _Turn(assignment.site, Visit(assignment, session, self._context, clock.now()))
        self._to_advance[site] = None
        if not self._slots.begin(site, assignment.site.history):
            self._visit_of(site).cancel()
        if self._plugin:
            self._plugin.start(clock.now())

    def _cancel(self, sites: list[str], *, drops_answers: bool) -> None:
        for site in self._turns.keys() & sites:
            self._visit_of(site).cancel()
        self._fetcher.withdraw_waiting(set(sites))
        self._to_withdraw.update(sites if drops_answers else ())

    def _stop(self, grace: float) -> None:
        self._stop_by = min(self._stop_by, clock.now() + grace)

    def _advance_visits(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            self._to_advance[heapq.heappop(self._timers)[1]] = None
        for site in self._turns if self._stop_by != inf else ():
            self._visit_of(site).leave()
        sites = [site for site in self._to_advance if site in self._turns]
        may_fetch = not (self._fetcher.is_full or (self._plugin and self._plugin.is_full))
        self._to_advance = {} if may_fetch else dict.fromkeys(sites)
        events: list[tuple[str, Event]] = []
        urgent = []
        for site in sites:
            (turn := self._turns[site]).is_waiting = False
            for event in turn.visit.advance(now, is_contended=self._told.is_contended, may_fetch=may_fetch):
                if isinstance(event, Commit):
                    self._committer.note(site, event, now)
                    self._stats.pages += event.pages
                    urgent += [site] * event.is_urgent
                else:
                    events.append((site, event))
        if urgent:  # together, and before anything else is done
            self._committer.commit(urgent)
        for site, event in events:
            self._carry_out(site, event, now)

    def _carry_out(self, site: str, event: Event, now: float) -> None:
        turn = self._turns[site]
        match event:
            case Fetch(request):
                if not turn.connections:
                    turn.connections = Connections(site, partial(self._may_send, site), self._settings.for_site(site))
                    turn.connections.began = lambda: self._slots.request_began(site, clock.now())
                self._fetcher.start(turn.connections, request)
            case CallPlugin() if self._plugin:
                self._plugin.add(site, event)
            case Wake(at):
                if at != turn.wake_at:
                    heapq.heappush(self._timers, (at, site))
                turn.wake_at, turn.is_waiting = at, True
            case Resolve(host):
                self._askers[host].add(site)
                look_up = self._dns.search if may_search(host, turn.site) else self._dns.ask
                look_up(host, now)
            case SavePaces(borrowed, to_share):
                for pace in borrowed:
                    self._pages.delay_site(pace.site, pace.ready_at)
                for pace in to_share:
                    self._channel.send(pace)
            case Log() | PutAside():
                self._channel.send(event)
            case Done(report):
                del self._turns[site]
                report.late_seconds = self._slots.end(site)
                if turn.connections:
                    turn.connections.close()
                self._channel.send(report)

    def _send_stats(self, now: float) -> None:
        cpu_seconds = time.process_time()
        pacing = sum(turn.is_waiting for turn in self._turns.values())
        stats, self._stats = self._stats, WorkerStats()
        stats.cpu_seconds, self._cpu_seconds = cpu_seconds - self._cpu_seconds, cpu_seconds
        stats.commit_seconds, self._committer.seconds_spent = self._committer.seconds_spent, 0
        stats.commit_bytes, self._committer.bytes_written = self._committer.bytes_written, 0
        if self._plugin:
            stats.at_plugin = sum(not self._turns[site].is_waiting for site in self._plugin.sites)
            stats.plugin_pid = self._plugin.pid
        stats.at_rate, stats.first_answers = self._fetcher.waiting_for_rate, self._slots.take_first_answers()
        stats.pacing, stats.fetching = pacing, len(self._turns) - pacing - stats.at_plugin - stats.at_rate
        stats.busy_share = 1 - self._idle_seconds / max(now - self._stats_since, QUICK_STATS_SECONDS)
        self._idle_seconds, self._stats_since = 0, now
        self._channel.send(stats)
        self._stats_at = now + (QUICK_STATS_SECONDS if self._settings.max_pages else STATS_SECONDS)
