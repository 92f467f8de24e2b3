"""What becomes of the pages that a feed's entries name."""

from collections import Counter
from itertools import groupby

from xxhash import xxh32_intdigest

from crawler.rules.rule import Link, Refusal
from crawler.visit import news
from crawler.visit.frontier import Frontier
from crawler.visit.sitemaps import URL_DEPTH
from crawler.web import feeds, views
from crawler.web.url_noise import without_noise
from crawler.web.urls import origin_of
from storage.frontier.records import LastReading, QueueEntry, Urgency
from storage.frontier.session import SiteSession

_DIRECTORIES_TRIED = 3


def take_in(
    frontier: Frontier,
    entries: list[feeds.Entry],
    scores: dict[str, float],
    reading: LastReading,
    urgency: Urgency,
    url: str,
) -> None:
    """Deals with the entries that are new since the feed's last reading, and notes them in this one.

    An entry's date is not to be trusted alone: it may be missing, or in the wrong time zone.
    """
    session, last = frontier.session, frontier.session.last_reading(url)
    last = last if last and last.kind == "feed" else None
    known, pages = set(last.entries if last else ()), _pages(frontier, entries)
    scores = {page: scores[it.url] for it, page in zip(entries, pages, strict=True) if it.url in scores}
    hashes = [xxh32_intdigest(it.identity.encode(errors="replace")) for it in entries]
    # Even the old ones, which a new filter or robots.txt may admit.
    own = [it for it in dict.fromkeys(pages) if frontier.is_own(it)]
    frontier.offer_unseen([QueueEntry(it, URL_DEPTH, is_from_feed=True, score=scores.get(it)) for it in own])
    reading.has_refused = not all(map(session.has_seen, own))
    new = [it for it, mark in zip(pages, hashes, strict=True) if mark not in known]
    _report(frontier, [it for it in new if not frontier.is_own(it)], scores, is_urgent=bool(urgency))
    if not (urgency or session.state.recheck_before):
        reading.entries = hashes
        return
    is_complete, most = news.fetch_first(frontier, own if urgency else new, urgency), news.MAX_NEW_PAGES
    for entry, page, mark in zip(entries, pages, hashes, strict=True):
        if mark not in known:
            if not (most if urgency else news.has_room_in_front(frontier)):
                is_complete = False
                continue
            is_dated = entry.changed_at is not None and not (last and entry.changed_at <= last.read_at)
            changed_at = entry.changed_at if is_dated else last and reading.read_at
            if changed_at and news.checked_at(session, page) < changed_at:
                news.recheck_first(frontier, page, urgency, is_from_feed=True)
                most -= 1
        reading.entries.append(mark)
    if not is_complete:  # so that the next reading goes on
        reading.conditions, reading.read_at = [], last.read_at if last else 0


def _report(frontier: Frontier, urls: list[str], scores: dict[str, float], *, is_urgent: bool) -> None:
    """A feed is often served by another site than its pages."""
    if not is_urgent:
        frontier.offer_external(urls, URL_DEPTH, scores)
        return
    admitted = [it for it in urls if not isinstance(frontier.judge(Link(it, "external", URL_DEPTH)), Refusal)]
    for _, of_site in groupby(admitted[: news.MAX_NEW_PAGES], lambda it: origin_of(it).site):
        frontier.report(list(of_site), is_urgent=True)


def _pages(frontier: Frontier, entries: list[feeds.Entry]) -> list[str]:
    """For a view, the URL under which its page is known. A new page is taken to be spelled like most known ones."""
    session, urls = frontier.session, [without_noise(it.url, only_certain=True) for it in entries]
    shapes = sorted(session.profile.shapes.items(), key=lambda it: -it[1].useful)
    directories = [name[:-1] for name, it in shapes if it.useful and name.endswith("/*") and name.count("*") == 1]
    directories = [it for it in directories if "?" not in it][:_DIRECTORIES_TRIED]
    choices = [(frontier.is_own(it) and views.pages_behind(it, directories)) or [it] for it in urls]
    known = [_known_among(session, it) if len(it) > 1 else None for it in choices]
    votes = Counter(it for it in known if it is not None)
    usual = max(votes, key=votes.__getitem__, default=0)
    return [it[min(usual, len(it) - 1) if index is None else index] for it, index in zip(choices, known, strict=True)]


def _known_among(session: SiteSession, urls: list[str]) -> int | None:
    """The index of the one that has brought the best page, or else of one that is queued."""
    worths = [queued.entry.worth if (queued := session.among_fetched(it)) else None for it in urls]
    pages = [(worth, index) for index, worth in enumerate(worths) if worth and worth.is_page]
    return max(pages)[1] if pages else next((index for index, it in enumerate(urls) if session.is_waiting(it)), None)
