"""What a site's URL queue and outbox hold."""

from enum import IntEnum
from typing import Literal, NamedTuple

from msgspec import Struct


class Worth(IntEnum):
    """What a request for a page has brought."""

    UNKNOWN = 0
    ERROR = 1  # or a soft 404
    NO_PAGE = 2  # a redirect, or a type that is not kept
    UNINDEXABLE = 3  # marked noindex, or naming another page as canonical
    COPY = 4  # its main text is another page's
    REPEAT = 5  # each of its passages has been on other pages
    ECHO = 6  # all that is new on it is a date, or what its URL says
    THIN = 7  # a little text of its own
    RICH = 8

    @property
    def is_page(self) -> bool:
        return self >= Worth.UNINDEXABLE

    @property
    def is_useful(self) -> bool:
        return self >= Worth.THIN

    @property
    def is_wasted(self) -> bool:
        return self == Worth.ERROR or Worth.UNINDEXABLE <= self <= Worth.REPEAT


class Urgency(IntEnum):
    """What a check (see `crawler/visit/check.py`) wants of a URL."""

    NONE = 0
    FETCH = 1
    FOLLOW = 2  # and fetch the new pages that it links to


class NamedBy(IntEnum):
    """How a sitemap came to be known. A feed is a kind of sitemap, as the sitemaps protocol has it."""

    SITE = 0  # by robots.txt, an index or a link
    GUESS = 1
    FEED_LINK = 2  # a page advertises it
    USER = 3
    USERS_INDEX = 4  # an index that the user gave


class ChangeHistory(Struct, array_like=True):
    """How often a page's rechecks have found something. Older ones count for less."""

    changes: float  # weighted by what they were worth
    visits: float  # in which they happened
    promising_in: int = 0  # the last visit at which it led to new pages, or turned noindex


class Unkept(Struct, array_like=True):
    """What is remembered of a page that a plug-in did not keep, so that a wall's answer in its place is noticed."""

    signature: bytes  # of its text, or of its body if it is not HTML
    size: int  # of the same
    is_html: bool


class QueueEntry(Struct, array_like=True, gc=False):  # a wide crawl holds millions, and none is in a cycle
    """A URL in its site's queue."""

    url: str
    depth: int = 0
    is_seed: bool = False  # or where a seed's redirects led
    hops: int = 0  # redirects that led here
    attempts: int = 0
    try_http: bool = False  # unused, but records are stored by position
    not_before: float = 0  # for a retry
    is_sitemap: bool = False  # its depth is then its nesting
    is_repeat: bool = False  # it is asked for again, with a new cookie or without conditions
    source: str = ""  # the family of the barren page that linked to it
    is_growing: bool = False  # it lies below a page that is served everywhere with the same relative links
    misses: int = 0  # visits in a row at which it gave an error
    error: str = ""  # why its last fetch left no page, in words
    error_reason: str = ""  # and as `why` classes it
    worth: Worth = Worth.UNKNOWN  # of its last fetch
    is_unendorsed: bool = False  # the link to it was marked ugc or sponsored, which holds for where it redirects to
    history: ChangeHistory | None = None
    checked_in: int = 0  # the visit of its last fetch, as `SiteState.visits` counts them
    checked_at: int = 0
    is_missing: bool = False  # its last answer was 404 or 410
    urgency: Urgency = Urgency.NONE
    is_from_feed: bool = False  # so it may be only a view of the page that has changed
    named_by: NamedBy = NamedBy.SITE  # for a sitemap
    named_as: str = ""  # for a sitemap: the URL that redirected to it
    score: float | None = None  # the highest that a plug-in has given a link to it
    unkept: Unkept | None = None


class LastReading(Struct, array_like=True):
    """What is kept of a sitemap or a feed, which is not stored itself."""

    kind: Literal["sitemap", "index", "feed", "text", "missing"]
    visit: int  # as `SiteState.visits` counts them
    read_at: float = 0  # when all that it said had last been dealt with
    conditions: list[str] = []  # header lines that ask for it only if it has changed
    entries: list[int] = []  # of a feed: the hashes of those that have been dealt with
    has_refused: bool = False  # a URL rule has kept one of those out

    @property
    def is_xml(self) -> bool:
        """So it is certainly no page. Some pages pass for a sitemap in text."""
        return self.kind in ("sitemap", "index", "feed")


class TextOwner(Struct, array_like=True):
    """The page on which a long passage was first met."""

    url_hash: bytes
    quotes: int = 0  # other pages that have it


class FoundLinks(Struct, array_like=True):
    """Links to another site, on their way to the site queue."""

    site: str
    domain: str
    hosts: list[str]
    urls: list[str]
    from_domain: str  # the site's own, if the links are to earn it no credit
    seed_hops: int = 0  # above 0 if a seed's redirects led there
    is_urgent: bool = False  # a watched feed has just named them
    score: float | None = None  # the highest that a plug-in has given one of them


class Queued(NamedTuple):
    key: bytes
    entry: QueueEntry
