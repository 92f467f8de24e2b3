"""One turn of a visit to one site, as a state machine: answers and the time go in, requests and records come out."""

from collections.abc import Callable
from dataclasses import replace

from crawler.policy import retries
from crawler.policy.exchange import Failure, Request, Response, Trouble
from crawler.policy.frontier import Frontier
from crawler.policy.gate import NEVER, Closed, Gate, Refused, Wait
from crawler.policy.guard import Guard
from crawler.policy.harvest import harvest
from crawler.policy.pace import Pace
from crawler.policy.permissions import Permissions
from crawler.policy.pins import Pins
from crawler.policy.scope import Scope
from crawler.policy.turn import Assignment, Ending, TurnReport
from crawler.settings.model import Settings
from crawler.web import headers, media
from storage.bodies import Undecodable
from storage.lane import Queued
from storage.ledger import Ledger
from storage.records import Entry

TURN_SECONDS = 600  # this and the next hold only while another site is waiting
MAX_CONTENDED_WAIT_SECONDS = 10
MAX_WAIT_SECONDS = 60
CHECKS_AT_A_TIME = 100  # then the worker sees to its other duties


class Visit:
    """Call `next_request` until it gives None after every event, and at `wake_at`."""

    def __init__(
        self,
        assignment: Assignment,
        ledger: Ledger,
        settings: Settings,
        guard: Guard,
        next_request_to: Callable[[str], float],
        now: float,
    ) -> None:
        site = assignment.site
        self.site, self.ledger = site.name, ledger
        self.pins = Pins(site, assignment.pins, guard, now)
        self.in_flight: set[Request] = set()
        self.pages = 0  # stored in this turn, with a 2xx status
        self.wake_at = NEVER
        self.must_commit = False  # a server asked for a pause, and no crash may lose that
        self._settings, self._began, self._tally = settings, now, ledger.state.tally
        self._pace = Pace(ledger.state, settings.delay)
        self._permissions = Permissions(ledger)
        scope = Scope(settings.scope, [seed.url for seed in assignment.seeds] + ledger.state.moved_seeds)
        self._gate = Gate(scope, self._permissions, self.pins, self._pace, settings.max_page_size, next_request_to)
        self._frontier = Frontier(site, ledger, self._gate, settings.pages_per_visit)
        self._frontier.offer_entries(assignment.seeds)
        self._ending: Ending | None = None
        self._next: Queued | None = None  # waits at the gate
        self._unstarted: Request | None = None
        self._closed_origins: set[str] = set()
        self._failing_pages = 0
        self._has_postponed = self._lacked_dns = False
        if site.history.interrupted:
            self._pace.request_started(now)

    @property
    def is_over(self) -> bool:
        return self._ending is not None and not self.in_flight

    def leave(self, ending: Ending = "paused") -> None:
        self._ending = self._ending or ending

    def note_error(self, reason: str, words: str) -> None:
        self.ledger.batch.counters.count_error(str(reason))
        self._tally.last_error = words

    def report(self, now: float) -> TurnReport:
        self._tally.seconds += now - self._began
        return TurnReport(self.site, self._ending or "paused", self._tally, self._pace.ready_at, self.pins.needs)

    def next_request(self, now: float, is_contended: bool) -> Request | None:
        self.wake_at = NEVER
        for _ in range(CHECKS_AT_A_TIME):
            if not (queued := self._has_room() and self._next_in_line()):
                return None
            verdict = self._gate.check(queued, now)
            if self.pins.must_renew or (is_contended and now > self._began + TURN_SECONDS):
                self.leave()
            elif isinstance(verdict, Wait):
                self._wait(verdict.until, now, is_contended)
                return None
            elif isinstance(verdict, Request):
                return self._issue(verdict)
            else:
                self._next = None
                self._turn_away(queued, verdict)
        self.wake_at = now
        return None

    def started(self, now: float) -> bool:
        """The connection stands and the request is about to be sent. False if a pause was asked for meanwhile."""
        if now < self._pace.ready_at:
            return False
        self._unstarted = None
        self._pace.request_started(now)
        return True

    def finished(self, request: Request, response: Response, now: float) -> None:
        self.in_flight.remove(request)
        is_withdrawn = response.failure is not None and response.failure.kind == Trouble.WITHDRAWN
        if request is self._unstarted:
            self._unstarted = None
            if not is_withdrawn:  # an attempt to connect is a knock on the door too
                self._pace.request_started(now)
        if is_withdrawn:
            if request.queued:
                self.ledger.put_back(request.queued)
            return
        self._adjust_pace(request, response, now)
        if request.robots_of:
            self._permissions.answered(request.robots_of, request.url, response, now)
            if (crawl_delay := self._permissions.crawl_delay(request.robots_of)) is not None:
                self._pace.obey_crawl_delay(crawl_delay)
        elif request.queued:
            self._page_answered(request.queued, response, now)

    def _has_room(self) -> bool:
        # The delay runs from a request's start, so no other may be on its way to starting.
        if self._ending or self._unstarted or len(self.in_flight) >= self._settings.connections:
            return False
        return not any(request.robots_of for request in self.in_flight)

    def _next_in_line(self) -> Queued | None:
        self._next = self._next or self._frontier.take()
        spent = self._tally.requests + len(self.in_flight)
        if self._next and spent < self._settings.pages_per_visit:
            return self._next
        if not self.in_flight:
            # Without one good answer the site has failed, unless our own DNS may be to blame.
            is_postponed = self._has_postponed and (self._tally.answered or self._lacked_dns)
            self._ending = "budget" if self._next else "postponed" if is_postponed else "finished"
        return None

    def _wait(self, until: float, now: float, is_contended: bool) -> None:
        patience = MAX_CONTENDED_WAIT_SECONDS if is_contended else max(MAX_WAIT_SECONDS, self._settings.delay)
        if until != NEVER and until - now > patience:
            self.leave()
        else:
            self.wake_at = until

    def _issue(self, request: Request) -> Request:
        if request.queued:
            self._next = None
            self._frontier.requested(request.queued)
        self._unstarted = request
        self.in_flight.add(request)
        return request

    def _turn_away(self, queued: Queued, verdict: Refused | Closed) -> None:
        if isinstance(verdict, Refused):
            self._frontier.drop(queued, verdict.reason)
            return
        failure = verdict.failure
        if queued.entry.try_http and failure.kind != Trouble.ROBOTS:
            self._frontier.fall_back_to_http(queued)
            return
        if verdict.origin not in self._closed_origins:
            self._closed_origins.add(verdict.origin)
            self.note_error(*failure)
        if failure.kind in (Trouble.NO_SUCH_HOST, Trouble.PRIVATE_ADDRESS):
            self._frontier.drop(queued, failure.kind)
        else:
            self._frontier.pass_over(queued)
            self._has_postponed |= failure.kind != Trouble.TLS  # a certificate is not mended in minutes
            self._lacked_dns |= failure.kind == Trouble.DNS

    def _adjust_pace(self, request: Request, response: Response, now: float) -> None:
        if response.status:
            self._tally.responses += 1
            self._tally.response_seconds += response.seconds
        if retries.is_robots_worth_repeating(response) if request.robots_of else retries.may_pass(response):
            self._pace.server_struggled(now)
        elif not response.failure:
            self._pace.server_coped()
        asked = response.header("retry-after") if not response.is_good else None
        if asked and (seconds := headers.retry_after(asked, now)):
            self._pace.wait(seconds, now)
            self.must_commit = True

    def _page_answered(self, queued: Queued, response: Response, now: float) -> None:
        entry, is_fresh = queued.entry, self.ledger.is_fresh(queued)
        self._tally.first_fetches += is_fresh
        self._tally.rechecks += not is_fresh
        if not retries.may_pass(response):
            self._failing_pages = 0
        elif not 0 < entry.attempts < retries.PAGE_ATTEMPTS:  # its first failure in this turn
            self._failing_pages += 1
            if self._failing_pages >= retries.FAILING_PAGES_IN_A_ROW:
                self._ending = "failing"

        attempts = entry.attempts + 1
        if retries.may_pass(response) and attempts < retries.PAGE_ATTEMPTS:
            self._tally.last_error = _error_of(entry.url, response)[1]
            self.ledger.put_back(Queued(queued.key, replace(entry, attempts=attempts)))
            return
        if is_fresh and retries.is_outage(response) and attempts < retries.ATTEMPTS_IN_OUTAGE:
            self.ledger.keep_for_later(Queued(queued.key, replace(entry, attempts=attempts)))
            self._has_postponed = True
        else:
            self.ledger.mark_fetched(queued)
        self._record(entry, response, now)

    def _record(self, entry: Entry, response: Response, now: float) -> None:
        if response.failure or response.status >= 400:
            self.note_error(*_error_of(entry.url, response))
        else:
            self._tally.answered += 1
        if response.is_good and not media.is_kept(response.header("content-type")):
            self.ledger.batch.counters.count_skipped("media type")
        elif not response.failure or (response.is_good and response.data):
            self._store(entry, response, now)

    def _store(self, entry: Entry, response: Response, now: float) -> None:
        try:
            reaped = harvest(entry.url, response, self._settings.max_page_size, now)
        except Undecodable:
            self.note_error(Trouble.BAD_RESPONSE, f"damaged compression in {entry.url}")
            return
        self.ledger.store(reaped.arrival)
        self.pages += response.is_good
        self._frontier.follow_links(reaped.links, entry.depth + 1)
        if target := reaped.arrival.page.redirect_to:
            self._frontier.follow_redirect(entry, target)
        for reason, count in ("unusable link", reaped.unusable_links), ("nofollow", reaped.nofollow_links):
            if count:
                self.ledger.batch.counters.count_skipped(reason, count)


def _error_of(url: str, response: Response) -> tuple[str, str] | Failure:
    return response.failure or (f"http {response.status}", f"HTTP {response.status} for {url}")
