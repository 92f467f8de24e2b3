"""Which of a site's sitemaps and feeds are read, and when. `sitemap_results.py` takes in what they say."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from crawler.page.http import Request
from crawler.page.result import PageResult
from crawler.rules.rule import Link, Refusal
from crawler.visit import history
from crawler.visit.frontier import Frontier
from crawler.web import feeds, media
from crawler.web.sitemaps import with_scheme
from crawler.web.urls import Base
from storage.counters import Skip
from storage.frontier.records import LastReading, NamedBy, Queued, QueueEntry, Urgency, Worth

MAX_QUEUED = 50_000
MAX_NESTING = 5  # indexes and redirects, one within another
MIN_REQUESTS = 100  # that a visit may spend on sitemaps that give it no new page, or:
PAGES_PER_REQUEST = 10  # one for so many pages of its budget
READ_FIRST = 4  # in a revisit, since their lastmod would otherwise come too late for a small budget
REST_VISITS = 8  # of a missing feed, a wrong guess, and a sitemap that its index calls unchanged
MAX_FEEDS = 4  # that pages advertise
URL_DEPTH = 1  # as if an entry URL linked to them
_XML_TYPES = "application/xml", "text/xml", *feeds.MEDIA_TYPES


def take_sitemap_or_page(frontier: Frontier, in_flight: Collection[Request]) -> Queued | None:
    """They alternate, for as long as the queue is too short to use up the visit's budget.

    A revisit reads feeds and sitemaps however long the queue is, since they say which pages to fetch first.
    """
    session, state = frontier.session, frontier.session.state
    head, reading = _peek(frontier), [it.queued for it in in_flight if it.sitemap and it.queued]
    if head and session.is_in_front(head) and (state.recheck_before or head.entry.named_by == NamedBy.USER):
        return session.sitemaps.take()
    come_first = bool(state.recheck_before) and state.stats.sitemaps < READ_FIRST + len(session.profile.feeds)
    if reading and (come_first or any(map(session.is_in_front, reading))):
        return None
    backlog = 0 if state.recheck_before else state.queued - state.deferred
    is_in_turn = state.stats.sitemaps < state.stats.requests < frontier.settings.pages_per_visit - backlog
    # A page in flight may yet fill the queue.
    if head and (come_first or is_in_turn or (not in_flight and frontier.order.has_only_deferred)):
        return session.sitemaps.take()
    return frontier.order.take()


def offer(frontier: Frontier, entries: Iterable[QueueEntry]) -> bool:
    """An entry's depth is its nesting. False if all were refused."""
    session, is_any_admitted = frontier.session, False
    for entry in (replace(it, is_sitemap=True) for it in entries):
        if not _is_admitted(frontier, entry):
            continue
        if entry.depth > MAX_NESTING or session.state.queued_sitemaps >= MAX_QUEUED:
            session.count_skipped(Skip.SITEMAP_LIMIT)
            continue
        is_any_admitted = True
        is_feed = entry.named_by == NamedBy.FEED_LINK or ((it := session.last_reading(entry.url)) and it.kind == "feed")
        session.enqueue_sitemap(entry, is_first=bool(is_feed) or entry.named_by == NamedBy.USER)
    return is_any_admitted


def offer_feeds(frontier: Frontier) -> None:
    """Those that earlier visits have found."""
    offer(frontier, [QueueEntry(url, named_by=NamedBy.FEED_LINK) for url in frontier.session.profile.feeds])


def offer_named(frontier: Frontier, origin: str, references: list[str]) -> None:
    """Those of a robots.txt."""
    base = Base(origin + "/")
    urls = [url for it in references if (url := base.resolve(with_scheme(it, origin + "/")))]
    if _are_read(frontier, NamedBy.SITE):
        frontier.session.count_skipped(Skip.UNUSABLE, len(references) - len(urls))
    offer(frontier, map(QueueEntry, urls) if urls else [QueueEntry(f"{origin}/sitemap.xml", named_by=NamedBy.GUESS)])


