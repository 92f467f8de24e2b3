"""What becomes of the URLs in a sitemap or an index, and what is kept of its reading. `feeds.py` does a feed's."""

from math import inf

from msgspec.structs import replace

from crawler.page.result import PageResult
from crawler.page.retries import is_passing_status
from crawler.visit import feeds, news
from crawler.visit.frontier import Frontier
from crawler.visit.sitemaps import REST_VISITS, URL_DEPTH, offer
from crawler.web import headers
from crawler.web.links import Links
from crawler.web.sitemaps import Reader
from storage.counters import Skip
from storage.frontier.records import LastReading, NamedBy, QueueEntry, Urgency

MAX_CHECKED_IN_INDEX = 20


def take_in(frontier: Frontier, entry: QueueEntry, result: PageResult, reader: Reader) -> None:
    session, response, queued_before = frontier.session, result.response, frontier.session.state.queued
    named_as, is_gone = entry.named_as or entry.url, False
    if result.leads_to:
        onward = QueueEntry(result.leads_to, entry.depth + 1, urgency=entry.urgency, named_by=entry.named_by)
        is_gone = not offer(frontier, [replace(onward, named_as=named_as)]) and entry.named_by == NamedBy.FEED_LINK
    elif response.is_good and reader.kind:
        conditions = [] if reader.kind == "index" or response.failure else headers.conditions(response.headers)
        reading = LastReading(reader.kind, session.state.visits, response.arrived_at, conditions)
        _take_urls(frontier, entry, result.links, reader, reading)
        session.keep_reading(entry.url, reading)
        is_gone = reader.kind == "text" and entry.named_by == NamedBy.FEED_LINK
    elif response.status == 304 and (last := session.last_reading(entry.url)):
        session.keep_reading(entry.url, replace(last, read_at=response.arrived_at))
    else:
        is_gone = not (response.failure or is_passing_status(response.status) or result.sign)
    if is_gone:
        session.keep_reading(named_as, LastReading("missing", session.state.visits))
        session.profile.feeds.pop(named_as, None)
    is_of_budget = session.is_checking or entry.named_by == NamedBy.USER
    session.state.stats.idle_sitemaps += session.state.queued == queued_before and not is_of_budget


def _take_urls(frontier: Frontier, entry: QueueEntry, links: Links, reader: Reader, reading: LastReading) -> None:
    session, urgency = frontier.session, min(entry.urgency, Urgency.FETCH)
    urls, scores = links.urls, links.scores or {}
    if reading.kind == "feed":
        entries = [it for it in reader.feed_entries if it.url not in (links.refused or ())]
        feeds.take_in(frontier, entries, scores, reading, urgency, entry.url)
        reading.has_refused |= bool(links.refused)
        return
    if reading.kind == "index":
        _offer_parts(frontier, entry, urls, reader.modified)
        return
    own, modified = list(filter(frontier.is_own, urls)), reader.modified
    session.count_skipped(Skip.FOREIGN_IN_SITEMAP, len(urls) - len(own))
    unseen = [it for it in own if not session.is_settled(it)]
    frontier.offer([QueueEntry(url, URL_DEPTH, score=scores.get(url)) for url in unseen])
    if not (urgency or session.state.recheck_before):
        return
    # In a visit, a sitemap that is read for the first time has nothing that is newer than the rest of the queue.
    candidates = own if urgency else unseen if session.last_reading(entry.url) else []
    has_moved_all = news.fetch_first(frontier, sorted(candidates, key=lambda it: -modified.get(it, 0)), urgency)
    # The longest unchecked first, so that a sitemap which calls every page new takes them in turn.
    stale = sorted((at, url) for url, moment in modified.items() if (at := news.checked_at(session, url)) < moment)
    for _, url in stale[: news.MAX_NEW_PAGES if urgency else None]:
        news.recheck_first(frontier, url, urgency)
    if urgency:
        is_unfinished = not has_moved_all or len(stale) > news.MAX_NEW_PAGES
    else:
        is_unfinished = bool(stale) and not news.has_room_in_front(frontier)
    if is_unfinished:
        reading.read_at = 0
    if is_unfinished or not has_moved_all:
        reading.conditions = []


def _offer_parts(frontier: Frontier, index: QueueEntry, urls: list[str], modified: dict[str, float]) -> None:
    """Those that the index calls unchanged since they were read rest, unless the visit may have use for them."""
    session, state = frontier.session, frontier.session.state
    may_rest = index.urgency or not (frontier.site.record.history.is_recrawl or state.stats.has_backlog)

    def is_resting(url: str) -> bool:
        reading = may_rest and session.last_reading(url)
        is_recent = reading and (index.urgency or state.visits < reading.visit + REST_VISITS)
        return bool(reading and is_recent and reading.read_at and modified.get(url, inf) < reading.read_at)

    parts = [it for it in urls if not is_resting(it)]
    if index.urgency:  # without dates, the last parts are the likeliest to grow
        parts = sorted(parts, key=lambda it: modified.get(it, 0))[-MAX_CHECKED_IN_INDEX:]
    named_by = NamedBy.USERS_INDEX if index.named_by in (NamedBy.USER, NamedBy.USERS_INDEX) else NamedBy.SITE
    offer(frontier, [QueueEntry(it, index.depth + 1, urgency=index.urgency, named_by=named_by) for it in parts])
