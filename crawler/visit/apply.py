"""Writes what `process` made of a response: the page, its links, and its URL's place in the queue."""

from msgspec.structs import replace

from crawler.page import retries
from crawler.page.http import ErrorKind, Request, Response
from crawler.page.plugin_calls import PluginOutput
from crawler.page.result import PageResult
from crawler.visit import aliases, cookies, history, news, plugin, redirects, sitemap_results, sitemaps, streaks, worth
from crawler.visit.frontier import Frontier
from storage.counters import Skip
from storage.frontier.records import NamedBy, Queued, QueueEntry, Worth
from storage.frontier.session import SiteSession
from storage.pages.records import Removal

MAX_MISSES = 3  # then a 404 or 410 is no longer stored, though its URL is still rechecked


def apply(
    result: PageResult,
    request: Request,
    frontier: Frontier,
    now: float,
    *,
    is_control: bool = False,
    output: PluginOutput | None = None,
) -> None:
    """Whole or not at all: if it raises, it has changed nothing."""
    assert request.queued
    session, asked = frontier.session, request.queued
    roll_back = session.savepoint()
    try:
        is_challenge = result.no_page[0] == ErrorKind.WALL
        count_request(session, asked, result.response, is_challenge=is_challenge)
        if output:
            plugin.obey(output, result, asked.entry, frontier)
        if result.outcome in ("unconfirmed", "temporary") and asked.entry.named_by != NamedBy.GUESS:
            _ask_again(result, asked, frontier, now)
        elif request.sitemap:
            _apply_sitemap(result, request, frontier)
        elif cookies.wants_second_try(result, request, session.visit_state):
            session.put_back(asked)
        else:
            _apply_page(result, request, frontier, now, is_control=is_control)
    except Exception:
        roll_back()
        frontier.forget_links()
        raise


def count_request(session: SiteSession, asked: Queued, response: Response, *, is_challenge: bool = False) -> None:
    stats, is_new = session.state.stats, session.is_new(asked)
    is_page, is_of_visit = not asked.entry.is_sitemap, not session.is_checking
    if is_page:
        session.count_request(is_error=response.is_error)
    else:
        stats.sitemaps += is_of_visit
    if is_page or asked.entry.named_by == NamedBy.USER:  # a seed spends of the budget, whatever it is
        stats.first_fetches += is_of_visit and is_new
        stats.rechecks += is_of_visit and not is_new
        stats.answered += (response.is_partial or not response.is_error) and not is_challenge


def put_aside(session: SiteSession, asked: Queued, words: str) -> None:
    """In place of a result, for a URL that causes faults. The next visit asks for it again."""
    if asked.entry.is_sitemap:
        session.finish_sitemap(asked)
    else:
        session.mark_fetched(asked, history.EVERY_VISIT, error=words, error_reason="error")


def _ask_again(result: PageResult, asked: Queued, frontier: Frontier, now: float) -> None:
    session = frontier.session
    if result.outcome == "unconfirmed":
        session.put_back(Queued(asked.key, replace(asked.entry, is_repeat=True)))
        return
    session.state.stats.last_error, entry = result.errors[0][1], _after_attempt(result, asked).entry
    rank = max(entry.depth, session.rank_of(asked)) + (frontier.settings.max_depth is None)
    session.retry(Queued(asked.key, replace(entry, not_before=now + retries.backoff(entry.attempts))), rank)


def _after_attempt(result: PageResult, asked: Queued) -> Queued:
    reason, words = result.no_page
    return Queued(asked.key, replace(asked.entry, attempts=asked.entry.attempts + 1, error=words, error_reason=reason))


def _apply_sitemap(result: PageResult, request: Request, frontier: Frontier) -> None:
    assert request.queued and request.sitemap
    session, asked, entry = frontier.session, request.queued, request.queued.entry
    if entry.named_by != NamedBy.GUESS:
        _count_faults(result, session)
    # A visit waits only for a sitemap of its own site that it knows to exist. A feed is read again soon enough.
    is_awaited = entry.named_by not in (NamedBy.GUESS, NamedBy.FEED_LINK) and not entry.urgency
    if result.outcome == "outage" and is_awaited and frontier.is_own(entry.url):
        _postpone(result, asked, frontier)
    else:
        session.finish_sitemap(asked)
    sitemap_results.take_in(frontier, entry, result, request.sitemap)
    redirects.release_settled(session)


