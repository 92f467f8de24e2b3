"""Plays the supervisor's loop and one worker's on a clock of its own. The scheduler, visits and stores are real."""

import heapq
from dataclasses import dataclass
from itertools import count, islice
from math import inf
from typing import Protocol, cast

from bench.simulation.responses import respond
from bench.web.http import Hit, Reply
from crawler.page.http import ErrorKind, Failure, Request, Response
from crawler.rules.address_guard import Guard
from crawler.settings.model import Settings
from crawler.supervisor.connectivity import Connectivity
from crawler.supervisor.queue_client import LocalClient
from crawler.supervisor.resolver import Resolver
from crawler.supervisor.scheduler import Scheduler
from crawler.supervisor.summary import Summary
from crawler.visit.events import Commit, Done, Event, Fetch, Log, PutAside, Resolve, SavePaces, Wake
from crawler.visit.visit import Visit, WorkerContext
from crawler.worker.commit_schedule import LONG_SECONDS, SHORT_SECONDS
from crawler.worker.messages import PendingFailure
from crawler.worker.pending_failures import may_be_our_fault
from crawler.worker.routes import Route
from dnscache.answer import Answer
from dnscache.client import Client
from storage.db.keys import shard_of
from storage.frontier.session import SiteSession
from storage.live import Live
from storage.shards.store import PageStore
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.tables import due_time
from storage.sites.watches import TIMERS

TICK_SECONDS = 0.5


class World(Protocol):
    """The servers, whose addresses are in 203.0.113.0/24. It also plays the DNS client."""

    def answer(self, hit: Hit) -> Reply | Failure | None: ...
    def latency(self, host: str) -> float: ...
    def kills_worker(self, request: Request) -> bool: ...
    def route_to(self, address: str) -> Route: ...
    def look_up(self, host: str) -> Answer: ...
    def ask(self, host: str, now: float) -> None: ...
    def collect(self, now: float) -> list[Answer]: ...


@dataclass
class Job:
    site: str
    visit: Visit
    wake_at: float = inf
    commit_at: float = inf


