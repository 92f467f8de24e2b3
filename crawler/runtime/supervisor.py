"""The supervisor: one loop that keeps the children alive and supplied with sites. It never sees a page."""

import logging
import os
import signal
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass

from crawler.policy.bottleneck import Load, limited_by
from crawler.policy.guard import Guard
from crawler.policy.turn import TurnReport
from crawler.runtime import clock, machine
from crawler.runtime.children import STOP_SIGNALS, Child, Children
from crawler.runtime.gauges import Gauges
from crawler.runtime.lookahead import Lookahead
from crawler.runtime.messages import Assign, Boot, Contended, Fatal, Hello, Log, Message, Pulse, Stop
from crawler.runtime.scheduler import Results, Scheduler
from crawler.settings.model import Settings
from dnscache.client import Client
from dnscache.system import bind_udp
from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.live import Live, Process, write_live
from storage.pages import PageStore
from storage.sites.interface import SiteQueue

TICK_SECONDS = 0.05
LIVE_SECONDS = 1.0
KILL_AFTER_SECONDS = 7.0  # into a stop
LAST_INTAKE_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Outcome:
    results: Results
    pages: int
    seconds: float
    stopped_by: str | None  # None if the work ran out
    error: str | None


class Supervisor:
    def __init__(
        self, directory: CrawlDirectory, lock: int, settings: Settings, queue: SiteQueue, pages: PageStore
    ) -> None:
        self._directory, self._settings, self._queue, self._pages = directory, settings, queue, pages
        self._cleanup = ExitStack()
        # The socket is ours, so that a new DNS cache finds the port, and the queries, of a dead one.
        dns_socket = self._cleanup.enter_context(bind_udp(("127.0.0.1", 0)))
        boot = Boot(str(directory.path.absolute()), settings, machine.own_addresses(), dns_socket.getsockname()[1])
        client = self._cleanup.enter_context(closing(Client(dns_socket.getsockname())))
        self._lookahead = Lookahead(client, Guard(settings.allow_network, boot.own_addresses))
        self._scheduler = Scheduler(settings, queue, pages, self._lookahead)
        self._children = self._cleanup.enter_context(closing(Children(boot, lock, dns_socket)))
        self._began = clock.now()
        self._gauges = Gauges(self._began)
        self._is_contended = self._is_stopping = False
        self._stopped_by: str | None = None
        self._error: str | None = None
        self._live_at = self._intake_at = 0.0

    def run(self, show: Callable[[Live], None]) -> Outcome:
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._on_signal)
        with self._cleanup:
            phases: list[Callable[[], None]] = [lambda: self._crawl(show), self._stop]
            for phase in phases:
                try:
                    phase()
                except StorageError as error:
                    self._error = self._error or str(error)
        seconds = clock.now() - self._began
        return Outcome(self._scheduler.results, self._gauges.total.pages, seconds, self._stopped_by, self._error)

    def _on_signal(self, number: int, _: object) -> None:
        self._stopped_by = self._stopped_by or signal.Signals(number).name

    def _crawl(self, show: Callable[[Live], None]) -> None:
        while True:
            now = clock.now()
            self._hear(self._children.hear(now), now)
            self._check_limits(now)
            if self._stopped_by or self._error:
                return
            self._children.fill_ranks(now)
            if now >= self._intake_at:
                self._intake_at = now + TICK_SECONDS
                self._scheduler.take_in_found()
            self._scheduler.save()
            self._scheduler.look_ahead(now)
            self._assign(now)
            if now >= self._live_at:
                self._live_at = now + LIVE_SECONDS
                self._queue.renew(now)
                show(self._publish(now))
            if not self._settings.forever and self._scheduler.is_finished(now):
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
        self._scheduler.give_all_back()
        deadline = clock.now() + LAST_INTAKE_SECONDS  # the rest stays in the outboxes for the next run
        while clock.now() < deadline and self._scheduler.take_in_found():
            pass
        self._publish(clock.now())

    def _check_limits(self, now: float) -> None:
        if self._settings.duration and now >= self._began + self._settings.duration:
            self._stopped_by = self._stopped_by or "--duration"
        if self._settings.max_pages and self._gauges.total.pages >= self._settings.max_pages:
            self._stopped_by = self._stopped_by or "--max-pages"

    def _hear(self, heard: list[tuple[Child, Message | None]], now: float) -> None:
        for child, message in heard:
            match message:
                case Hello():
                    self._live_at = now
                    child.channel.send(Contended(self._is_contended))
                case Pulse():
                    self._gauges.add(child.pid, message)
                case TurnReport():
                    child.sites.remove(message.site)
                    self._scheduler.turn_ended(message, now)
                case Log(text):
                    log.error("%s %d: %s", child.role, child.pid, text)
                case Fatal(sentence):
                    self._error = self._error or sentence
                case None:
                    self._mourn(child, now)

    def _mourn(self, child: Child, now: float) -> None:
        self._live_at = now
        self._gauges.latest.pop(child.pid, None)
        for site in child.sites:
            self._scheduler.worker_lost(site, now, is_to_blame=not (self._error or self._is_stopping))
        if not self._is_stopping:
            log.warning("%s %d is gone; it held %d sites", child.role, child.pid, len(child.sites))
            for shard in self._pages.all_shards():
                shard.environment.clear_dead_readers()

    def _assign(self, now: float) -> None:
        workers = self._children.workers
        for assignment in self._scheduler.assign(self._free_slots(), now):
            worker = min(workers, key=lambda child: len(child.sites))
            worker.sites.add(assignment.site.name)
            worker.channel.send(Assign(assignment, self._scheduler.drained))
        if self._scheduler.is_contended != self._is_contended:
            self._is_contended = not self._is_contended
            for worker in workers:
                worker.channel.send(Contended(self._is_contended))

    def _free_slots(self) -> int:
        return sum(self._settings.sites_per_worker - len(worker.sites) for worker in self._children.workers)

    def _publish(self, now: float) -> Live:
        rates, total, stages = self._gauges.rates(now), self._gauges.total, self._scheduler.lobby.stages
        busy = max(1, sum(bool(worker.sites) for worker in self._children.workers))
        load = Load(
            cpu_share=rates.cpu_seconds / min(busy, machine.cores()),
            commit_share=rates.commit_seconds / busy,
            free_slots=self._free_slots(),
            ready=stages["ready"],
            blocked=stages["blocked"],
            resolving=stages["resolving"],
            pacing=sum(pulse.pacing for pulse in self._gauges.latest.values()),
            fetching=sum(pulse.fetching for pulse in self._gauges.latest.values()),
            dns_is_down=self._lookahead.outage.is_down,
        )
        processes = [Process("supervisor", os.getpid())]
        processes += [Process("template", template.pid) for template in filter(None, [self._children.template])]
        processes += [Process(it.role, it.pid, sorted(it.sites)) for it in self._children.living if it.pid]
        live = Live(
            self._began,
            rates.pages,
            total.dns_queries,
            total.dns_hits,
            load.dns_is_down,
            limited_by(load),
            processes,
        )
        write_live(self._directory, live)
        return live
