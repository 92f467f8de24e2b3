"""A *check* asks for a site's watched URLs that are due, and for what is new in them. It spends no visit's budget.

Its URLs are marked urgent, which puts them at the heads of the site's ordinary queues. So a check that is cut short
loses nothing: the next check or visit begins with the rest.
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
        self.is_alone = frontier.site.record.history.state != "visiting"  # no visit is due beside it
        stats = self._session.state.stats
        self._answered_before, self._spent_before = stats.answered, stats.requests + stats.sitemaps
        self._taken, self._has_failed = 0, False
        self._session.is_checking = True
        for watch in watches:
            self._put_first(watch)

    def take(self) -> Queued | None:
        session = self._session
        for queue in session.sitemaps, session.first_rechecks, session.new_urls:
            if (head := queue.peek()) and head.entry.urgency:
                self._frontier.checked.add("sitemap " * head.entry.is_sitemap + head.entry.url)
                self._taken += 1
                return queue.take()
        return None

    def finish(self, *, has_failed: bool) -> None:
        """`has_failed` says whether the server has, at some time in this turn."""
        self._session.is_checking = False
        has_answered = self._session.state.stats.answered > self._answered_before
        self._has_failed = self._frontier.has_postponed or (has_failed and not has_answered)

    def has_visit_had_share(self, in_flight: int) -> bool:
        """A visit gets as many requests as the check, or watches that are always due would keep it out for good."""
        stats = self._session.state.stats
        return stats.requests + stats.sitemaps + in_flight - self._spent_before >= max(1, self._taken)

    def report(self, ending: Ending) -> CheckReport:
        has_failed = self._has_failed or ending in ("failing", "wall", "crashing")
        error = self._session.state.stats.last_error or "no answer"
        is_finished = not (self._session.is_checking or self._frontier.has_postponed)
        return CheckReport(is_finished, error if has_failed else None)

    def _put_first(self, watch: Watch) -> None:
        session, urgency = self._session, Urgency.FOLLOW if watch.every else Urgency.FETCH
        url = next(filter(session.has_seen, self._frontier.spellings_of(watch.seed)), watch.seed.url)
        changes = {"is_seed": True, "depth": 0, "source": ""} if watch.is_seed else {}
        if (reading := session.last_reading(url)) and reading.kind != "missing":
            sitemaps.offer(self._frontier, [QueueEntry(url, urgency=urgency, named_by=NamedBy.USER)])
        elif queued := session.among_fetched(url) or session.among_new(url, may_search=True):
            session.move_forward(queued, urgency=max(urgency, queued.entry.urgency), **changes)
        else:
            entry = QueueEntry(url, 0 if watch.is_seed else sitemaps.URL_DEPTH, watch.is_seed, urgency=urgency)
            if watch.is_seed or not isinstance(self._frontier.judge(Link.of(entry)), Refusal):
                session.enqueue(entry)
