"""One turn of a visit to one site, as a state machine: answers and the time go in, and events come out."""

import dataclasses
import traceback
from collections.abc import Callable
from math import inf

from msgspec import Struct, field

from crawler.page.http import ANSWERED_KINDS, ErrorKind, Failure, Request, Response
from crawler.page.plugin_calls import Plugin, PluginOutput
from crawler.page.process import process
from crawler.page.recheck import Stored
from crawler.rules.address_guard import Guard
from crawler.rules.block_index import Blocks
from crawler.rules.rule import Refusal, SiteContext
from crawler.settings.model import Settings
from crawler.visit import cookies, http_version, plugin, robots_change, sitemaps
from crawler.visit.address_pins import Pins
from crawler.visit.apply import apply, count_request, put_aside
from crawler.visit.check import Check
from crawler.visit.circuit_breaker import OPENS_AT, weigh_answer
from crawler.visit.crash_isolation import MAX_PUT_ASIDE, WAIT_SECONDS, CrashIsolation, Suspects
from crawler.visit.events import CallPlugin, Commit, Done, Event, Fetch, Log, PutAside, Resolve, SavePaces, Wake
from crawler.visit.frontier import Frontier
from crawler.visit.gate import Closed, Gate, Wait
from crawler.visit.issuers import Downloads
from crawler.visit.robots import RobotsFiles
from crawler.visit.tdmrep import TdmrepFiles
from crawler.visit.throttle import Throttles
from crawler.visit.turn import MAX_CONTENDED_WAIT_SECONDS, Assignment, Ending, TurnReport
from crawler.visit.walls import Walls
from dnscache.answer import Answer
from storage.errors import DamagedBody, StorageError
from storage.frontier.records import Queued
from storage.frontier.session import SiteSession
from storage.frontier.site_state import SiteState

TURN_SECONDS = 600  # it holds only while another site is waiting
MAX_WAIT_SECONDS = 60
FIRST_PAGES = 20  # of a site, for which a user may be watching
URLS_AT_A_TIME = 10  # then the worker sees to its other duties


class WorkerContext(Struct):
    """What the visits in one worker have in common."""

    settings: Settings
    guard: Guard
    state_of: Callable[[str], SiteState | None]
    suspects: Suspects = field(default_factory=Suspects)
    downloaded_issuers: Downloads = {}  # since many sites lack the same few
    plugin: Plugin | None = None


