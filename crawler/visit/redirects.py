"""Where a redirect leads: on, to another site, round in a loop, or through a check that only wanted to set a cookie."""

from msgspec.structs import replace

from crawler.page.http import Request, Response
from crawler.page.result import PageResult
from crawler.visit import cookies
from crawler.visit.frontier import Frontier
from crawler.web.url_noise import without_noise
from storage.counters import Skip
from storage.frontier.records import Queued, QueueEntry
from storage.frontier.session import SiteSession
from storage.frontier.site_state import RedirectHop
from storage.pages.records import PutPage, Removal

MAX_REDIRECTS = 10
MAX_MOVED_SEEDS = 100
MAX_REMEMBERED_HOPS = 32


def follow(frontier: Frontier, request: Request, fetched: Queued, target: str, result: PageResult) -> None:
    """A redirect keeps its depth, and a seed's takes the scope along. `fetched` is its entry among the rechecks.

    One that would replace a good page is held back, since each visit meets a site's cookie check anew.
    """
    assert request.queued
    session, entry, held = frontier.session, request.queued.entry, result.held
    hop = RedirectHop(fetched.key, entry, target, *((held.page, held.body) if held else ()))
    hop.is_permanent = result.response.is_permanent_redirect
    if entry.hops < MAX_REDIRECTS and frontier.is_own(target):
        _follow_within_site(frontier, hop, request, result.response)
        return
    _release(session, hop)
    if entry.hops >= MAX_REDIRECTS:
        session.count_skipped(Skip.TOO_MANY_REDIRECTS)
    elif entry.is_seed:
        frontier.report([target], seed_hops=entry.hops + 1)
    else:
        scores = {} if entry.score is None else {target: entry.score}
        frontier.offer_external([target], entry.depth, scores, is_endorsed=not entry.is_unendorsed)


def release_settled(session: SiteSession) -> None:
    """The redirects whose chain has been followed to its end."""
    for hop in [it for it in session.visit_state.redirects if it.page or it.needs_second_request]:
        if _is_settled(session, hop):
            _release(session, hop)


def ask_again_once_settled(session: SiteSession, url: str) -> None:
    """If the URL has redirected, its chain may yet prove a cookie check, which a request sent now would fail."""
    hop = next((it for it in session.visit_state.redirects if it.entry.url == url), None)
    if hop and not _is_settled(session, hop):
        hop.needs_second_request = True
    else:
        ask_again(session, url, None)


def ask_again(session: SiteSession, url: str, later: int | None, **outcome: str) -> None:
    """Its rank is its depth plus `later`; None puts it first. `outcome` sets fields of its entry."""
    queued = session.among_fetched(url)
    if queued and not session.queue_of(queued).is_taken(queued.key):  # or else it is queued or under way already
        session.visit_state.redirects = [hop for hop in session.visit_state.redirects if hop.entry.url != url]
        entry = replace(queued.entry, **outcome)
        session.requeue(Queued(queued.key, entry), 0 if later is None else entry.depth + later)


def _is_settled(session: SiteSession, hop: RedirectHop) -> bool:
    return not session.is_waiting(_chain_from(session, hop.target)[-1])


def _release(session: SiteSession, hop: RedirectHop) -> None:
    """Stores the redirect if it was held, or asks for its URL a second time."""
    if hop.needs_second_request:
        ask_again(session, hop.entry.url, None)
    if hop.page and hop.body:
        session.revise(PutPage(hop.page, hop.body))
        session.state.stats.count_compared(has_changed=True)
    hop.page = hop.body = None


def _follow_within_site(frontier: Frontier, hop: RedirectHop, request: Request, response: Response) -> None:
    session, entry, target = frontier.session, hop.entry, hop.target
    earlier = [other for other in session.visit_state.redirects if other.entry.url != entry.url]
    for oldest in earlier[: 1 - MAX_REMEMBERED_HOPS]:
        _release(session, oldest)
    session.visit_state.redirects = [*earlier[1 - MAX_REMEMBERED_HOPS :], hop]
    if entry.is_seed and target not in (moved := session.state.moved_seeds) and len(moved) < MAX_MOVED_SEEDS:
        moved.append(target)
        frontier.site.add_seeds([target])
    jar = cookies.after(request, response)
    if session.has_seen(target):
        _return_to_seen(session, hop, jar, has_set_cookie=response.cookies is not None)
    else:
        cookies.send_with(target, jar, session.visit_state)
        onward = QueueEntry(target, entry.depth, entry.is_seed, entry.hops + 1, source=entry.source)
        onward.is_unendorsed, onward.urgency, onward.score = entry.is_unendorsed, entry.urgency, entry.score
        frontier.offer_next(onward)
        # A check may lead on to a page of its own. So may any redirect that sets a cookie, and only a few are tried.
        may_be_check = jar != request.cookies and any(it.target == entry.url and not it.is_permanent for it in earlier)
        if may_be_check and cookies.may_try(entry.url, response, session.visit_state):
            _pass_check(session, hop, jar)
    # Only at a recheck, since each turn's seeds and each link would queue a forgotten URL again.
    is_recheck = request.queued and not session.is_new(request.queued)
    has_expired = is_recheck and target != entry.url != without_noise(entry.url) == without_noise(target)
    if has_expired and hop in session.visit_state.redirects:
        _forget(session, hop)  # or each visit would add its session's spellings to those that are rechecked
        session.revise(Removal(entry.url, "redirect"))


def _return_to_seen(session: SiteSession, hop: RedirectHop, jar: list[bytes], *, has_set_cookie: bool) -> None:
    is_loop = hop.entry.url in _chain_from(session, hop.target)[:-1]
    may_be_cookie_check = has_set_cookie or (is_loop and jar)
    if not (may_be_cookie_check and _pass_check(session, hop, jar)) and is_loop:
        session.count_skipped(Skip.REDIRECT_LOOP)


def _pass_check(session: SiteSession, check: RedirectHop, jar: list[bytes]) -> bool:
    """Asks once more, now with the cookie, for the URLs that were sent to it. False if all have had that chance.

    The check and the steps on the way to it are forgotten, so that they are passed again once the cookie is gone.
    """
    hops = [it for it in _hops_to(session, check) if not it.entry.is_repeat]
    steps = {it.target for it in hops} - {check.target}
    for hop in hops:
        if hop.entry.hops and hop.entry.url in steps:
            _forget(session, hop)
        else:
            session.visit_state.redirects.remove(hop)
            cookies.send_with(hop.entry.url, jar, session.visit_state)
            session.requeue(Queued(hop.key, replace(hop.entry, is_repeat=True, attempts=0)), rank=0)
    if hops and check.entry.hops and check in session.visit_state.redirects:
        _forget(session, check)
    return bool(hops)


def _hops_to(session: SiteSession, check: RedirectHop) -> list[RedirectHop]:
    """Those to it, the one of the URL that it sends us back to, and the temporary ones that lead to it by others."""
    url = check.entry.url
    return [
        it
        for it in session.visit_state.redirects
        if it.entry.url == check.target
        or it.target == url
        or (it is not check and not it.is_permanent and url in _chain_from(session, it.target))
    ]


def _forget(session: SiteSession, hop: RedirectHop) -> None:
    session.visit_state.redirects.remove(hop)
    session.forget(Queued(hop.key, hop.entry))


def _chain_from(session: SiteSession, url: str) -> list[str]:
    """Through the remembered redirects, each at most once."""
    chain, targets = [url], {hop.entry.url: hop.target for hop in session.visit_state.redirects}
    while chain[-1] in targets:
        chain.append(targets.pop(chain[-1]))
    return chain
