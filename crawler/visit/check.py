"""A *check* asks for a site's watched URLs that are due, and for what is new in them. It spends no visit's budget.

Its URLs are marked urgent, which puts them at the heads of the site's ordinary queues. So a check may take several
turns, and one that is cut short loses nothing.

A visit that is due is owed as many requests as the check has made, and gets them before the next check begins.
Otherwise watches that are always due would keep it out for good.
"""

from crawler.rules.rule import Link, Refusal
from crawler.visit import sitemaps
from crawler.visit.frontier import Frontier
from crawler.visit.turn import CheckReport, Ending
from storage.frontier.records import NamedBy, Queued, QueueEntry, Urgency
from storage.sites.records import Watch


class Check:
    def __init__(self, frontier: Frontier, watches: list[Watch]) -> None:
        self._frontier, self._session = frontier, frontier.session
        record, state = frontier.site.record, frontier.session.state
        self.is_alone = record.history.state != "visiting"  # no visit is due beside it
        self._answered_before, self._has_failed = state.stats.answered, False
        goes_on = record.watching is not None and record.watching.is_unfinished
        self._session.is_checking = self._has_begun = goes_on or self.is_alone or not state.owed_to_visit
        if not goes_on:
            state.check_began = state.next_position
        self._watches = watches if self._has_begun else []
        for watch in self._watches:
            self._put_first(watch)

    @property
    def has_visit_had_share(self) -> bool:
        return not self._session.state.owed_to_visit

    def take(self) -> Queued | None:
        session = self._session
        for queue in session.sitemaps, session.first_rechecks, session.new_urls:
            if (head := queue.peek()) and head.entry.urgency:
                return queue.take()
        return None

    def requested(self) -> None:
        """For each request of the turn, but those for robots.txt."""
        state, step = self._session.state, 1 if self._session.is_checking else -1
        state.owed_to_visit = 0 if self.is_alone else max(0, state.owed_to_visit + step)

    def finish(self, *, has_failed: bool) -> None:
        """`has_failed` says whether the server has, at some time in this turn."""
        self._session.is_checking = False
        has_answered = self._session.state.stats.answered > self._answered_before
        self._has_failed = not has_answered and (has_failed or self._frontier.has_postponed)

    def report(self, ending: Ending) -> CheckReport:
        report = CheckReport(self._has_begun, is_finished=not self._session.is_checking)
        if self._has_failed or ending in ("failing", "wall", "crashing"):
            report.error = self._session.state.stats.last_error or "no answer"
        if report.is_finished:
            report.unanswered = [it.seed.url for it in self._watches if not (it.every or self._has_answer(it))]
        return report

    def _has_answer(self, watch: Watch) -> bool:
        """A refusal by a URL rule is one too."""
        session, url = self._session, self._url_of(watch)
        if queued := session.among_fetched(url):
            return queued.entry.error_reason != "error" and not self._has_failed
        return not session.is_waiting(url)

    def _url_of(self, watch: Watch) -> str:
        return next(filter(self._session.has_seen, self._frontier.spellings_of(watch.seed)), watch.seed.url)

    def _put_first(self, watch: Watch) -> None:
        session, url, urgency = self._session, self._url_of(watch), Urgency.FOLLOW if watch.every else Urgency.FETCH
        changes = {"is_seed": True, "depth": 0, "source": ""} if watch.is_seed else {}
        if (reading := session.last_reading(url)) and reading.is_xml:
            sitemaps.offer(self._frontier, [QueueEntry(url, urgency=urgency, named_by=NamedBy.USER)])
        elif queued := session.among_fetched(url) or session.among_new(url, may_search=True):
            if queued.entry.urgency < urgency:  # or it keeps its place
                session.move_forward(queued, urgency=urgency, **changes)
        else:
            entry = QueueEntry(url, 0 if watch.is_seed else sitemaps.URL_DEPTH, watch.is_seed, urgency=urgency)
            if watch.is_seed or not isinstance(self._frontier.judge(Link.of(entry)), Refusal):
                session.enqueue(entry)