def offer_linked(frontier: Frontier, page: QueueEntry, result: PageResult, links: list[QueueEntry]) -> None:
    """Those that a page advertises, or the one that the page has proved to be."""
    session = frontier.session
    # An article advertises the site's feed first, and then those of its own comments.
    for url in result.links.feeds[: 1 if page.depth else None]:
        _offer_feed(frontier, url, is_of_entry_url=not page.depth)
    # A link to such a file is refused for its extension, so it never gets to prove what it is.
    gzipped = [it.url for it in links if it.url.endswith(".xml.gz") and "sitemap" in it.url.rpartition("/")[2]]
    if result.links.sitemaps or gzipped:
        offer(frontier, map(QueueEntry, result.links.sitemaps + gzipped))
    if result.sitemap_kind:
        if not (reading := session.last_reading(page.url)) or reading.kind == "missing":
            session.keep_reading(page.url, LastReading(result.sitemap_kind, session.state.visits))
        _offer_page(frontier, page, is_feed=result.sitemap_kind == "feed")


def read_instead(frontier: Frontier, queued: Queued) -> bool:
    """True if a URL that is due for a recheck is known to be a sitemap or a feed, and has been queued as one."""
    session, entry = frontier.session, queued.entry
    reading = entry.worth == Worth.NO_PAGE and entry.error_reason == Skip.MEDIA_TYPE and session.last_reading(entry.url)
    if not (reading and reading.is_xml) or any(media.is_kept(it, frontier.settings.types) for it in _XML_TYPES):
        return False
    if reading.kind == "feed":
        is_read = entry.url in session.profile.feeds and _are_read(frontier, NamedBy.FEED_LINK)
    else:
        is_read = _are_read(frontier, NamedBy.SITE)
    if not (is_read or entry.is_seed or entry.urgency == Urgency.FOLLOW):
        return False  # it may have become a page since
    session.mark_fetched(
        queued,
        history.level_without_rest(entry),
        error=entry.error,
        error_reason=entry.error_reason,
    )
    _offer_page(frontier, entry, is_feed=reading.kind == "feed")
    return True


def _offer_page(frontier: Frontier, page: QueueEntry, *, is_feed: bool) -> None:
    if page.is_seed or page.urgency == Urgency.FOLLOW:
        offer(frontier, [QueueEntry(page.url, urgency=page.urgency, named_by=NamedBy.USER)])
    elif is_feed:
        _offer_feed(frontier, page.url)
    else:
        offer(frontier, [QueueEntry(page.url)])


def _offer_feed(frontier: Frontier, url: str, *, is_of_entry_url: bool = False) -> None:
    """That of an entry URL takes the place of another page's."""
    kept = frontier.session.profile.feeds
    if url in kept:
        kept[url] |= is_of_entry_url
        return
    weaker = [it for it in kept if not kept[it]] if is_of_entry_url else []
    entry = QueueEntry(url, named_by=NamedBy.FEED_LINK)
    if (len(kept) < MAX_FEEDS or weaker) and offer(frontier, [entry]):
        if len(kept) >= MAX_FEEDS:
            del kept[weaker[-1]]
        kept[url] = is_of_entry_url
        frontier.session.save_profile()


def _are_read(frontier: Frontier, named_by: NamedBy) -> bool:
    settings = frontier.settings
    switches = {
        NamedBy.SITE: settings.sitemaps,
        NamedBy.GUESS: settings.sitemaps and settings.guess_sitemaps,
        NamedBy.FEED_LINK: settings.feeds,
    }
    return switches.get(named_by, True) and (settings.max_depth is None or settings.max_depth >= URL_DEPTH)


def _peek(frontier: Frontier) -> Queued | None:
    session, most_idle = frontier.session, max(MIN_REQUESTS, frontier.settings.pages_per_visit // PAGES_PER_REQUEST)
    while session.state.queued_sitemaps and (head := session.sitemaps.peek()):
        if _are_read(frontier, head.entry.named_by):
            is_wanted = session.state.stats.idle_sitemaps < most_idle or head.entry.named_by == NamedBy.USER
            return head if is_wanted else None
        session.sitemaps.take()
        session.finish_sitemap(head)  # its setting has been turned off since it was queued
    return None


def _is_admitted(frontier: Frontier, entry: QueueEntry) -> bool:
    session = frontier.session
    if not _are_read(frontier, entry.named_by):
        return False
    reading = entry.named_by in (NamedBy.GUESS, NamedBy.FEED_LINK) and session.last_reading(entry.url)
    if reading and reading.kind == "missing" and session.state.visits < reading.visit + REST_VISITS:
        return False
    return not isinstance(frontier.judge(Link.of(entry)), Refusal)