class SimulatedCrawl:
    def __init__(self, world: World, settings: Settings, queue: LocalSiteQueue, pages: PageStore, now: float) -> None:
        self.world, self.settings, self.queue, self.pages, self.now = world, settings, queue, pages, now
        self.failed: set[str] = set()
        self.put_aside: set[str] = set()
        self.crashes = 0
        self._guard, self._order = Guard(["203.0.113.0/24"], []), count()
        self.restart()

    def restart(self) -> None:
        """As after kill -9 of everything: all that was not committed is lost."""
        self.world.collect(self.now)
        resolver = Resolver(cast(Client, self.world), self._guard, 1000)
        self._connectivity = Connectivity(resolver.outage, self.world.route_to)
        self._scheduler = Scheduler(self.settings, LocalClient(self.queue), self.pages, resolver, Summary(), self.now)
        self._new_worker()

    def kill_worker(self) -> None:
        self.crashes += 1
        for site in self._jobs:
            self._scheduler.worker_lost(site, self.now, is_crash=True)
        self._new_worker()

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs)

    def run_until(self, end: float) -> None:
        while self.now < end:
            self._deliver()
            self._supervise()
            for job in list(self._jobs.values()):
                self._advance(job)
            self._scheduler.save(self.now)
            self.now = min(end, self._next_moment())

    def _new_worker(self) -> None:
        self._context = WorkerContext(self.settings, self._guard, self.pages.state)
        self._jobs: dict[str, Job] = {}
        self._answers: list[tuple[float, int, Job, Request, Response, float]] = []
        self._pending_failures: list[tuple[PendingFailure, Job, Request, Response]] = []
        self._has_committed = True

    def _supervise(self) -> None:
        scheduler = self._scheduler
        scheduler.poll(Live(), self.now)
        if self._has_committed:
            self._has_committed = scheduler.take_in_found(self.now)
        scheduler.save(self.now)
        scheduler.renew(self.now)
        for name in scheduler.check_share.take_turns_to_end():
            self._jobs[name].visit.cancel()
        scheduler.look_ahead(self.now, is_offline=self._connectivity.is_offline)
        self.failed |= scheduler.summary.first_failed.keys()
        scheduler.summary.first_failed.clear()
        for assignment in scheduler.assign(self.settings.slots - len(self._jobs), self.now):
            site = assignment.site
            session = SiteSession(self.pages.shard(shard_of(site.name)), site.name, site.visit)
            self._jobs[site.name] = Job(site.name, Visit(assignment, session, self._context, self.now))

    def _deliver(self) -> None:
        while self._answers and self._answers[0][0] <= self.now:
            _, _, job, request, response, sent_at = heapq.heappop(self._answers)
            if may_be_our_fault(response):
                failure = PendingFailure(0, request.origin.host, request.addresses, sent_at, self.now)
                self._pending_failures.append((failure, job, request, response))
            elif self.world.kills_worker(request):
                self.kill_worker()
            else:
                self._connectivity.heard_from(response.address, self.now)
                self._finish(job, request, response)
        for held in list(self._pending_failures):
            failure, job, request, response = held
            if (is_ours := self._connectivity.is_our_fault(failure, self.now)) is not None:
                self._pending_failures.remove(held)
                self._finish(job, request, Response(failure=Failure(ErrorKind.OFFLINE, "")) if is_ours else response)

    def _finish(self, job: Job, request: Request, response: Response) -> None:
        job.visit.finished(request, response, self.now)
        job.commit_at = min(job.commit_at, self.now + LONG_SECONDS)

    def _advance(self, job: Job) -> None:
        """Until it has to wait."""
        job.wake_at, has_news = self.now, False
        while job.site in self._jobs and (has_news or job.wake_at <= self.now):
            job.wake_at, has_news = inf, False
            for event in job.visit.advance(self.now, is_contended=self._scheduler.is_contended):
                has_news |= isinstance(event, Fetch | Resolve)
                self._carry_out(job, event)

    def _carry_out(self, job: Job, event: Event) -> None:
        match event:
            case Fetch(request):
                assert job.visit.may_send(self.now)
                latency = self.world.latency(request.origin.host)
                response = respond(self.world.answer, request, self.now, self.now + latency)
                heapq.heappush(self._answers, (self.now + latency, next(self._order), job, request, response, self.now))
            case Resolve(host):
                job.visit.resolved(self.world.look_up(host), self.now)
            case Wake(at):
                job.wake_at = at
            case Commit(batch, _, is_urgent) if is_urgent or self.now >= job.commit_at:
                self._has_committed |= bool(batch.found)
                self.pages.shard(index := shard_of(job.site)).commit([batch], self._scheduler.drained[index])
                job.commit_at = inf
            case Commit(is_soon=True) if job.commit_at != inf:
                job.commit_at = min(job.commit_at, self.now + SHORT_SECONDS)
            case SavePaces(borrowed):
                for pace in borrowed:
                    self.pages.delay_site(pace.site, pace.ready_at)
            case PutAside(url):
                self.put_aside.add(url)
            case Log(text):
                raise AssertionError(text)
            case Done(report):
                del self._jobs[job.site]
                self._scheduler.turn_ended(report, self.now)

    def _next_moment(self) -> float:
        moments = [moment for job in self._jobs.values() for moment in (job.wake_at, job.commit_at)]
        moments += [answer[0] for answer in self._answers[:1]]
        has_free_slot = len(self._jobs) < self.settings.slots
        if (
            self._pending_failures
            or self._has_committed
            or (has_free_slot and not self._scheduler.ready_sites.is_empty)
        ):
            moments.append(self.now + TICK_SECONDS)
        if has_free_slot and (due := self.queue.next_due()) is not None:
            moments.append(max(due + 0.001, self.now + TICK_SECONDS))
        for key, _ in islice(self.queue.table("seeds", TIMERS), 1):
            moments.append(max(due_time(key[len(TIMERS) - 1 :]) + 0.001, self.now + TICK_SECONDS))
        if self._scheduler.ready_sites.ready_checks:
            moments.append(self.now + TICK_SECONDS)
        return min(moments, default=inf)
