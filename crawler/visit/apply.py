"""What becomes of the answer for a page or a sitemap: it is asked for again, or recorded, stored and followed."""

from dataclasses import dataclass, replace

from crawler.page import retries
from crawler.page.process import Harvest, harvest, redirect_target
from crawler.page.recheck import MAX_MISSES, Recheck
from crawler.page.request import Request
from crawler.page.response import Response, Trouble
from crawler.settings.model import Settings
from crawler.visit.frontier import Frontier
from crawler.visit.gate import Gate
from crawler.visit.redirects import Redirects
from crawler.visit.sitemaps import Sitemaps
from crawler.web import media
from crawler.web.links import Links
from crawler.web.sitemaps import Reader
from storage.counters import Skip
from storage.frontier.records import Entry
from storage.frontier.session import Ledger
from storage.frontier.url_queue import Queued
from storage.pages.bodies import Undecodable
from storage.pages.revisions import Arrival, Removal

MAX_CAUSE_CHARS = 200


@dataclass(slots=True)
class Outcomes:
    ledger: Ledger
    settings: Settings
    gate: Gate
    frontier: Frontier
    redirects: Redirects
    sitemaps: Sitemaps
    pages: int = 0  # stored in this turn, with a 2xx status
    has_postponed: bool = False

    def note_error(self, reason: str, words: str) -> None:
        self.ledger.batch.counters.count_error(str(reason))
        self.ledger.state.tally.last_error = words

    def answered(self, request: Request, queued: Queued, response: Response, now: float) -> None:
        if queued.entry.is_repeat and self.ledger.is_left_over(queued):  # the cookie it waited for is gone
            queued = Queued(queued.key, replace(queued.entry, is_repeat=False))
        entry, tally, is_fresh = queued.entry, self.ledger.state.tally, self.ledger.is_fresh(queued)
        if entry.is_sitemap:
            tally.sitemaps += 1
        else:
            tally.first_fetches += is_fresh
            tally.rechecks += not is_fresh
            tally.answered += response.is_partial or not response.is_error

        recheck = Recheck(self.ledger, request, response)
        if recheck.confirms_nothing:
            self.ledger.put_back(Queued(queued.key, replace(entry, is_repeat=True)))
            return
        response, attempts = recheck.response, entry.attempts + 1
        if attempts < retries.attempts_allowed(response):
            tally.last_error = _error_of(entry.url, response)[1]
            rank = entry.depth + (attempts if self.settings.max_depth is None else 0)
            again = replace(entry, attempts=attempts, not_before=now + retries.backoff(attempts))
            self.ledger.retry(Queued(queued.key, replace(again, error=_cause_of(response))), rank)
            return
        if response.is_error:
            self.note_error(*_error_of(entry.url, response))
        fetched = queued
        is_awaited = is_fresh or (entry.is_sitemap and self.sitemaps.is_own(entry))
        if is_awaited and retries.is_outage(response) and attempts < retries.ATTEMPTS_IN_OUTAGE:
            self.ledger.keep_for_later(Queued(queued.key, replace(entry, attempts=attempts)))
            self.has_postponed = True
        elif entry.is_sitemap:
            self.ledger.finish_sitemap(queued)
        else:
            misses = entry.misses + 1 if response.is_missing else 0
            fetched = self.ledger.mark_fetched(queued, ends_redirects=response.is_good, misses=misses)
        if response.failure or retries.is_passing_status(response.status):
            self.ledger.explain(fetched, _cause_of(response))

        if request.sitemap:
            pages_before = self.ledger.state.queued
            self._read_sitemap(entry, request.sitemap, response)
            tally.idle_sitemaps += self.ledger.state.queued == pages_before
        elif not response.failure or response.is_partial:
            self._read_page(queued, fetched, recheck)
        self.redirects.release_settled()
        if fetched.entry.misses >= MAX_MISSES:
            self.ledger.forget(fetched)
            self.ledger.revise(Removal(entry.url, f"http {response.status}"))

    def put_aside(self, queued: Queued) -> None:
        """Until the next visit."""
        if queued.entry.is_sitemap:
            self.ledger.finish_sitemap(queued)
        else:
            self.ledger.explain(self.ledger.mark_fetched(queued), "it kept killing its worker")

    def _read_sitemap(self, entry: Entry, reader: Reader, response: Response) -> None:
        if target := redirect_target(entry.url, response):
            self.sitemaps.offer([target], entry.depth + 1)
        elif response.is_good:
            listed = reader.close(is_whole=not response.failure)
            if reader.is_cut or not reader.is_recognized:
                self.note_error(Trouble.SITEMAP, f"{entry.url} is no sitemap, is damaged, or is too large")
            self._count_left_out(listed)
            self.sitemaps.take_in(entry, listed, reader.is_index)
            self.sitemaps.take_hints(reader.modified)

    def _read_page(self, asked: Queued, fetched: Queued, recheck: Recheck) -> None:
        entry, response = asked.entry, recheck.response
        signals = self.gate.permissions.refused_uses(entry.url)
        try:
            reaped = harvest(entry.url, response, self.settings, signals, recheck.confirmed)
        except Undecodable:
            self.note_error(Trouble.BAD_RESPONSE, f"damaged compression in {entry.url}")
            self.ledger.explain(fetched, "its compression is damaged")
            return
        if not reaped.arrival:
            kind = media.media_type(response.header("content-type"), response.data)
            self.ledger.explain(fetched, f"its type, {kind[:MAX_CAUSE_CHARS]}, is not among --types")
        held = reaped.arrival if recheck.may_be_gate(reaped) else None
        if not held:
            recheck.compare(reaped)
            self._store(reaped.arrival)
        self._count_left_out(reaped.links)
        if reaped.leads_to:
            self.redirects.follow(asked, fetched, reaped.leads_to, response, held)
        elif response.is_good:
            self._follow_links(entry, reaped)

    def _store(self, arrival: Arrival | None) -> None:
        if arrival:
            self.ledger.revise(arrival)
            self.pages += arrival.page.is_good
        else:
            self.ledger.count_skipped(Skip.MEDIA_TYPE)

    def _follow_links(self, entry: Entry, reaped: Harvest) -> None:
        links = self.frontier.sort_links(reaped.links.urls, entry.depth + 1)
        # Most pages add no URL and came from a fruitful one. Nothing depends on them, so they need not be read.
        if self.settings.trap_rules and (links or entry.source):
            links = self.gate.traps.weigh(entry, reaped.utf8, links)
        self.frontier.offer(links)

    def _count_left_out(self, links: Links) -> None:
        self.ledger.count_skipped(Skip.UNUSABLE, links.unusable)
        self.ledger.count_skipped(Skip.NOFOLLOW, links.nofollow)
        self.ledger.count_skipped(Skip.TOO_MANY_LINKS, links.too_many)


def _cause_of(response: Response) -> str:
    return response.failure.words[:MAX_CAUSE_CHARS] if response.failure else f"HTTP {response.status}"


def _error_of(url: str, response: Response) -> tuple[str, str]:
    return response.failure or (f"http {response.status}", f"HTTP {response.status} for {url}")
