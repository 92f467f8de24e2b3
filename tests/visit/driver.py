"""Plays the worker for a visit, on a clock of its own."""

import heapq
import itertools
from dataclasses import dataclass, replace
from math import inf

from bench.simulation.responses import respond
from crawler.page.http import Response
from crawler.rules.address_guard import Guard
from crawler.settings.model import Settings
from crawler.visit.events import CallPlugin, Commit, Done, Fetch, Log, Resolve, SavePaces, Wake
from crawler.visit.turn import Assignment
from crawler.visit.visit import Visit, WorkerContext
from crawler.web.urls import is_address, target_of
from crawler.worker.transfer import WITHDRAWN
from dnscache.answer import Answer
from storage.db.keys import shard_of
from storage.frontier.session import SiteSession
from storage.sites.records import Seed, Site

ADDRESS = "203.0.113.1"
_site_numbers = itertools.count()


@dataclass
class Sent:
    at: float
    url: str
    answered_at: float

    @property
    def target(self):
        return target_of(self.url)


class Driver:
    def __init__(self, store, answer, seeds=("http://{}/",), **settings):
        name = f"s{next(_site_numbers)}.example"
        self.site = Site(name, name, 1, hosts=[name], visit=1)
        self.seeds = [Seed(url.format(name), try_http=url.startswith("https")) for url in seeds]
        self.store, self.answer, self.settings = store, answer, Settings(**settings)
        self.now, self.sent, self.coming = 1000.0, [], ""
        self.dns = {name: ADDRESS, f"www.{name}": ADDRESS}
        self.waiting_seconds, self.blocks, self.watches = 0, [], []
        self.plugin = self.call_plugin = None  # the second turns a PluginInput into its PluginOutput
        self.faults = None  # a list, where a test expects some
        self.connect_seconds = self.answer_seconds = lambda: 0.01

    @property
    def targets(self):
        return [sent.target for sent in self.sent]

    def page(self, path):
        return self.store.get(self.site.name, f"http://{self.site.name}{path}")

    def visit(self, contended=False):
        """Turn after turn, each begun a little before the site is ready for it."""
        while (report := self.turn(contended)).ending == "paused":
            self.now = max(self.now, report.next_request_at - 5)
        return report

    def revisit(self, **settings):
        """Returns the targets of the next visit, a day later, without robots.txt."""
        self.settings = replace(self.settings, **settings)
        self.site.visit, self.now, self.sent = self.site.visit + 1, self.now + 86_400, []
        self.visit()
        return [it for it in self.targets if it != "/robots.txt"]

    def turn(self, contended=False):
        shard = self.store.shard(shard_of(self.site.name))
        session = SiteSession(shard, self.site.name, self.site.visit)
        guard = Guard(["203.0.113.0/24"], [])
        hosts = self.site.hosts + self.site.history.extra_hosts.hosts
        pins = [guard.pin(self._look_up(host), self.site, self.now - self.waiting_seconds) for host in hosts]
        assignment = Assignment(self.site, self.seeds, pins, self.blocks, watches=self.watches)
        worker = WorkerContext(self.settings, guard, self.store.state, plugin=self.plugin)
        visit = Visit(assignment, session, worker, self.now)
        under_way, order = [], itertools.count()
        while True:
            wake_at, has_news = inf, False
            for event in visit.advance(self.now, is_contended=contended):
                match event:
                    case Fetch(request):
                        heapq.heappush(under_way, (self.now + self.connect_seconds(), next(order), request, None))
                        has_news = True
                    case Resolve(host):
                        visit.resolved(self._look_up(host), self.now)
                        has_news = True
                    case CallPlugin():
                        visit.plugin_returned(event, self.call_plugin(event.input))
                        has_news = True
                    case Wake(at):
                        wake_at = at
                    case Commit(batch, is_urgent=True):
                        shard.commit([batch])
                    case SavePaces(borrowed):
                        for pace in borrowed:
                            self.store.delay_site(pace.site, pace.ready_at)
                    case Log(text):
                        assert self.faults is not None, text
                        self.faults.append(text)
                    case Done(report):
                        self.site.history.extra_hosts = report.extra_hosts
                        return report
            if has_news:
                continue
            if not under_way or wake_at < under_way[0][0]:
                assert wake_at != inf, "the visit waits for nothing"
                self.now = wake_at
                continue
            self.now, _, request, response = heapq.heappop(under_way)
            if response or not visit.may_send(self.now):
                visit.finished(request, response or Response(failure=WITHDRAWN), self.now)
            else:
                self.coming = target_of(request.url)
                self.sent.append(Sent(self.now, request.url, self.now + self.answer_seconds()))
                heapq.heappush(under_way, (self.sent[-1].answered_at, next(order), request, self._respond(request)))

    def _look_up(self, host):
        address = self.dns.get(host, host if is_address(host) else "")
        address = address() if callable(address) else address
        return Answer(host, (address,) if address else (), 300, failed=address is None)

    def _respond(self, request):
        return respond(self.answer, request, self.now, self.sent[-1].answered_at)
