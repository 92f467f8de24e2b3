"""Which of a site's stored pages is rechecked next. Each level (see `history.py`) is a queue, oldest first."""

from crawler.rules.rule import SiteContext
from crawler.visit import history
from storage.frontier.records import Queued

# Whose turn each recheck is. Where no hub is due, the most overdue page takes its turn. Without a turn for the oldest,
# a site that grows faster than its budget would never get back to its archives.
ROUND = ("hub", "hub", "hub", "most overdue", "hub", "hub", "hub", "oldest")


class Rechecks:
    def __init__(self, site: SiteContext, now: float) -> None:
        self._session, self._revisit, self._began = site.session, site.settings.revisit, now
        self._is_recrawl = site.record.history.is_recrawl
        self._taken = site.session.state.visits  # so that even a budget of one request is shared

    def peek(self) -> Queued | None:
        """What a sitemap or a feed has moved to the front, or else the page whose turn it is."""
        session, visit = self._session, self._session.state.visits
        if (first := session.first_rechecks.peek()) or not session.state.recheck_before:
            return first
        heads = ((head, level) for level, queue in enumerate(session.levels) if (head := queue.peek()))
        due = [it for it in heads if self._is_due(*it)]
        if not due:
            return None
        place = self._taken % len(ROUND)
        if ROUND[place] == "hub" and due[0][1] <= history.LAST_OF_HUBS:
            return due[0][0]
        if ROUND[place] == "oldest":
            return min(due, key=lambda it: it[0].entry.checked_in)[0]
        others = [it for it in due if it[1] > history.LAST_OF_HUBS] or due
        return max(others, key=lambda it: history.overdue(it[0].entry, it[1], visit))[0]

    def take(self) -> Queued | None:
        if not (queued := self.peek()):
            return None
        self._taken += 1
        return self._session.queue_of(queued).take()

    def give_level(self) -> bool:
        """To one page that release 0.1 fetched. False if none is left."""
        session = self._session
        if queued := session.state.recheck_before and session.rechecks_without_level.take():
            session.refile_recheck(queued, history.level_of(None, queued.entry.depth))
        return bool(queued)

    def _is_due(self, queued: Queued, level: int) -> bool:
        revisits_ago = (self._began - queued.entry.checked_at) / self._revisit
        is_due = history.is_due(queued.entry, level, self._session.state.visits, revisits_ago)
        has_lost_page = self._session.state.stats.began_empty and not queued.entry.unkept
        return is_due or ((self._is_recrawl or has_lost_page) and not history.LEVELS[level].is_dead)