class Visit:
    """Call `advance` after each call of another method, and carry out the events that it returns."""

    def __init__(self, assignment: Assignment, session: SiteSession, worker: WorkerContext, now: float) -> None:
        record, settings, state = assignment.site, worker.settings.for_site(assignment.site.name), session.state
        self._settings_given = settings
        if settings.pages_per_link:
            budget = record.budget(settings.pages_per_visit, settings.pages_per_link)
            settings = dataclasses.replace(settings, pages_per_visit=budget)
        self._name, self._session, self._settings, self._began = record.name, session, settings, now
        self._pins = Pins(record, assignment.pins, worker.guard, now)
        self._throttles = Throttles(record.name, state, worker.settings, worker.state_of)
        self._throttles.obey_shared(assignment.paces, now)
        self._robots = robots = RobotsFiles(session, settings.agent, self._throttles.own, worker.downloaded_issuers)
        site = SiteContext(record, settings, Blocks(assignment.blocks), session, robots.rules_for)
        seeds = assignment.seeds + [watch.seed for watch in assignment.watches if watch.is_seed]
        site.add_seeds([seed.url for seed in seeds] + state.moved_seeds)
        self._frontier = Frontier(session, site, robots, now)
        self._tdmrep, self._walls = TdmrepFiles(session, are_read=settings.tdmrep), Walls(self._frontier)
        self._gate = Gate(site, session, robots, self._tdmrep, self._pins, self._throttles)
        self._isolation = CrashIsolation(state, record.history, worker.suspects, now)

        self._plugin = worker.plugin
        self._events: list[Event] = []
        self._ending: Ending | None = None
        self._next: Queued | None = None  # waits at the gate
        self._in_flight: set[Request] = set()
        self._unstarted: Request | None = None
        self._closed_origins: set[str] = set()
        self._blocked_by, self._failures = "", 0
        self._lacked_dns = self._is_cancelled = self._must_commit = False
        self._check = Check(self._frontier, assignment.watches) if record.is_check_due else None
        state.owed_to_visit *= bool(self._check)
        if not (self._check and self._check.is_alone):
            self._frontier.offer_entries(assignment.seeds)
            sitemaps.offer_feeds(self._frontier)
        if record.history.interrupted_at:
            self._throttles.own.request_started(min(now, record.history.interrupted_at))
            session.visit_state.redirects.clear()  # they were saved before the queue's last changes

    def advance(self, now: float, *, is_contended: bool, may_fetch: bool = True) -> list[Event]:
        is_soon = _must_commit_soon(self._session, is_contended)  # now, since the next step may end a check
        try:
            if may_fetch and (wake_at := self._fetch_next(now, is_contended)) != inf:
                self._events.append(Wake(wake_at))
        except Exception as error:
            self._log_fault(self._name, error)
            self.leave("failing")
        events, self._events = [*self._events, *map(Resolve, self._pins.take_lookups())], []
        session, ending = self._session, None if self._in_flight else self._ending
        is_urgent = self._must_commit or bool(ending)
        events.append(Commit(session.batch, session.good_pages, is_urgent, is_soon))
        if self._must_commit or ending:
            events.append(SavePaces(self._throttles.borrowed(), self._throttles.to_share(now)))
        session.good_pages, self._must_commit = 0, False
        return [*events, Done(self._end_turn(ending, now))] if ending else events

    def leave(self, ending: Ending = "paused") -> None:
        """Ends the turn once the requests under way have finished."""
        self._ending = self._ending or ending

    def cancel(self) -> None:
        """As `leave`, and a request that is still connecting is not sent either."""
        self._is_cancelled = True
        self.leave()

    def settings_changed(self, settings: Settings) -> None:
        """A turn keeps the settings that it began with. If they no longer hold, the visit goes on in another."""
        if (own := settings.for_site(self._name)) != self._settings_given:
            self._throttles.own.change_delay(own.delay)
            self.cancel()

    def resolved(self, answer: Answer, now: float) -> None:
        self._pins.resolved(answer, now)

    def may_send(self, now: float) -> bool:
        """The connection stands and the request is about to leave. False if a pause was asked for meanwhile."""
        request = self._unstarted
        if not request or self._is_cancelled or any(now < it.ready_at for it in self._throttles.over(request)):
            return False
        self._unstarted = None
        self.sent(request, now)
        return True

    def sent(self, request: Request, now: float) -> None:
        """The gap counts from here, since a busy machine may have held the request up after `may_send`."""
        for throttle in self._throttles.over(request):
            throttle.request_started(now)

    def finished(self, request: Request, response: Response, now: float) -> None:
        self._in_flight.remove(request)
        self._must_commit |= self._isolation.survived(request)
        try:
            if not self._note_answer(request, response, now):
                return
            if request.prerequisite:
                self._prerequisite_answered(request, response, now)
            else:
                self._page_answered(request, response, now)
        except Exception as error:  # no page may stop a worker
            self._answer_raised(request, response, error)

    def plugin_returned(self, call: CallPlugin, output: PluginOutput | None) -> None:
        """None if the call was withdrawn, so that the page is asked for again."""
        self._in_flight.remove(request := call.request)
        try:
            if output:
                is_control = self._walls.is_control(request.url)
                apply(call.result, request, self._frontier, call.arrived_at, is_control=is_control, output=output)
            elif request.queued:
                self._session.put_back(request.queued)
        except Exception as error:
            self._answer_raised(request, call.result.response, error)

    def _answer_raised(self, request: Request, response: Response, error: Exception) -> None:
        self._log_fault(request.url, error)
        if request.queued:
            count_request(self._session, request.queued, response)
            put_aside(self._session, request.queued, "a fault in sitewalk (see crawl.log)")
        else:
            self.leave("failing")

    def _note_answer(self, request: Request, response: Response, now: float) -> bool:
        """What it tells of the server. False if the request is to count as never made."""
        throttle, queued, session = self._throttles.of(request.origin.site), request.queued, self._session
        self._must_commit |= throttle.obey_retry_after(response, now)
        if response.error_kind == ErrorKind.OFFLINE:
            throttle.back_off(now)  # in case it is the server after all
            self.leave("offline")
        is_void = response.error_kind in (ErrorKind.WITHDRAWN, ErrorKind.OFFLINE)
        if request is self._unstarted:
            self._unstarted = None
            if not is_void:  # an attempt to connect counts towards the delay too
                self.sent(request, now)
        if is_void:
            if queued:
                session.put_back(queued)
            return False
        http_version.note_answer(session.state, request, response, now)
        if response.status:
            self._walls.clock_ahead = response.arrived_at - now
            session.state.stats.responses += 1
            session.state.stats.response_seconds += response.seconds
        throttle.answered(queued and queued.entry, response, now, is_new=bool(queued and session.is_new(queued)))
        if queued:
            slowed_seconds = self._throttles.own.slowed_seconds
            self._failures = weigh_answer(self._failures, response, queued.entry.attempts, slowed_seconds)
            self._ending = "failing" if self._failures >= OPENS_AT else self._ending
        if not queued or request.sitemap:
            cookies.follow_redirect(request, response, session.visit_state)
        return True

    def _page_answered(self, request: Request, response: Response, now: float) -> None:
        try:
            stored = Stored(self._session.page(request.url) if self._may_be_stored(request) else None)
        except DamagedBody:
            stored = Stored(is_damaged=True)
        rules = self._robots.rules_for(request.url)
        signals = (rules.refused_uses(request.url) if rules else []) + self._tdmrep.signals(request.url)
        result = process(request, response, stored, self._settings, signals, self._frontier.resolved_links)
        if self._plugin and (asked := plugin.input_for(self._plugin, result, request, self._frontier)):
            self._in_flight.add(request)
            self._events.append(CallPlugin(asked, request, result, now))
        else:
            apply(result, request, self._frontier, now, is_control=self._walls.is_control(request.url))

    def _may_be_stored(self, request: Request) -> bool:
        """In a first visit, only a URL that is asked for again on account of a wall can have a page."""
        session, state = self._session, self._session.state
        is_control = request.queued is not None and not session.is_new(request.queued)
        return is_control or bool(
            state.recheck_before or state.left_wall_at or session.visit_state.open_evidence.believed
        )

    def _prerequisite_answered(self, request: Request, response: Response, now: float) -> None:
        if request.prerequisite == "tdmrep.json":
            self._tdmrep.answered(request, response)
        else:
            self._robots.answered(request, response, now)
        if (rules := self._robots.rules.get(origin := request.for_origin)) and self._frontier.is_own(origin + "/"):
            self._must_commit |= self._throttles.own.obey_crawl_delay(rules.crawl_delay)
            robots_change.look_for_changes(self._name, self._session, self._robots, self._tdmrep)
            self._must_commit |= self._session.state.applying_from is not None
            if request.prerequisite == "robots.txt":
                sitemaps.offer_named(self._frontier, origin, rules.sitemaps)

    def _fetch_next(self, now: float, is_contended: bool) -> float:
        """Returns when to try again, if no answer comes before."""
        if self._must_commit and self._session.state.applying_from is not None:
            return now  # changed rules reach only the pages that are committed
        if not self._ending and robots_change.apply_to_some_pages(self._session, self._robots, self._tdmrep, now):
            return now
        for _ in range(URLS_AT_A_TIME):
            if not self._has_free_connection():
                return inf
            if not (self._next or self._session.is_checking or self._frontier.order.sort_heads()):
                return now
            if not (queued := self._next_url(now)):
                return inf
            verdict = self._gate.check(queued, now)
            if self._pins.must_renew or (is_contended and now > self._began + TURN_SECONDS):
                self.leave()
            elif isinstance(verdict, Wait):
                longest = MAX_CONTENDED_WAIT_SECONDS if is_contended else max(MAX_WAIT_SECONDS, self._settings.delay)
                if verdict.until == inf or verdict.until - now <= longest:
                    return verdict.until
                self.leave()
            elif isinstance(verdict, Refusal):
                self._next = None
                self._frontier.drop(queued, verdict)
            elif isinstance(verdict, Closed):
                self._next = None
                self._origin_closed(queued, verdict, now)
            elif self._isolation.is_fatal(verdict):
                self._give_up(verdict, now)
            elif self._isolation.must_wait(verdict, now):
                return now + WAIT_SECONDS
            else:
                self._fetch(verdict, now)
                return inf
        return now

    def _has_free_connection(self) -> bool:
        # The delay runs from a request's start, so no other may be on its way to starting.
        if self._ending or self._unstarted or len(self._in_flight) >= self._settings.connections:
            return False
        return not any(request.prerequisite for request in self._in_flight)

    def _next_url(self, now: float) -> Queued | None:
        if self._check and self._session.is_checking:
            self._next = self._next or self._take(now, may_ask_control=True)
            if self._next or self._in_flight:
                return self._next
            self._check.finish(has_failed=bool(self._failures or self._closed_origins))
            if self._walls.is_found or self._check.is_alone:
                self.leave("wall" if self._walls.is_found else "checked")
                return None
        stats = self._session.state.stats
        has_budget = stats.requests + sum(not it.sitemap for it in self._in_flight) < self._settings.pages_per_visit
        self._next = self._next or self._take(now, may_ask_control=has_budget)
        if self._next and has_budget and self._check and self._check.has_visit_had_share:
            self.leave()
            return None
        if self._next and has_budget and not self._would_overtake(self._next):
            return self._next
        if not self._in_flight:
            self._walls.decide_without_control(now)
            # Without one good answer the site has failed, unless our own DNS may be to blame.
            is_postponed = self._frontier.has_postponed and (stats.answered or self._lacked_dns)
            ending: Ending = "budget" if self._next else "postponed" if is_postponed else "finished"
            self._ending = "wall" if self._walls.is_found else ending
        return None

    def _take(self, now: float, *, may_ask_control: bool) -> Queued | None:
        """The next URL in the queue, or a control where the answers so far may be a wall's."""
        walls = self._walls
        if not walls.needs_decision and (queued := self._take_queued()):
            return queued
        visit_goes_on = self._check and self._session.is_checking and not self._check.is_alone
        if self._in_flight or (visit_goes_on and not walls.needs_decision):
            return None
        if may_ask_control and (control := walls.decide(now)):
            self._must_commit = True  # its answer is compared with the stored page
            return control
        return None if walls.is_found else self._take_queued()

    def _take_queued(self) -> Queued | None:
        frontier, check = self._frontier, self._check if self._session.is_checking else None
        while queued := check.take() if check else sitemaps.take_sitemap_or_page(frontier, self._in_flight):
            if not sitemaps.read_instead(frontier, queued):
                self._walls.go_on()
                return queued
        return None

    def _would_overtake(self, queued: Queued) -> bool:
        """Under --max-depth, a URL must be found by its shortest way first."""
        return self._settings.max_depth is not None and any(
            request.queued and request.queued.entry.depth < queued.entry.depth for request in self._in_flight
        )

    def _fetch(self, request: Request, now: float) -> None:
        if request.queued:
            self._next = None
            if self._check:
                self._check.requested()
            if not request.sitemap:
                self._frontier.order.requested(request.queued)
        self._must_commit |= self._isolation.sending(request, now)
        self._unstarted = request
        self._in_flight.add(request)
        self._events.append(Fetch(request))

    def _origin_closed(self, queued: Queued, closed: Closed, now: float) -> None:
        entry, kind = queued.entry, closed.failure.kind
        if not entry.is_sitemap:
            self._blocked_by = closed.blocked_by or self._blocked_by
        if kind not in ANSWERED_KINDS and self._frontier.try_other_spelling(queued, kind, now):
            return
        if closed.origin not in self._closed_origins:
            self._closed_origins.add(closed.origin)
            self._session.count_error(*closed.failure)
            if kind == ErrorKind.WALL and self._frontier.is_own(entry.url):
                self._walls.robots_challenged(closed.failure.words, now)
        if kind in (ErrorKind.NO_SUCH_HOST, ErrorKind.PRIVATE_ADDRESS) or not self._frontier.is_own(entry.url):
            self._frontier.drop(queued, Refusal(kind))
        else:  # however many there are, since the site's other origins may have URLs behind them
            self._frontier.skip(queued)
            self._frontier.has_postponed |= kind != ErrorKind.TLS  # a certificate is not mended in minutes
            self._lacked_dns |= kind == ErrorKind.DNS

    def _give_up(self, request: Request, now: float) -> None:
        session, failure = self._session, Failure(ErrorKind.CRASH, f"{request.url} keeps killing its worker")
        self._events.append(PutAside(request.url))
        session.state.stats.put_aside += 1
        self._must_commit = True
        if request.prerequisite == "tdmrep.json":
            self._tdmrep.give_up(request.for_origin)
        elif request.prerequisite:
            self._robots.close(request.for_origin, failure, now)
        elif request.queued:
            self._next = None
            session.count_error(*failure)
            put_aside(session, request.queued, "it kept killing its worker")
        if session.state.stats.put_aside >= MAX_PUT_ASIDE:
            self._ending = "crashing"

    def _log_fault(self, where: str, error: Exception) -> None:
        if isinstance(error, StorageError):
            raise error
        self._events.append(Log(f"at {where}: {traceback.format_exc()}"))
        self._session.count_error(ErrorKind.INTERNAL, f"a fault in sitewalk at {where} (see crawl.log)")

    def _end_turn(self, ending: Ending, now: float) -> TurnReport:
        state, stats = self._session.state, self._session.state.stats
        stats.seconds += now - self._began
        is_budget_spent = stats.requests >= self._settings.pages_per_visit
        is_over = ending in ("finished", "budget", "crashing") or (ending == "wall" and is_budget_spent)
        if self._check and self._check.is_alone:
            is_over = self._frontier.site.record.history.revisit_at is not None
        has_only_junk = bool(ending == "budget" and self._next and self._frontier.order.is_only_junk_left(self._next))
        self._session.end_turn(visit_goes_on=not is_over)
        state.wall = state.wall if ending in ("wall", "paused", "offline", "checked") else None
        report = TurnReport(self._name, ending, stats, self._throttles.own.ready_at, self._pins.extra_hosts)
        report.blocked_by = "" if stats.answered else self._blocked_by
        report.wall_since, report.is_budget_spent = state.wall.since if state.wall else 0, is_budget_spent
        report.has_only_junk, report.check = has_only_junk, self._check.report(ending) if self._check else None
        return report


def _must_commit_soon(session: SiteSession, is_contended: bool) -> bool:
    """A crash must not undo a back-off, a user awaits a check or first pages, and idle workers await found sites."""
    state = session.state
    is_awaited = not is_contended and (bool(session.batch.found) or state.pages < FIRST_PAGES)
    return is_awaited or session.is_checking or state.backoff_level > 0
