"""What becomes of the answer for a page or a sitemap: it is asked for again, or recorded, stored and followed."""

from dataclasses import dataclass

from msgspec.structs import replace

from crawler.page import retries
from crawler.page.process import Harvest, harvest, redirect_target
from crawler.page.recheck import MAX_MISSES, Recheck
from crawler.page.request import Request
from crawler.page.response import ErrorKind, Response
from crawler.settings.model import Settings
from crawler.visit.frontier import Frontier
from crawler.visit.gate import Gate
from crawler.visit.redirects import Redirects
from crawler.visit.sitemaps import Sitemaps
from crawler.web import media
from crawler.web.links import Links
from crawler.web.sitemaps import Reader
from storage.counters import Skip
from storage.frontier.records import QueueEntry
from storage.frontier.session import SiteSession
from storage.frontier.url_queue import Queued
from storage.pages.bodies import Undecodable
from storage.pages.revisions import PutPage, Removal

MAX_CAUSE_CHARS = 200


@dataclass(slots=True)
class Outcomes:
    session: SiteSession
    settings: Settings
    gate: Gate
    frontier: Frontier
    redirects: Redirects
    sitemaps: Sitemaps
    pages: int = 0  # stored in this turn, with a 2xx status
    has_postponed: bool = False

    def note_error(self, reason: str, words: str) -> None:
        self.session.batch.counters.count_error(str(reason))
        self.session.state.stats.last_error = words

    def answered(self, request: Request, queued: Queued, response: Response, now: float) -> None:
        if queued.entry.is_repeat and self.session.is_from_earlier_visit(queued):  # the cookie it waited for is gone
            queued = Queued(queued.key, replace(queued.entry, is_repeat=False))
        entry, stats, is_new = queued.entry, self.session.state.stats, self.session.is_new(queued)
        if entry.is_sitemap:
            stats.sitemaps += 1
        else:
            stats.first_fetches += is_new
            stats.rechecks += not is_new
            stats.answered += response.is_partial or not response.is_error

        recheck = Recheck(self.session, request, response)
        if recheck.confirms_nothing:
            self.session.put_back(Queued(queued.key, replace(entry, is_repeat=True)))
            return
        response, attempts = recheck.response, entry.attempts + 1
        if attempts < retries.attempts_allowed(response):
            stats.last_error = _error_of(entry.url, response)[1]
            rank = entry.depth + (attempts if self.settings.max_depth is None else 0)
            again = replace(entry, attempts=attempts, not_before=now + retries.backoff(attempts))
            self.session.retry(Queued(queued.key, replace(again, error=_cause_of(response))), rank)
            return
        if response.is_error:
            self.note_error(*_error_of(entry.url, response))
        fetched = queued
        is_waiting = is_new or (entry.is_sitemap and self.sitemaps.is_own(entry))
        if is_waiting and retries.is_outage(response) and attempts < retries.ATTEMPTS_IN_OUTAGE:
            self.session.keep_for_later(Queued(queued.key, replace(entry, attempts=attempts)))
            self.has_postponed = True
        elif entry.is_sitemap:
            self.session.finish_sitemap(queued)
        else:
            misses = entry.misses + 1 if response.is_missing else 0
            fetched = self.session.mark_fetched(queued, ends_redirects=response.is_good, misses=misses)
        if response.failure or retries.is_passing_status(response.status):
            self.session.explain(fetched, _cause_of(response))

        if request.sitemap:
            pages_before = self.session.state.queued
            self._read_sitemap(entry, request.sitemap, response)
            stats.idle_sitemaps += self.session.state.queued == pages_before
        elif not response.failure or response.is_partial:
            self._read_page(queued, fetched, recheck)
        self.redirects.release_settled()
        if fetched.entry.misses >= MAX_MISSES:
            self.session.forget(fetched)
            self.session.revise(Removal(entry.url, f"http {response.status}"))

    def put_aside(self, queued: Queued) -> None:
        """Until the next visit."""
        if queued.entry.is_sitemap:
            self.session.finish_sitemap(queued)
        else:
            self.session.explain(self.session.mark_fetched(queued), "it kept killing its worker")

    def _read_sitemap(self, entry: QueueEntry, reader: Reader, response: Response) -> None:
        if target := redirect_target(entry.url, response):
            self.sitemaps.offer([target], entry.depth + 1)
        elif response.is_good:
            listed = reader.close(is_whole=not response.failure)
            if reader.is_cut or not reader.is_recognized:
                self.note_error(ErrorKind.SITEMAP, f"{entry.url} is no sitemap, is damaged, or is too large")
            self._count_left_out(listed)
            self.sitemaps.take_in(entry, listed, reader.is_index)
            self.sitemaps.take_hints(reader.modified)

    def _read_page(self, asked: Queued, fetched: Queued, recheck: Recheck) -> None:
        entry, response = asked.entry, recheck.response
        signals = self.gate.robots_files.refused_uses(entry.url)
        try:
            reaped = harvest(entry.url, response, self.settings, signals, recheck.confirmed)
        except Undecodable:
            self.note_error(ErrorKind.BAD_RESPONSE, f"damaged compression in {entry.url}")
            self.session.explain(fetched, "its compression is damaged")
            return
        if not reaped.put_page:
            kind = media.media_type(response.header("content-type"), response.data)
            self.session.explain(fetched, f"its type, {kind[:MAX_CAUSE_CHARS]}, is not among --types")
        held = reaped.put_page if recheck.may_be_cookie_check(reaped) else None
        if not held:
            recheck.compare(reaped)
            self._store(reaped.put_page)
        self._count_left_out(reaped.links)
        if reaped.leads_to:
            self.redirects.follow(asked, fetched, reaped.leads_to, response, held)
        elif response.is_good:
            self._follow_links(entry, reaped)

    def _store(self, put_page: PutPage | None) -> None:
        if put_page:
            self.session.revise(put_page)
            self.pages += put_page.page.is_good
        else:
            self.session.count_skipped(Skip.MEDIA_TYPE)

    def _follow_links(self, entry: QueueEntry, reaped: Harvest) -> None:
        links = self.frontier.sort_links(reaped.links.urls, entry.depth + 1)
        # Most pages add no URL and came from a fruitful one. Nothing depends on them, so they need not be read.
        if self.settings.trap_rules and (links or entry.source):
            links = self.gate.traps.weigh(entry, reaped.utf8, links)
        self.frontier.offer(links)

    def _count_left_out(self, links: Links) -> None:
        self.session.count_skipped(Skip.UNUSABLE, links.unusable)
        self.session.count_skipped(Skip.NOFOLLOW, links.nofollow)
        self.session.count_skipped(Skip.TOO_MANY_LINKS, links.too_many)


def _cause_of(response: Response) -> str:
    return response.failure.words[:MAX_CAUSE_CHARS] if response.failure else f"HTTP {response.status}"


def _error_of(url: str, response: Response) -> tuple[str, str]:
    return response.failure or (f"http {response.status}", f"HTTP {response.status} for {url}")
