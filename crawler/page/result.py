"""All that one response means. `process` makes it, and `visit/apply.py` writes it."""

from typing import Literal

from msgspec import Struct, field

from crawler.page.http import Response
from crawler.web.links import Links
from storage.pages.records import PutPage, Removal

Outcome = Literal[
    "final",
    "temporary",  # a failure that may pass, so the URL is tried again in this turn
    "outage",  # the whole server is unavailable, so the URL may wait for a later turn
    "unconfirmed",  # a 304 for a page that is no longer stored, so it is asked for without conditions
]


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
    utf8: bytes | None = None  # for the trap rules, if it was read. The digest stands for a body that is not HTML.
