"""An answer beside the page that is stored for its URL: what a 304 stands for, and whether the page has changed."""

from msgspec import Struct
from msgspec.structs import replace

from crawler.page.content_encoding import Content
from crawler.page.http import Response
from crawler.page.result import PageResult
from crawler.web import charsets, clocks, headers, media, sniffing
from crawler.web.passages import passages
from storage.counters import Skip
from storage.frontier.records import Unkept
from storage.pages.records import PutPage, Removal, StoredPage

MAX_COOKIE_CHECK_BYTES = 2**15
NO_WHOLE_PAGE = 204, 205, 206, 304  # statuses; the last only where it confirms no stored page


class Stored(Struct):
    page: StoredPage | None = None
    is_damaged: bool = False
    unkept: Unkept | None = None  # in place of a good page

    @property
    def good(self) -> StoredPage | None:
        return self.page if self.page and self.page.page.is_good else None


def confirmed(stored: StoredPage, not_modified: Response) -> tuple[Response, Content]:
    """The stored page as if it had come again, so that the links which a new filter or robots.txt admits are found."""
    pairs = headers.freshened(stored.page.headers, not_modified.headers)
    response = replace(not_modified, status=stored.page.status, headers=pairs, fields=headers.by_name(pairs))
    return response, Content(stored.content, True, None if stored.body.dictionary else stored.body)


def compare(result: PageResult, new: PutPage | None, content: Content, stored: Stored) -> None:
    """Fills in what becomes of the stored page, and whether it has changed. `new` is None for a type not kept."""
    old = stored.good
    if new is None:
        if old and result.response.status not in NO_WHOLE_PAGE and _has_other_type(old, result.response, content):
            result.revision = Removal(old.page.url, str(Skip.MEDIA_TYPE))
        elif stored.unkept and result.page:
            result.revision = Removal(result.page.url, str(Skip.MEDIA_TYPE))
    elif new.keeps_good_page or stored.is_damaged:
        result.revision, new.repairs_body = new, not new.keeps_good_page
    elif old is None:
        result.revision, result.change = new, "new" if new.page.is_good and not new.page.soft_404 else "unknown"
    elif result.leads_to and _may_be_cookie_check(old, new):
        result.held = new
    else:
        is_same = new.page.is_good and (new.page.digest == old.page.digest or _reads_the_same(old, result))
        result.has_turned_noindex = "noindex" in new.page.directives and "noindex" not in old.page.directives
        result.revision, result.change = new, "same" if is_same else "changed"


def html_of(stored: StoredPage) -> bytes | None:
    """In UTF-8, or None for another type."""
    is_html = _kind(stored) in media.HTML_TYPES
    return charsets.read(stored.content, stored.page.content_type).utf8 if is_html else None


def _may_be_cookie_check(old: StoredPage, new: PutPage) -> bool:
    return (old.page.digest != new.page.digest or not new.page.is_good) and len(new.body.data) <= MAX_COOKIE_CHECK_BYTES


def _has_other_type(old: StoredPage, response: Response, new: Content) -> bool:
    """Where too little of the new body came to show its type, only the header can have changed it."""
    shows_type = new.is_whole or len(new.content) >= sniffing.SNIFFED_BYTES
    return _kind(old) != media.media_type(response.header("content-type"), new.content if shows_type else old.content)


def _kind(stored: StoredPage) -> str:
    return media.media_type(stored.page.content_type, stored.content)


def _reads_the_same(old: StoredPage, new: PageResult) -> bool:
    """Clocks, and tokens in scripts and attributes, differ with each request and are no reason to come sooner."""
    if new.utf8 is None or (old_utf8 := html_of(old)) is None:
        return False
    return clocks.read_the_same(passages(old_utf8), passages(new.utf8), old.page.fetched_at, new.response.arrived_at)
