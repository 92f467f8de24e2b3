"""A worker: one epoll loop that does the I/O for a list of visits."""

import heapq
import os
import select
import signal
import time
import traceback
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from crawler.page.request import Request
from crawler.page.response import ErrorKind
from crawler.process import clock
from crawler.process.channel import Channel
from crawler.rules.address_guard import Guard
from crawler.visit.gate import NEVER
from crawler.visit.turn import Assignment
from crawler.visit.visit import Visit, WorkerContext
from crawler.worker.committer import Committer
from crawler.worker.fetcher import Connections, Fetcher, Finished
from crawler.worker.messages import (
    Assign,
    Boot,
    Cancel,
    Contended,
    Hello,
    Log,
    Permit,
    PutAside,
    Stop,
    Verdict,
    WorkerStats,
)
from crawler.worker.pending_failures import PendingFailures
from crawler.worker.request_logger import RequestLogger
from dnscache.client import Client
from storage.db.keys import shard_of
from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.frontier.session import SiteSession
from storage.request_log import LogWriter
from storage.shards.store import PageStore

STATS_SECONDS = 1.0
QUICK_STATS_SECONDS = 0.05  # while the supervisor counts towards --max-pages
STOP_GRACE_SECONDS = 3.0  # for requests under way
_RETRY_SECONDS = 0.02
_EVENTS_AT_A_TIME = 128  # so that a worker short of CPU leaves answers with the kernel, and commits on time


@dataclass(slots=True)
class _Job:
    visit: Visit
    session: Connections
    alarm_at: float = NEVER


def main(channel: Channel) -> None:
    if boot := channel.wait():
        clock.booted_at = boot.booted_at
        Worker(channel, boot).run()


