"""Puts first what has just appeared or changed: the new links of a changed page, and what a sitemap or a feed names."""

from collections.abc import Iterable
from itertools import islice
from math import inf

from crawler.page.result import PageResult
from crawler.rules import yields
from crawler.visit.frontier import Frontier
from storage.frontier.records import Queued, QueueEntry, Urgency
from storage.frontier.session import SiteSession

MAX_NEW_PAGES = 200  # that one page, sitemap or feed puts first; the others keep their rank
FRONT_SHARE = 0.75  # of a visit's rechecks


def likely_pages(session: SiteSession, unseen: list[str], *, has_changed: bool) -> list[str]:
    """Those of a page's unseen links that have now been queued, and are not deferred.

    If its text is the same, a link may be a picture's or may hold a rotating token. Only its shape can tell.
    """
    queued = (it for it in map(session.among_new, unseen) if it and not session.is_deferred(it))
    likely = (it.entry.url for it in queued if has_changed or _is_proven(session, it.entry))
    return list(islice(likely, MAX_NEW_PAGES))


def follow_up(frontier: Frontier, entry: QueueEntry, result: PageResult, new_pages: list[str]) -> None:
    """Once the links of the entry's page are queued."""
    session, target = frontier.session, result.leads_to
    if target and entry.urgency and frontier.is_own(target):
        queued = session.among_new(target) or session.among_fetched(target)
        if queued and not session.is_of_check(queued):
            session.move_forward(queued, urgency=entry.urgency)
    elif entry.urgency == Urgency.FOLLOW and result.response.is_good:
        fetch_first(frontier, result.links.urls, Urgency.FETCH)
    else:
        fetch_first(frontier, new_pages, Urgency.NONE)
    if entry.is_from_feed and (page := target or result.links.canonical) and page != entry.url:
        fetch_first(frontier, [page], entry.urgency)
        recheck_first(frontier, page, entry.urgency)


def fetch_first(frontier: Frontier, urls: Iterable[str], urgency: Urgency) -> bool:
    """Those that wait among the new URLs, and are not deferred. False if there were too many."""
    session, settings = frontier.session, frontier.settings

    def may_move(queued: Queued) -> bool:
        # Under --max-depth, a URL whose links are followed must be found by its shortest way first.
        is_in_order = urgency or (session.rank_of(queued) and queued.entry.depth >= (settings.max_depth or 0))
        is_left_to_score = queued.entry.score is not None and not urgency
        return bool(is_in_order) and not (is_left_to_score or queued.entry.urgency or session.is_deferred(queued))

    waiting = filter(may_move, filter(None, map(session.among_new, urls)))
    for queued in islice(waiting, min(MAX_NEW_PAGES, settings.pages_per_visit)):
        session.move_forward(queued, urgency=urgency)
    return next(waiting, None) is None


def recheck_first(frontier: Frontier, url: str, urgency: Urgency, *, is_from_feed: bool = False) -> None:
    session = frontier.session
    if not urgency:
        is_moved = has_room_in_front(frontier) and session.move_to_front(url, is_from_feed=is_from_feed)
        session.state.stats.moved_to_front += is_moved
    elif (queued := session.among_fetched(url)) and not session.is_of_check(queued):
        session.move_forward(queued, urgency=Urgency.FETCH, is_from_feed=is_from_feed)


def checked_at(session: SiteSession, url: str) -> float:
    """Infinite for a URL that was never fetched, since no change calls for its recheck."""
    if page := session.page_record(url):
        return page.checked_at
    return queued.entry.checked_at if (queued := session.among_fetched(url)) else inf


def has_room_in_front(frontier: Frontier) -> bool:
    """A sitemap that calls every page new must not keep the others from their recheck."""
    state, budget = frontier.session.state, frontier.settings.pages_per_visit
    rechecks = budget - min(state.queued - state.deferred, budget // 2)
    return state.stats.moved_to_front < FRONT_SHARE * rechecks


def _is_proven(session: SiteSession, entry: QueueEntry) -> bool:
    names = yields.shapes_in(entry).names
    return yields.is_proven(session.profile, names) and not yields.expected(session.profile, names).is_thin
