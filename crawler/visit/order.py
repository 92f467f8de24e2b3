"""Which of a site's queued URLs is next.

New URLs and rechecks alternate, so that they share the budget. Deferred ones of either kind wait for all the others,
but for a sample now and then. A URL is ranked when it is queued, and moved back once it reaches the head of its queue
if its shape has done worse meanwhile. Only news moves it forward, so it is written only a few times.
`rechecks.py` orders the rechecks among themselves.
"""

from msgspec.structs import replace

from crawler.rules import shapes, yields
from crawler.rules.rule import Link, Refusal, SiteContext
from crawler.rules.url_rules import judge
from crawler.visit import history
from crawler.visit.rechecks import Rechecks
from storage.frontier.records import Queued, Worth
from storage.frontier.url_queue import UrlQueue

SAMPLE_EVERY = 20  # requests
MOVES_AT_A_TIME = 200  # then the worker sees to its other duties


class Order:
    def __init__(self, site: SiteContext, now: float) -> None:
        self._site, self._session, self._rechecks = site, site.session, Rechecks(site, now)
        self._new_ahead = site.session.state.stats.first_fetches - site.session.state.stats.rechecks

    def sort_heads(self) -> bool:
        """Call it before `take`. False if it has more to move."""
        session, moves = self._session, 0
        while self._rechecks.give_level():
            if (moves := moves + 1) >= MOVES_AT_A_TIME:
                return False
        for queue in session.new_urls, session.deferred_urls, self._rechecks:
            while (queued := queue.peek()) and self._move_back(queued):
                if (moves := moves + 1) >= MOVES_AT_A_TIME:
                    return False
        return True

    def take(self) -> Queued | None:
        session = self._session
        preferred, deferred = (session.new_urls, self._rechecks), (session.deferred_urls, session.deferred_rechecks)
        is_time_to_sample = session.visit_state.since_sample >= SAMPLE_EVERY - 1
        first, second = (deferred, preferred) if is_time_to_sample else (preferred, deferred)
        queued = self._take_either(*first) or self._take_either(*second)
        if queued and queued.entry.is_repeat and session.is_from_earlier_visit(queued):  # its cookie is gone
            return Queued(queued.key, replace(queued.entry, is_repeat=False))
        return queued

    def requested(self, queued: Queued) -> None:
        session = self._session
        if session.is_checking:
            return
        self._new_ahead += 1 if session.is_new(queued) else -1
        session.visit_state.since_sample = 0 if session.is_deferred(queued) else session.visit_state.since_sample + 1

    def note_hit(self, queued: Queued) -> None:
        """A good sample is followed by another."""
        if self._session.is_deferred(queued):
            self._session.visit_state.since_sample = SAMPLE_EVERY

    @property
    def has_only_deferred(self) -> bool:
        return not (self._session.new_urls.peek() or self._rechecks.peek())

    def is_only_junk_left(self, taken: Queued) -> bool:
        """`taken` is the next URL."""
        return self.has_only_deferred and self._session.is_deferred(taken) and self._is_poor(taken)

    def _is_poor(self, queued: Queued) -> bool:
        return yields.expected(self._session.profile, yields.shapes_in(queued.entry).names).is_poor

    def _take_either(self, new_urls: UrlQueue, rechecks: Rechecks | UrlQueue) -> Queued | None:
        return (rechecks.take() or new_urls.take()) if self._new_ahead > 0 else (new_urls.take() or rechecks.take())

    def _move_back(self, queued: Queued) -> bool:
        session, entry, link = self._session, queued.entry, Link.of(queued.entry)
        if entry.is_seed:
            return False
        if not session.is_new(queued):
            # A page that was useful keeps its place, whatever its shape.
            is_junk = entry.worth != Worth.UNKNOWN and not entry.worth.is_useful and not session.is_in_front(queued)
            if not (is_junk and entry.depth and self._is_poor(queued)) or history.is_promising(entry):
                return False
            session.queue_of(queued).take()
            session.refile_recheck(queued, None)
            return True
        rank = session.rank_of(queued)  # 0 for the target of a redirect, and for a URL that is asked for again at once
        if not rank or shapes.by_yield(link, self._site) + entry.depth <= rank:
            return False
        if isinstance(verdict := judge(link, self._site), Refusal) or verdict <= rank:
            return False
        session.queue_of(queued).take()
        session.requeue(queued, verdict)
        return True