class Worker:
    def __init__(self, channel: Channel, boot: Boot) -> None:
        self._channel, self._settings = channel, boot.settings
        self._pages = PageStore(CrawlDirectory(Path(boot.directory)), writable=True)
        self._committer = Committer(self._pages, boot.settings.min_free_disk)
        guard = Guard(boot.settings.allow_network, boot.own_addresses)
        self._context = WorkerContext(boot.settings, guard, self._pages.state)
        self._pending_failures = PendingFailures(channel)
        keep = boot.settings.keep_log
        writer = LogWriter(self._pages.directory, keep, boot.run_began) if keep else None
        self._request_logger = RequestLogger(writer, lambda words: channel.send(Log(words)))
        self._dns = Client(("127.0.0.1", boot.dns_port))
        self._poller = select.epoll()
        self._fetcher = Fetcher(boot.settings, self._poller)
        self._jobs: dict[str, _Job] = {}
        self._to_advance: dict[str, None] = {}  # sites whose visit has had an event
        self._alarms: list[tuple[float, str]] = []
        self._askers: dict[str, set[str]] = defaultdict(set)  # sites, by the host they wait for
        self._to_withdraw: set[str] = set()  # sites whose answers are no longer wanted
        self._leaving: list[tuple[Visit, Request]] = []  # started within the present call to libcurl
        self._is_contended = False
        self._stop_by = NEVER
        self._permit_until = 0.0
        self._stats_at = self._cpu_seconds = 0.0
        self._stats = WorkerStats()

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._stop(STOP_GRACE_SECONDS))
        for source in self._channel, self._dns:
            self._poller.register(source, select.EPOLLIN)
        self._channel.send(Hello(os.getpid()))
        self._obey_supervisor()  # a Stop may have come with the Boot
        while self._jobs or self._stop_by == NEVER:
            self._wait_for_events()
            if (now := clock.now()) >= self._permit_until:
                self._cancel(list(self._jobs), drops_answers=True)
            for judged in self._pending_failures.sift(self._take_finished(now), now):
                self._deliver(judged, now)
            self._advance_visits()
            if clock.now() >= self._committer.due_at:
                self._committer.commit_all()
            if now >= self._stats_at:
                self._send_stats(now)
        self._send_stats(clock.now())

    def _wait_for_events(self) -> None:
        now = clock.now()
        wake_at = min(self._fetcher.wake_at, self._dns.wake_at, self._committer.due_at, self._stats_at, self._stop_by)
        if self._alarms:
            wake_at = min(wake_at, self._alarms[0][0])
        if self._to_advance or self._channel.unsent:
            self._channel.flush()
            wake_at = min(wake_at, now + _RETRY_SECONDS)
        self._fetcher.watch_sockets()
        has_answers = now >= self._dns.wake_at
        for descriptor, events in self._poller.poll(max(0, wake_at - now), _EVENTS_AT_A_TIME):
            if descriptor == self._channel.fileno():
                self._obey_supervisor()
            elif descriptor == self._dns.fileno():
                has_answers = True
            else:
                self._fetcher.act(descriptor, events)
                self._note_sent()
        if has_answers:
            self._take_addresses(clock.now())

    def _take_finished(self, now: float) -> list[Finished]:
        finished = self._fetcher.finished()
        self._note_sent()
        if now >= self._stop_by:
            self._to_withdraw.update(self._jobs)
            self._pending_failures.excuse_all()
        if self._to_withdraw:
            finished += self._fetcher.withdraw(self._to_withdraw)
            self._to_withdraw.clear()
        self._request_logger.write()
        for _, request, response in finished:
            self._request_logger.finished(request, response)
            self._stats.received_bytes += response.size
        return finished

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
                case Contended(is_contended):
                    self._is_contended = is_contended
                    self._to_advance |= dict.fromkeys(self._jobs if is_contended else ())
                case Verdict():
                    self._pending_failures.judge(message)
                case Cancel(sites, drops_answers):
                    self._cancel(sites, drops_answers=drops_answers)
                case Permit(until):
                    self._permit_until = until
                case Stop():
                    self._stop(STOP_GRACE_SECONDS)
        if not self._channel.is_open:
            self._stop(0)

    def _cancel(self, sites: list[str], *, drops_answers: bool) -> None:
        for site in self._jobs.keys() & sites:
            self._jobs[site].visit.cancel()
            self._to_advance[site] = None
        self._to_withdraw.update(sites if drops_answers else ())

    def _stop(self, grace: float) -> None:
        self._stop_by = min(self._stop_by, clock.now() + grace)

    def _begin(self, assignment: Assignment) -> None:
        site = assignment.site.name
        session = SiteSession(self._pages.shard(shard_of(site)), site, assignment.site.visit)
        visit = Visit(assignment, session, self._context, clock.now())

        def started(request: Request, address: str) -> bool:
            self._to_advance[site] = None
            if may_send := (now := clock.now()) < self._permit_until and visit.started(now):
                self._leaving.append((visit, request))
                self._request_logger.sending(request, address)
                self._stats.requests += 1
            return may_send

        self._jobs[site] = _Job(visit, Connections(site, started, session.visit_state.cookies))
        self._to_advance[site] = None

    def _take_addresses(self, now: float) -> None:
        for answer in self._dns.collect(now):
            for site in self._askers.pop(answer.host, set()) & self._jobs.keys():
                self._jobs[site].visit.pins.resolved(answer, now)
                self._to_advance[site] = None

    def _deliver(self, finished: Finished, now: float) -> None:
        if finished.response.status and not finished.response.failure:
            self._stats.heard_from, self._stats.heard_at = finished.response.address, now
        visit = self._jobs[finished.site].visit
        self._to_advance[finished.site] = None
        pages = visit.outcomes.pages
        try:
            visit.finished(finished.request, finished.response, clock.now())
        except Exception as error:  # no page may stop a worker
            self._note_bug(visit, finished.request.url, error)
            if finished.request.robots_of:
                visit.leave("failing")
        self._stats.pages += visit.outcomes.pages - pages

    def _advance_visits(self) -> None:
        now = clock.now()
        while self._alarms and self._alarms[0][0] <= now:
            self._to_advance[heapq.heappop(self._alarms)[1]] = None
        if self._stop_by != NEVER:
            for job in self._jobs.values():
                job.visit.leave()
            self._to_advance |= dict.fromkeys(self._jobs)
        jobs = [self._jobs[site] for site in self._to_advance if site in self._jobs]
        self._to_advance = {}
        for job in jobs:
            self._advance(job, now)
            self._committer.note(job.visit.site, job.visit.session.batch, now)
        if urgent := [job for job in jobs if job.visit.is_over or job.visit.must_commit]:
            self._commit_and_report(urgent, now)

    def _advance(self, job: _Job, now: float) -> None:
        visit = job.visit
        if self._fetcher.is_full:
            self._to_advance[visit.site] = None
            return
        try:
            request = visit.next_request(now, self._is_contended)
        except Exception as error:
            self._note_bug(visit, visit.site, error)
            visit.leave("failing")
            return
        if request:
            self._fetcher.start(job.session, request)
        while visit.pins.to_look_up:
            host = visit.pins.to_look_up.pop()
            self._askers[host].add(visit.site)
            self._dns.ask(host, now)
        if visit.wake_at not in (NEVER, job.alarm_at):
            job.alarm_at = visit.wake_at
            heapq.heappush(self._alarms, (visit.wake_at, visit.site))

    def _commit_and_report(self, jobs: list[_Job], now: float) -> None:
        reports = [job.visit.report(now) for job in jobs if job.visit.is_over]
        self._committer.commit([job.visit.site for job in jobs])
        for job in jobs:
            job.visit.must_commit = False
            while job.visit.put_aside:
                self._channel.send(PutAside(job.visit.put_aside.pop()))
            for site, pace in job.visit.paces.borrowed.items():
                self._pages.delay_site(site, pace.ready_at)
            for shared in job.visit.paces.to_share(now):
                self._channel.send(shared)
        for report in reports:
            self._jobs.pop(report.site).session.close()
            self._channel.send(report)

    def _note_bug(self, visit: Visit, where: str, error: Exception) -> None:
        if isinstance(error, StorageError):
            raise error
        visit.outcomes.note_error(ErrorKind.INTERNAL, f"a fault in sitewalk at {where} (see crawl.log)")
        self._channel.send(Log(f"at {where}: {traceback.format_exc()}"))

    def _send_stats(self, now: float) -> None:
        cpu_seconds = time.process_time()
        pacing = sum(job.visit.wake_at != NEVER for job in self._jobs.values())
        stats, self._stats = self._stats, WorkerStats()
        stats.cpu_seconds, self._cpu_seconds = cpu_seconds - self._cpu_seconds, cpu_seconds
        stats.commit_seconds, self._committer.seconds_spent = self._committer.seconds_spent, 0
        stats.commit_bytes, self._committer.bytes_written = self._committer.bytes_written, 0
        stats.pacing, stats.fetching = pacing, len(self._jobs) - pacing
        self._channel.send(stats)
        self._stats_at = now + (QUICK_STATS_SECONDS if self._settings.max_pages else STATS_SECONDS)
