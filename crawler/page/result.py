"""All that one response means. `process` makes it, and `visit/apply.py` writes it."""

from typing import Literal

from msgspec import Struct, field

from crawler.page.http import Response
from crawler.page.signatures import Text
from crawler.web.links import Links
from storage.frontier.records import Unkept
from storage.frontier.wall_state import SignKind
from storage.pages.records import Page, PutPage, Removal

Outcome = Literal[
    "final",
    "temporary",  # a failure that may pass, so the URL is tried again in this turn
    "outage",  # the whole server is unavailable, so the URL may wait for a later turn
    "unconfirmed",  # a 304 for a page that is no longer stored, so it is asked for without conditions
]


class WallSign(Struct):
    """What an answer has in common with a wall's."""

    kind: SignKind
    words: str
    replaces: bytes = b""  # the signature of the stored good page, if it is not the same page
    replaces_html: bool = False
    target: bytes = b""  # the signature of a redirect's
    exits: list[str] = []  # the URLs that it leads to, and its links if it has few
    # Of a page:
    utf8: bytes | None = None  # if it is HTML
    fingerprint: bytes = b""  # the same for pages that are exactly alike, but for ids and times
    is_unchanged: bool = False
    is_rewritten: bool = False
    empties: bool = False
    is_swapped: bool = False  # half of its text or more is another
    texts: tuple[Text, Text] | None = None  # the stored page's and its own, if they have been compared

    @property
    def is_new(self) -> bool:
        return not (self.replaces or self.is_unchanged)


class PageResult(Struct):
    response: Response  # for a 304, the one that it confirms
    outcome: Outcome = "final"
    errors: list[tuple[str, str]] = []  # each a reason to count, and its words
    no_page: tuple[str, str] = ("", "")  # for `why`: the reason and the words, if it brought no page
    revision: PutPage | Removal | None = None
    held: PutPage | None = None  # in place of a revision: it replaces a good page unless it proves a cookie check
    change: Literal["unknown", "new", "same", "changed"] = "unknown"
    links: Links = field(default_factory=Links)  # to follow
    leads_to: str | None = None  # by a redirect, or by a refresh on a page that links nowhere else
    sign: WallSign | None = None  # None for what no wall is taken to say, such as 404 or 301
    utf8: bytes | None = None  # for the trap rules, if it was read. The digest stands for a body that is not HTML.
    soft_404: bool = False  # even if a streak holds the page back
    has_turned_noindex: bool = False
    sitemap_kind: Literal["sitemap", "feed"] | None = None  # if it was asked for as a page, and proves to be one
    page: Page | None = None  # with its content, for a plug-in, even if its type is not kept
    content: bytes = b""
    unkept: Unkept | None = None  # if a plug-in does not keep it
