"""Rechecking a stored page: the conditions of the request, what a 304 stands for, and whether the page has changed."""

from dataclasses import replace

from crawler.page.content import Content
from crawler.page.process import Harvest
from crawler.page.request import Request
from crawler.page.response import Response
from crawler.web import charsets, headers, media
from crawler.web.passages import passages
from storage.counters import Skip
from storage.errors import DamagedBody
from storage.frontier.session import Ledger
from storage.frontier.url_queue import Queued
from storage.pages.records import StoredPage
from storage.pages.revisions import Removal

MAX_MISSES = 3  # then a URL is forgotten, until a link names it again
MAX_GATE_BYTES = 2**15


def conditions_for(queued: Queued, ledger: Ledger) -> list[str]:
    page = None if ledger.is_fresh(queued) or queued.entry.is_repeat else ledger.page_record(queued.entry.url)
    return headers.conditions(page.headers) if page and page.is_good and not page.truncated else []


class Recheck:
    """An answer beside the page that is stored for its URL.

    A 304 becomes the response that it confirms. So the stored page is read for links and wishes as if it had come
    again, and what a new filter or a new robots.txt admits is found.
    """

    def __init__(self, ledger: Ledger, request: Request, response: Response) -> None:
        self.response = response
        self.confirmed: Content | None = None
        self._ledger, self._url = ledger, request.url
        self._stored: StoredPage | None = None
        self._is_damaged = False
        try:
            self._stored = ledger.page(request.url) if ledger.state.recheck_before else None
        except DamagedBody:
            self._is_damaged = True
        is_confirmation = response.status == 304 and bool(request.conditions) and not response.failure
        self.confirms_nothing = is_confirmation and not self._stored  # it must be asked for without conditions
        if is_confirmation and (stored := self._stored):
            pairs = headers.freshened(stored.page.headers, response.headers)
            self.response = replace(response, status=stored.page.status, headers=pairs, fields=headers.by_name(pairs))
            self.confirmed = Content(stored.content, True, stored.body)

    def may_be_gate(self, reaped: Harvest) -> bool:
        """Whether a short answer that only leads elsewhere would replace a good page."""
        new, old = reaped.arrival, self._stored and self._stored.page
        if not (reaped.leads_to and new and old and old.is_good) or new.spares_good_page:
            return False
        return (old.digest != new.page.digest or not new.page.is_good) and len(new.body.data) <= MAX_GATE_BYTES

    def compare(self, reaped: Harvest) -> None:
        """Counts the page towards how much its site changes."""
        arrival, state = reaped.arrival, self._ledger.state
        old = self._stored if self._stored and self._stored.page.is_good else None
        if arrival is None:
            if old and _kind(old) != media.media_type(self.response.header("content-type"), old.content):
                self._ledger.revise(Removal(self._url, str(Skip.MEDIA_TYPE)))
            return
        arrival.mends_body = self._is_damaged and not arrival.spares_good_page
        if arrival.spares_good_page or self._is_damaged:
            return
        if old:
            is_same = arrival.page.digest == old.page.digest or _reads_the_same(old, reaped.utf8)
            state.tally.count_compared(has_changed=not (arrival.page.is_good and is_same))
        elif arrival.page.is_good and state.recheck_before and not state.tally.has_backlog:  # a new page
            state.tally.count_compared(has_changed=True)


def _kind(stored: StoredPage) -> str | None:
    return media.media_type(stored.page.content_type, stored.content)


def _reads_the_same(old: StoredPage, new_utf8: bytes) -> bool:
    """Tokens in scripts and attributes differ with each request, and are no reason to come sooner."""
    if _kind(old) not in media.HTML_TYPES:
        return False
    return passages(charsets.read(old.content, old.page.content_type).utf8) == passages(new_utf8)
