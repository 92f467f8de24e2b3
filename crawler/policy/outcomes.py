"""What becomes of the answer for a page or a sitemap: it is asked for again, or recorded, stored and followed."""

from dataclasses import dataclass, replace

from crawler.policy import retries
from crawler.policy.exchange import Request, Response, Trouble
from crawler.policy.frontier import Frontier
from crawler.policy.gate import Gate
from crawler.policy.harvest import Harvest, harvest, redirect_target
from crawler.policy.redirects import Redirects
from crawler.policy.sitemaps import Sitemaps
from crawler.settings.model import Settings
from crawler.web.links import Links
from crawler.web.sitemaps import Reader
from storage.bodies import Undecodable
from storage.lane import Queued
from storage.ledger import Ledger
from storage.records import Entry
from storage.skips import Skip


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
        tally, is_fresh = self.ledger.state.tally, self.ledger.is_fresh(queued)
        if queued.entry.is_sitemap:
            tally.sitemaps += 1
        else:
            tally.first_fetches += is_fresh
            tally.rechecks += not is_fresh
            tally.answered += response.is_partial or (not response.failure and response.status < 400)

        attempts = queued.entry.attempts + 1
        if attempts < retries.attempts_allowed(response):
            tally.last_error = _error_of(request.url, response)[1]
            self.ledger.retry(
                queued, replace(queued.entry, attempts=attempts, not_before=now + retries.backoff(attempts))
            )
            return
        if response.failure or response.status >= 400:
            self.note_error(*_error_of(request.url, response))
        if request.sitemap:
            self.ledger.finish_sitemap(queued)
            self._read_sitemap(queued.entry, request.sitemap, response)
            return

        if is_fresh and retries.is_outage(response) and attempts < retries.ATTEMPTS_IN_OUTAGE:
            self.ledger.keep_for_later(fetched := Queued(queued.key, replace(queued.entry, attempts=attempts)))
            self.has_postponed = True
        else:
            fetched = self.ledger.mark_fetched(queued)
        if not response.failure or response.is_partial:
            self._read_page(fetched, queued.entry, response, now)

    def _read_sitemap(self, entry: Entry, reader: Reader, response: Response) -> None:
        if target := redirect_target(entry.url, response):
            self.sitemaps.offer([target], entry.depth + 1)
        elif response.is_good:
            listed = reader.close(is_whole=not response.failure)
            if reader.is_cut:
                self.note_error(Trouble.SITEMAP, f"{entry.url} is damaged, or larger than a sitemap may be")
            self._count_left_out(listed)
            self.sitemaps.take_in(entry, listed, reader.is_index)

    def _read_page(self, fetched: Queued, entry: Entry, response: Response, now: float) -> None:
        try:
            reaped = harvest(entry.url, response, self.settings, self.gate.permissions.refused_uses(entry.url), now)
        except Undecodable:
            self.note_error(Trouble.BAD_RESPONSE, f"damaged compression in {entry.url}")
            return
        if reaped.arrival:
            self.ledger.store(reaped.arrival)
            self.pages += response.is_good
        else:
            self.ledger.count_skipped(Skip.MEDIA_TYPE)
        self._count_left_out(reaped.links)
        if reaped.leads_to:
            self.redirects.follow(fetched, entry, reaped.leads_to, response)
        elif response.is_good:
            self._follow_links(entry, reaped)

    def _follow_links(self, entry: Entry, reaped: Harvest) -> None:
        links, traps = self.frontier.sort_links(reaped.links.urls, entry.depth + 1), self.gate.traps
        # Most pages add no URL and came from a fruitful one. Nothing depends on them, so they need not be read.
        if self.settings.trap_rules and (links or entry.source):
            links = traps.with_sources(entry, traps.judge(entry, reaped.text), links)
        for link in links:
            self.frontier.offer(link)

    def _count_left_out(self, links: Links) -> None:
        self.ledger.count_skipped(Skip.UNUSABLE, links.unusable)
        self.ledger.count_skipped(Skip.NOFOLLOW, links.nofollow)
        self.ledger.count_skipped(Skip.TOO_MANY_LINKS, links.too_many)


def _error_of(url: str, response: Response) -> tuple[str, str]:
    return response.failure or (f"http {response.status}", f"HTTP {response.status} for {url}")
