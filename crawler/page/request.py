"""A request, as a visit hands it to the worker."""

from msgspec import Struct

from crawler.web.sitemaps import Reader
from crawler.web.urls import Origin
from storage.frontier.records import Queued


class Request(Struct, eq=False):
    url: str
    origin: Origin
    addresses: list[str]
    max_bytes: int
    queued: Queued | None = None  # for a page or a sitemap
    robots_of: str | None = None  # for a robots.txt: the origin that it will rule
    sitemap: Reader | None = None  # which takes a 2xx body as it arrives
    conditions: list[str] = []  # header lines
