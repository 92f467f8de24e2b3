"""From a response to what is stored and what is followed."""

from dataclasses import dataclass

from crawler.page.content import Content, content_of
from crawler.page.response import Response
from crawler.page.retries import is_passing_status
from crawler.settings.model import Settings
from crawler.web import charsets, directives, headers, links, media
from crawler.web.links import Links
from crawler.web.urls import Base
from storage.pages import bodies
from storage.pages.records import Page
from storage.pages.revisions import PutPage


@dataclass(frozen=True, slots=True)
class Harvest:
    put_page: PutPage | None  # None if its type is not kept
    links: Links  # to follow
    leads_to: str | None  # by a redirect, or by a refresh on a page that links nowhere else
    utf8: bytes  # for the trap rules. The digest stands for a body that is not HTML.


def harvest(url: str, response: Response, settings: Settings, signals: list[str], known: Content | None) -> Harvest:
    """`known` is the content, if the response has only confirmed it. Raises Undecodable."""
    content, is_whole, as_arrived = known or content_of(response, settings.max_page_size)
    content_type, digest = response.header("content-type"), bodies.digest_of(content)
    kind = media.media_type(content_type, content)
    found, utf8 = Links(), digest.hex("x").encode()
    if response.is_good and kind in media.HTML_TYPES:
        utf8 = (text := charsets.read(content, content_type)).utf8
        found = links.extract(utf8, text.charset, url, settings.agent, settings.types)
    if response.is_good and (header := response.header("refresh")) and (refresh := headers.refresh_target(header)):
        found.refresh = Base(url).resolve(headers.as_reference(refresh)) or found.refresh
    words = directives.from_headers(response.fields, settings.agent) + found.directives

    page = Page(
        url,
        response.status,
        content_type,
        response.address,
        response.headers,
        fetched_at=response.arrived_at,
        checked_at=response.arrived_at,
        digest=digest,
        redirect_to=redirect_target(url, response),
        truncated=not is_whole,
        directives=directives.combine(words),
        signals=signals,
    )
    put_page = None
    if not response.is_good or media.is_kept(kind, settings.types):
        is_passing = bool(response.failure) or is_passing_status(response.status) or response.status == 304
        put_page = PutPage(page, as_arrived or bodies.compress(content), keeps_good_page=is_passing)

    if found.refresh and found.refresh not in found.urls:
        found.urls.insert(0, found.refresh)
    if "nofollow" in page.directives:
        found.urls, found.nofollow = [], found.nofollow + len(found.urls)
    # A page that refreshes to itself leads nowhere, unless it is a gate that has just set a cookie.
    only_refreshes = set(found.urls) == {found.refresh} and (found.refresh != url or response.cookies is not None)
    return Harvest(put_page, found, found.refresh if only_refreshes else page.redirect_to, utf8)


def redirect_target(url: str, response: Response) -> str | None:
    location = response.header("location") if response.is_redirect else None
    return Base(url).resolve(headers.as_reference(location)) if location else None
