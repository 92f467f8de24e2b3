"""One turn of a visit to one site, as a state machine: answers and the time go in, requests and records come out."""

from collections.abc import Callable
from dataclasses import dataclass, field

from crawler.page.recheck import conditions_for
from crawler.page.request import Request
from crawler.page.response import ErrorKind, Failure, Response
from crawler.rules.address_guard import Guard
from crawler.rules.block_index import Blocks
from crawler.rules.scope import Scope
from crawler.rules.trap_detector import Traps
from crawler.settings.model import Settings
from crawler.visit.apply import Outcomes
from crawler.visit.circuit_breaker import CircuitBreaker
from crawler.visit.crash_isolation import MAX_PUT_ASIDE, WAIT_SECONDS, CrashIsolation, Suspects
from crawler.visit.frontier import Frontier
from crawler.visit.gate import NEVER, Closed, Gate, Refused, Wait
from crawler.visit.pins import Pins
from crawler.visit.redirects import Redirects
from crawler.visit.robots import RobotsFiles
from crawler.visit.robots_change import NewRules
from crawler.visit.sitemaps import Sitemaps
from crawler.visit.throttle import Throttles, adjust_pace, obey_retry_after
from crawler.visit.turn import Assignment, Ending, TurnReport
from crawler.web.urls import origin_of
from storage.frontier.session import SiteSession
from storage.frontier.site_state import SiteState
from storage.frontier.url_queue import Queued

TURN_SECONDS = 600  # this and the next hold only while another site is waiting
MAX_CONTENDED_WAIT_SECONDS = 10
MAX_WAIT_SECONDS = 60
CHECKS_AT_A_TIME = 10  # then the worker sees to its other duties


@dataclass(slots=True)
class WorkerContext:
    """What the visits in one worker have in common."""

    settings: Settings
    guard: Guard
    state_of: Callable[[str], SiteState | None]
    suspects: Suspects = field(default_factory=Suspects)


