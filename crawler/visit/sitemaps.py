"""Which of a site's sitemaps are read, when, and what becomes of their URLs."""

from crawler.rules.scope import Scope
from crawler.settings.model import Settings
from crawler.visit.frontier import Frontier
from crawler.web.links import Links
from crawler.web.urls import Base, origin_of
from storage.counters import Skip
from storage.frontier.records import QueueEntry
from storage.frontier.session import SiteSession
from storage.frontier.url_queue import Queued

MAX_QUEUED = 50_000
MAX_NESTING = 5  # indexes and redirects, one within another
MIN_REQUESTS = 100  # that a visit may spend on sitemaps that give it no new page, or:
PAGES_PER_REQUEST = 10  # one for so many pages of its budget
LEADING = 4
MOVED_TO_FRONT_SHARE = 0.75  # of a visit's rechecks
URL_DEPTH = 1  # as if an entry URL linked to them


class Sitemaps:
    def __init__(self, site: str, session: SiteSession, frontier: Frontier, scope: Scope, settings: Settings) -> None:
        self._site, self._session, self._frontier, self._scope = site, session, frontier, scope
        self._budget = settings.pages_per_visit
        self._is_on = settings.sitemaps and not scope.is_too_deep(URL_DEPTH)

    @property
    def are_next(self) -> bool:
        """They take turns with pages, for as long as the queue is too short to use up the visit's budget.

        A revisit reads them however long the queue is, since they say which pages to recheck first.
        """
        state = self._session.state
        backlog = 0 if state.recheck_before else state.queued
        return self.lead_the_way or state.stats.sitemaps < state.stats.requests < self._budget - backlog

    @property
    def lead_the_way(self) -> bool:
        """Rechecks wait for a revisit's first few, whose hints would otherwise come too late for a small budget."""
        return bool(self._session.state.recheck_before) and self._session.state.stats.sitemaps < LEADING

    def take(self) -> Queued | None:
        state = self._session.state
        has_requests = state.stats.idle_sitemaps < max(MIN_REQUESTS, self._budget // PAGES_PER_REQUEST)
        return self._session.sitemaps.take() if self._is_on and state.queued_sitemaps and has_requests else None

    def is_own(self, entry: QueueEntry) -> bool:
        """The visit waits for no other site."""
        return origin_of(entry.url).site == self._site

    def offer_named(self, origin: str, references: list[str]) -> None:
        """Those of a robots.txt."""
        if self._is_on:
            urls = [url for url in map(Base(origin + "/").resolve, references) if url]
            self._session.count_skipped(Skip.UNUSABLE, len(references) - len(urls))
            self.offer(urls, 0)

    def offer(self, urls: list[str], nesting: int) -> None:
        for url in urls:
            if reason := self._scope.sitemap_refusal(url):
                self._session.count_skipped(reason)
            elif nesting > MAX_NESTING or self._session.state.queued_sitemaps >= MAX_QUEUED:
                self._session.count_skipped(Skip.SITEMAP_LIMIT)
            else:
                self._session.enqueue_sitemap(QueueEntry(url, nesting, is_sitemap=True))

    def take_in(self, entry: QueueEntry, listed: Links, is_index: bool) -> None:
        if is_index:
            self.offer(listed.urls, entry.depth + 1)
            return
        pages = [QueueEntry(url, URL_DEPTH) for url in listed.urls if origin_of(url).site == self._site]
        self._session.count_skipped(Skip.FOREIGN_IN_SITEMAP, len(listed.urls) - len(pages))
        self._frontier.offer_unseen(pages)

    def take_hints(self, modified: dict[str, float]) -> None:
        """A sitemap that calls every page new must not keep the others from their turn."""
        state = self._session.state
        rechecks = self._budget - min(state.queued, self._budget // 2)
        for url, moment in modified.items() if state.recheck_before else ():
            if state.stats.moved_to_front >= MOVED_TO_FRONT_SHARE * rechecks:
                return
            if (page := self._session.page_record(url)) and page.checked_at < moment:
                state.stats.moved_to_front += self._session.move_to_front(url)
