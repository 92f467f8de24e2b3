"""Where a redirect leads: on, to another site, round in a loop, or through a gate that only wanted to set a cookie."""

from msgspec.structs import replace

from crawler.page.response import Response
from crawler.rules.scope import Scope
from crawler.visit.frontier import Frontier
from crawler.web.url_noise import without_noise
from crawler.web.urls import origin_of
from storage.counters import Skip
from storage.frontier.records import QueueEntry
from storage.frontier.session import SiteSession
from storage.frontier.site_state import RedirectHop
from storage.frontier.url_queue import Queued
from storage.pages.revisions import PutPage, Removal

MAX_REDIRECTS = 10
MAX_MOVED_SEEDS = 100
MAX_REMEMBERED_HOPS = 32


class Redirects:
    def __init__(self, site: str, session: SiteSession, frontier: Frontier, scope: Scope) -> None:
        self._site, self._session, self._frontier, self._scope = site, session, frontier, scope
        self._visit_state = session.visit_state

    def follow(self, asked: Queued, fetched: Queued, target: str, response: Response, held: PutPage | None) -> None:
        """A redirect keeps its depth, and a seed's takes the scope along. `fetched` is its place among the rechecks.

        `held` would replace a good page. It waits, since each visit meets a site's cookie gate anew.
        """
        entry = asked.entry
        hop = RedirectHop(fetched.key, entry, target, *((held.page, held.body) if held else ()))
        if entry.hops < MAX_REDIRECTS and origin_of(target).site == self._site:
            self._stay(hop, response, is_recheck=not self._session.is_new(asked))
            return
        self._release(hop)
        if entry.hops >= MAX_REDIRECTS:
            self._session.count_skipped(Skip.TOO_MANY_REDIRECTS)
        elif entry.is_seed:
            self._frontier.report([target], seed_hops=entry.hops + 1)
        else:
            self._frontier.offer_external([target], entry.depth)

    def release_settled(self) -> None:
        """Stores the held redirects whose way has been followed to its end."""
        for hop in self._visit_state.redirects:
            if hop.page and not self._session.is_waiting(self._way_from(hop.target)[-1]):
                self._release(hop)

    def _release(self, hop: RedirectHop) -> None:
        if hop.page and hop.body:
            self._session.revise(PutPage(hop.page, hop.body))
            self._session.state.stats.count_compared(has_changed=True)
        hop.page = hop.body = None

    def _stay(self, hop: RedirectHop, response: Response, *, is_recheck: bool) -> None:
        entry, target, moved = hop.entry, hop.target, self._session.state.moved_seeds
        earlier = [other for other in self._visit_state.redirects if other.entry.url != entry.url]
        for oldest in earlier[: 1 - MAX_REMEMBERED_HOPS]:
            self._release(oldest)
        self._visit_state.redirects = [*earlier[1 - MAX_REMEMBERED_HOPS :], hop]
        if entry.is_seed and target not in moved and len(moved) < MAX_MOVED_SEEDS:
            moved.append(target)
            self._scope.widen(target)
        if response.missed_cookie and self._ask_again([hop]):
            return
        if self._session.has_seen(target):
            self._come_back(hop, has_set_cookie=response.cookies is not None)
        else:
            self._frontier.offer_next(
                QueueEntry(target, entry.depth, entry.is_seed, entry.hops + 1, source=entry.source)
            )
        # Only at a recheck, since each turn's seeds and each link would queue a forgotten URL again.
        has_expired = is_recheck and target != entry.url != without_noise(entry.url) == without_noise(target)
        if has_expired and hop in self._visit_state.redirects:
            self._forget(hop)  # or each visit would add its session's spellings to those that are rechecked
            self._session.revise(Removal(entry.url, "redirect"))

    def _come_back(self, hop: RedirectHop, *, has_set_cookie: bool) -> None:
        """A gate sends us back to one URL, and others may have been sent to it."""
        url, target = hop.entry.url, hop.target
        is_loop = url in self._way_from(target)[:-1]
        may_be_cookie_check = has_set_cookie or (is_loop and self._visit_state.cookies)
        turned_away = [it for it in self._visit_state.redirects if it.entry.url == target or it.target == url]
        if may_be_cookie_check and self._ask_again(turned_away):
            if hop.entry.hops and url != target:
                self._forget(hop)  # so that it is passed again once its cookie is gone
        elif is_loop:
            self._session.count_skipped(Skip.REDIRECT_LOOP)

    def _forget(self, hop: RedirectHop) -> None:
        self._visit_state.redirects.remove(hop)
        self._session.forget(Queued(hop.key, hop.entry))

    def _way_from(self, url: str) -> list[str]:
        """Through the remembered redirects, each at most once."""
        way, targets = [url], {hop.entry.url: hop.target for hop in self._visit_state.redirects}
        while way[-1] in targets:
            way.append(targets.pop(way[-1]))
        return way

    def _ask_again(self, redirects: list[RedirectHop]) -> bool:
        """Each once, now with the cookie. False if all have had that chance."""
        redirects = [hop for hop in redirects if not hop.entry.is_repeat]
        for hop in redirects:
            self._visit_state.redirects.remove(hop)
            self._session.requeue(Queued(hop.key, replace(hop.entry, is_repeat=True, attempts=0)), rank=0)
        return bool(redirects)