class Visit:
    """Call `next_request` until it gives None after every event, and at `wake_at`."""

    def __init__(self, assignment: Assignment, session: SiteSession, around: WorkerContext, now: float) -> None:
        site, settings = assignment.site, around.settings
        self.site, self.session = site.name, session
        self.pins = Pins(site, assignment.pins, around.guard, now)
        self.in_flight: set[Request] = set()
        self.wake_at = NEVER
        self.must_commit = False  # before a request leaves: no crash may lose a pause or a strike
        self.put_aside: list[str] = []  # URLs that the user has yet to be told of
        self._settings, self._began, self._stats = settings, now, session.state.stats
        self.paces = Throttles(site.name, session.state, settings.delay, around.state_of)
        self.paces.hear(assignment.paces, now)
        self._robots = RobotsFiles(session, settings.agent, self.paces.own)
        scope = Scope(settings, site, [seed.url for seed in assignment.seeds] + session.state.moved_seeds)
        blocks, traps = Blocks(assignment.blocks), Traps(session.visit_state, session.state.traps)
        self._gate = Gate(blocks, scope, traps, self._robots, self.pins, self.paces, settings.max_page_size)
        self._frontier = Frontier(site, session, self._gate, settings)
        self._sitemaps = Sitemaps(site.name, session, self._frontier, scope, settings)
        redirects = Redirects(site.name, session, self._frontier, scope)
        self.outcomes = Outcomes(session, settings, self._gate, self._frontier, redirects, self._sitemaps)
        self._new_rules = NewRules(site.name, session, self._robots, settings.agent)
        self._isolation = CrashIsolation(self._stats, site.history, around.suspects, now)
        self._frontier.offer_entries(assignment.seeds)
        self._ending: Ending | None = None
        self._next: Queued | None = None  # waits at the gate
        self._unstarted: Request | None = None
        self._closed_origins: set[str] = set()
        self._blocked_by = ""
        self._breaker = CircuitBreaker()
        self._lacked_dns = self._is_cancelled = False
        if site.history.interrupted_at:
            self.paces.own.request_started(min(now, site.history.interrupted_at))
            session.visit_state.redirects.clear()  # they were saved before the queue's last changes

    @property
    def is_over(self) -> bool:
        return self._ending is not None and not self.in_flight

    def leave(self, ending: Ending = "paused") -> None:
        self._ending = self._ending or ending

    def cancel(self) -> None:
        """As `leave`, and a request that is still connecting is not sent either."""
        self._is_cancelled = True
        self.leave()

    def report(self, now: float) -> TurnReport:
        self._stats.seconds += now - self._began
        self.session.end_turn(visit_goes_on=self._ending not in ("finished", "budget", "crashing"))
        ending, blocked_by = self._ending or "paused", "" if self._stats.answered else self._blocked_by
        return TurnReport(self.site, ending, self._stats, self.paces.own.ready_at, self.pins.extra_hosts, blocked_by)

    def next_request(self, now: float, is_contended: bool) -> Request | None:
        self.wake_at = NEVER
        if not self._ending and self._new_rules.apply_to_some(now):
            self.wake_at = now
            return None
        for _ in range(CHECKS_AT_A_TIME):
            if not (queued := self._has_room() and self._next_in_line()):
                return None
            is_provisional = bool(queued.entry.source) and not self.session.is_settled(queued.entry.url)
            verdict = self._gate.check(queued, is_provisional, now)
            if self.pins.must_renew or (is_contended and now > self._began + TURN_SECONDS):
                self.leave()
            elif isinstance(verdict, Wait):
                self._wait(verdict.until, now, is_contended)
                return None
            elif not isinstance(verdict, Request):
                self._next = None
                self._turn_away(queued, verdict)
            elif self._isolation.is_fatal(verdict):
                self._put_aside(verdict, now)
            elif self._isolation.must_wait(verdict, now):
                self.wake_at = now + WAIT_SECONDS
                return None
            else:
                return self._issue(verdict, now)
        self.wake_at = now
        return None

    def started(self, now: float) -> bool:
        """The connection stands and the request is about to be sent. False if a pause was asked for meanwhile."""
        request = self._unstarted
        if request is None or self._is_cancelled:
            return False
        if now < max(self.paces.own.ready_at, self.paces.of(request.origin.site).ready_at):
            return False
        self._note_start(request, now)
        return True

    def sent(self, request: Request, now: float) -> None:
        """The gap counts from here, since a busy machine may have held the request up after `started`."""
        for throttle in {self.paces.own, self.paces.of(request.origin.site)}:
            throttle.request_started(now)

    def finished(self, request: Request, response: Response, now: float) -> None:
        self.in_flight.remove(request)
        self.must_commit |= self._isolation.survived(request)
        throttle = self.paces.of(request.origin.site)
        self.must_commit |= obey_retry_after(throttle, response, now)
        if response.error_kind == ErrorKind.OFFLINE:
            throttle.server_struggled(now)  # in case it is the server after all
            self.leave("offline")
        if response.error_kind in (ErrorKind.WITHDRAWN, ErrorKind.OFFLINE):
            if request is self._unstarted:
                self._unstarted = None
            if request.queued:
                self.session.put_back(request.queued)
            return
        if request is self._unstarted:  # an attempt to connect is a knock on the door too
            self._note_start(request, now)
        if response.status:
            self._stats.responses += 1
            self._stats.response_seconds += response.seconds
        entry, is_new = (request.queued.entry, self.session.is_new(request.queued)) if request.queued else (None, False)
        adjust_pace(throttle, entry, response, now, is_new=is_new)
        if response.cookies is not None:
            self.session.visit_state.cookies = response.cookies
        if request.robots_of:
            self._robots_answered(request.robots_of, request.url, response, now)
        elif request.queued:
            self._breaker.note(response, request.queued.entry.attempts, self.paces.own.slowed_seconds)
            if self._breaker.is_open:
                self._ending = "failing"
            self.outcomes.answered(request, request.queued, response, now)

    def _has_room(self) -> bool:
        # The delay runs from a request's start, so no other may be on its way to starting.
        if self._ending or self._unstarted or len(self.in_flight) >= self._settings.connections:
            return False
        return not any(request.robots_of for request in self.in_flight)

    def _next_in_line(self) -> Queued | None:
        self._next = self._next or self._take()
        spent = self._stats.requests + sum(not request.sitemap for request in self.in_flight)
        if self._next and spent < self._settings.pages_per_visit and not self._would_overtake(self._next):
            return self._next
        if not self.in_flight:
            # Without one good answer the site has failed, unless our own DNS may be to blame.
            is_postponed = self.outcomes.has_postponed and (self._stats.answered or self._lacked_dns)
            self._ending = "budget" if self._next else "postponed" if is_postponed else "finished"
        return None

    def _take(self) -> Queued | None:
        if self._sitemaps.lead_the_way and any(request.sitemap for request in self.in_flight):
            return None
        if self._sitemaps.are_next:
            return self._sitemaps.take() or self._frontier.take()
        # A page in flight may yet fill the queue.
        return self._frontier.take() or (None if self.in_flight else self._sitemaps.take())

    def _would_overtake(self, queued: Queued) -> bool:
        """Under --max-depth, a URL must be found by its shortest way first."""
        return self._settings.max_depth is not None and any(
            request.queued and request.queued.entry.depth < queued.entry.depth for request in self.in_flight
        )

    def _wait(self, until: float, now: float, is_contended: bool) -> None:
        patience = MAX_CONTENDED_WAIT_SECONDS if is_contended else max(MAX_WAIT_SECONDS, self._settings.delay)
        if until != NEVER and until - now > patience:
            self.leave()
        else:
            self.wake_at = until

    def _issue(self, request: Request, now: float) -> Request:
        if request.queued:
            self._next = None
            if not request.sitemap:
                self._frontier.requested(request.queued)
                request.conditions = conditions_for(request.queued, self.session)
        self.must_commit |= self._isolation.sending(request, now)
        self._unstarted = request
        self.in_flight.add(request)
        return request

    def _put_aside(self, request: Request, now: float) -> None:
        failure = Failure(ErrorKind.CRASH, f"{request.url} keeps killing its worker")
        self.put_aside.append(request.url)
        self._stats.put_aside += 1
        self.must_commit = True
        if request.robots_of:
            self._robots.close(request.robots_of, failure, now)
        elif request.queued:
            self._next = None
            self.outcomes.note_error(*failure)
            self.outcomes.put_aside(request.queued)
        if self._stats.put_aside >= MAX_PUT_ASIDE:
            self._ending = "crashing"

    def _turn_away(self, queued: Queued, verdict: Refused | Closed) -> None:
        if isinstance(verdict, Refused):
            self._frontier.drop(queued, verdict.reason)
            return
        failure = verdict.failure
        if not queued.entry.is_sitemap:
            self._blocked_by = verdict.blocked_by or self._blocked_by
        if queued.entry.try_http and failure.kind != ErrorKind.ROBOTS:
            self._frontier.fall_back_to_http(queued)
            return
        if verdict.origin not in self._closed_origins:
            self._closed_origins.add(verdict.origin)
            self.outcomes.note_error(*failure)
        if failure.kind in (ErrorKind.NO_SUCH_HOST, ErrorKind.PRIVATE_ADDRESS) or not self._sitemaps.is_own(
            queued.entry
        ):
            self._frontier.drop(queued, failure.kind)
        else:
            self._frontier.pass_over(queued)
            self.outcomes.has_postponed |= failure.kind != ErrorKind.TLS  # a certificate is not mended in minutes
            self._lacked_dns |= failure.kind == ErrorKind.DNS

    def _robots_answered(self, origin: str, url: str, response: Response, now: float) -> None:
        self._robots.answered(origin, url, response, now)
        if (rules := self._robots.rules(origin)) and origin_of(origin + "/").site == self.site:
            self.must_commit |= self.paces.own.obey_crawl_delay(rules.crawl_delay)
            self._new_rules.look_for_changes()
            self._sitemaps.offer_named(origin, rules.sitemaps)

    def _note_start(self, request: Request, now: float) -> None:
        self._unstarted = None
        self.sent(request, now)
