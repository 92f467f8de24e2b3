"""Where a redirect leads: on, to another site, round in a loop, or through a gate that only wanted to set a cookie."""

from dataclasses import replace

from crawler.page.response import Response
from crawler.rules.scope import Scope
from crawler.visit.frontier import Frontier
from crawler.web.url_noise import undecorated
from crawler.web.urls import origin_of
from storage.counters import Skip
from storage.frontier.records import Entry
from storage.frontier.session import Ledger
from storage.frontier.site_state import Bounce
from storage.frontier.url_queue import Queued
from storage.pages.revisions import Arrival, Removal

MAX_REDIRECTS = 10
MAX_MOVED_SEEDS = 100
MAX_BOUNCES = 32


class Redirects:
    def __init__(self, site: str, ledger: Ledger, frontier: Frontier, scope: Scope) -> None:
        self._site, self._ledger, self._frontier, self._scope = site, ledger, frontier, scope
        self._memory = ledger.memory

    def follow(self, asked: Queued, fetched: Queued, target: str, response: Response, held: Arrival | None) -> None:
        """A redirect keeps its depth, and a seed's takes the scope along. `fetched` is its place among the rechecks.

        `held` would replace a good page. It waits, since each visit meets a site's cookie gate anew.
        """
        entry = asked.entry
        bounce = Bounce(fetched.key, entry, target, *((held.page, held.body) if held else ()))
        if entry.hops < MAX_REDIRECTS and origin_of(target).site == self._site:
            self._stay(bounce, response, is_recheck=not self._ledger.is_fresh(asked))
            return
        self._release(bounce)
        if entry.hops >= MAX_REDIRECTS:
            self._ledger.count_skipped(Skip.TOO_MANY_REDIRECTS)
        elif entry.is_seed:
            self._frontier.report([target], seed_hops=entry.hops + 1)
        else:
            self._frontier.lead_elsewhere([target], entry.depth)

    def release_settled(self) -> None:
        """Stores the held redirects whose way has been followed to its end."""
        for bounce in self._memory.bounces:
            if bounce.page and not self._ledger.is_awaited(self._way_from(bounce.target)[-1]):
                self._release(bounce)

    def _release(self, bounce: Bounce) -> None:
        if bounce.page and bounce.body:
            self._ledger.revise(Arrival(bounce.page, bounce.body))
            self._ledger.state.tally.count_compared(has_changed=True)
        bounce.page = bounce.body = None

    def _stay(self, bounce: Bounce, response: Response, *, is_recheck: bool) -> None:
        entry, target, moved = bounce.entry, bounce.target, self._ledger.state.moved_seeds
        earlier = [other for other in self._memory.bounces if other.entry.url != entry.url]
        for oldest in earlier[: 1 - MAX_BOUNCES]:
            self._release(oldest)
        self._memory.bounces = [*earlier[1 - MAX_BOUNCES :], bounce]
        if entry.is_seed and target not in moved and len(moved) < MAX_MOVED_SEEDS:
            moved.append(target)
            self._scope.widen(target)
        if response.missed_cookie and self._ask_again([bounce]):
            return
        if self._ledger.has_seen(target):
            self._come_back(bounce, has_set_cookie=response.cookies is not None)
        else:
            self._frontier.offer_next(Entry(target, entry.depth, entry.is_seed, entry.hops + 1, source=entry.source))
        # Only at a recheck, since each turn's seeds and each link would queue a forgotten URL again.
        has_expired = is_recheck and target != entry.url != undecorated(entry.url) == undecorated(target)
        if has_expired and bounce in self._memory.bounces:
            self._forget(bounce)  # or each visit would add its session's spellings to those that are rechecked
            self._ledger.revise(Removal(entry.url, "redirect"))

    def _come_back(self, bounce: Bounce, *, has_set_cookie: bool) -> None:
        """A gate sends us back to one URL, and others may have been sent to it."""
        url, target = bounce.entry.url, bounce.target
        is_loop = url in self._way_from(target)[:-1]
        may_be_gate = has_set_cookie or (is_loop and self._memory.cookies)
        turned_away = [it for it in self._memory.bounces if it.entry.url == target or it.target == url]
        if may_be_gate and self._ask_again(turned_away):
            if bounce.entry.hops and url != target:
                self._forget(bounce)  # so that it is passed again once its cookie is gone
        elif is_loop:
            self._ledger.count_skipped(Skip.REDIRECT_LOOP)

    def _forget(self, bounce: Bounce) -> None:
        self._memory.bounces.remove(bounce)
        self._ledger.forget(Queued(bounce.key, bounce.entry))

    def _way_from(self, url: str) -> list[str]:
        """Through the remembered redirects, each at most once."""
        way, targets = [url], {bounce.entry.url: bounce.target for bounce in self._memory.bounces}
        while way[-1] in targets:
            way.append(targets.pop(way[-1]))
        return way

    def _ask_again(self, bounces: list[Bounce]) -> bool:
        """Each once, now with the cookie. False if all have had that chance."""
        bounces = [bounce for bounce in bounces if not bounce.entry.is_repeat]
        for bounce in bounces:
            self._memory.bounces.remove(bounce)
            self._ledger.requeue(Queued(bounce.key, replace(bounce.entry, is_repeat=True, attempts=0)), rank=0)
        return bool(bounces)
