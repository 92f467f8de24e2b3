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
from storage.frontier.session import SiteSession
from storage.frontier.url_queue import Queued
from storage.pages.records import StoredPage
from storage.pages.revisions import Removal

MAX_MISSES = 3  # then a URL is forgotten, until a link names it again
MAX_COOKIE_CHECK_BYTES = 2**15


def conditions_for(queued: Queued, session: SiteSession) -> list[str]:
    page = None if session.is_new(queued) or queued.entry.is_repeat else session.page_record(queued.entry.url)
    return headers.conditions(page.headers) if page and page.is_good and not page.truncated else []


class Recheck:
    """An answer beside the page that is stored for its URL.

    A 304 becomes the response that it confirms. So the stored page is read for links and wishes as if it had come
    again, and what a new filter or a new robots.txt admits is found.
    """

    def __init__(self, session: SiteSession, request: Request, response: Response) -> None:
        self.response = response
        self.confirmed: Content | None = None
        self._session, self._url = session, request.url
        self._stored: StoredPage | None = None
        self._is_damaged = False
        try:
            self._stored = session.page(request.url) if session.state.recheck_before else None
        except DamagedBody:
            self._is_damaged = True
        is_confirmation = response.status == 304 and bool(request.conditions) and not response.failure
        self.confirms_nothing = is_confirmation and not self._stored  # it must be asked for without conditions
        if is_confirmation and (stored := self._stored):
            pairs = headers.freshened(stored.page.headers, response.headers)
            self.response = replace(response, status=stored.page.status, headers=pairs, fields=headers.by_name(pairs))
            self.confirmed = Content(stored.content, True, stored.body)

    def may_be_cookie_check(self, reaped: Harvest) -> bool:
        """Whether a short answer that only leads elsewhere would replace a good page."""
        new, old = reaped.put_page, self._stored and self._stored.page
        if not (reaped.leads_to and new and old and old.is_good) or new.keeps_good_page:
            return False
        return (old.digest != new.page.digest or not new.page.is_good) and len(new.body.data) <= MAX_COOKIE_CHECK_BYTES

    def compare(self, reaped: Harvest) -> None:
        """Counts the page towards how much its site changes."""
        put_page, state = reaped.put_page, self._session.state
        old = self._stored if self._stored and self._stored.page.is_good else None
        if put_page is None:
            if old and _kind(old) != media.media_type(self.response.header("content-type"), old.content):
                self._session.revise(Removal(self._url, str(Skip.MEDIA_TYPE)))
            return
        put_page.repairs_body = self._is_damaged and not put_page.keeps_good_page
        if put_page.keeps_good_page or self._is_damaged:
            return
        if old:
            is_same = put_page.page.digest == old.page.digest or _reads_the_same(old, reaped.utf8)
            state.stats.count_compared(has_changed=not (put_page.page.is_good and is_same))
        elif put_page.page.is_good and state.recheck_before and not state.stats.has_backlog:  # a new page
            state.stats.count_compared(has_changed=True)


def _kind(stored: StoredPage) -> str | None:
    return media.media_type(stored.page.content_type, stored.content)


def _reads_the_same(old: StoredPage, new_utf8: bytes) -> bool:
    """Tokens in scripts and attributes differ with each request, and are no reason to come sooner."""
    if _kind(old) not in media.HTML_TYPES:
        return False
    return passages(charsets.read(old.content, old.page.content_type).utf8) == passages(new_utf8)