def _apply_page(result: PageResult, request: Request, frontier: Frontier, now: float, *, is_control: bool) -> None:
    assert request.queued
    session, asked, entry = frontier.session, request.queued, request.queued.entry
    has_links = result.response.is_good and result.utf8 is not None and not result.leads_to
    links, own_links = frontier.sort_links(result.links, entry.depth + 1) if has_links else ([], 0)
    has_changed = result.change == "changed" or result.has_turned_noindex  # even if a streak holds the page back
    assessment = worth.assess(result, asked, session, links)
    if (same := aliases.compare(result, entry.url, session)) and result.change == "new" and not entry.is_seed:
        result.revision, result.sign, result.change = None, None, "unknown"
        result.no_page, assessment.worth = (str(Skip.OTHER_SPELLING), f"it is the same page as {same}"), Worth.COPY
    streaks.screen(result, entry, frontier, now, is_control=is_control)
    _count_faults(result, session)
    unseen = [] if session.is_new(asked) else [it.url for it in links if not session.has_seen(it.url)]
    frontier.offer(links := worth.with_sources(links, entry, assessment) if links else links)
    new_pages = news.likely_pages(session, unseen, has_changed=has_changed)
    finding = history.Finding(
        assessment.worth, result.response.is_missing, has_changed, result.has_turned_noindex, len(new_pages), own_links
    )
    fetched = _dequeue(result, asked, frontier, finding, now)
    if result.response.is_missing and fetched.entry.misses >= MAX_MISSES:
        result.revision = Removal(entry.url, f"http {result.response.status}")
    _store(result, asked, session, assessment.worth)
    if result.leads_to:
        redirects.follow(frontier, request, fetched, result.leads_to, result)
        links = [QueueEntry(result.leads_to)] if frontier.is_own(result.leads_to) else []
    news.follow_up(frontier, entry, result, new_pages)
    sitemaps.offer_linked(frontier, entry, result, links)
    redirects.release_settled(session)
    session.count_worth(assessment.worth, is_error=result.response.is_error)
    # An outage or a wall says nothing of a shape.
    is_void = is_control or result.outcome == "outage" or result.no_page[0] == ErrorKind.WALL or session.state.wall
    if not is_void and worth.learn(assessment, entry, session, links):
        frontier.order.note_hit(asked)


def _count_faults(result: PageResult, session: SiteSession) -> None:
    for error in result.errors:
        session.count_error(*error)
    if (links := result.links).unusable or links.nofollow or links.too_many:
        session.count_skipped(Skip.UNUSABLE, links.unusable)
        session.count_skipped(Skip.NOFOLLOW, links.nofollow)
        session.count_skipped(Skip.TOO_MANY_LINKS, links.too_many)


def _dequeue(result: PageResult, asked: Queued, frontier: Frontier, finding: history.Finding, now: float) -> Queued:
    """Returns where the URL now stands."""
    session, entry = frontier.session, asked.entry
    if result.outcome == "outage" and session.is_new(asked):  # a recheck waits for the next visit instead
        _postpone(result, asked, frontier)
        return asked
    changes, level = history.after_fetch(entry, finding, session.state.visits)
    return session.mark_fetched(
        asked,
        level,
        hops=0 if result.response.is_good else entry.hops,
        misses=history.misses_after(entry, finding, session.state.visits),
        is_missing=finding.is_missing,
        error=result.no_page[1],
        error_reason=result.no_page[0],
        worth=finding.worth,
        history=changes,
        checked_at=int(now),
        unkept=plugin.unkept_after(result, entry, session.state),
    )


def _postpone(result: PageResult, asked: Queued, frontier: Frontier) -> None:
    frontier.session.keep_for_later(_after_attempt(result, asked))
    frontier.has_postponed = True


def _store(result: PageResult, asked: Queued, session: SiteSession, brought: Worth) -> None:
    state = session.state
    if result.revision:
        session.revise(result.revision)
    if result.no_page[0] == Skip.MEDIA_TYPE and not result.sitemap_kind:
        session.count_skipped(Skip.MEDIA_TYPE)
    # A new page is a change only in a revisit, and only if the last visit left no URLs over. A link with a rotating
    # token leads to a new URL each time, so a page that no change has put first must bring much text.
    is_of_note = brought == Worth.RICH or (brought.is_useful and not session.rank_of(asked))
    may_be_left_over = state.stats.has_backlog or session.is_deferred(asked)
    is_news = result.change == "new" and bool(state.recheck_before) and not may_be_left_over and is_of_note
    if (is_news or result.change in ("same", "changed")) and not session.is_checking:
        state.stats.count_compared(has_changed=result.change != "same")
