"""From a response to all that it means: what to store, what to follow, and what kind of answer it was."""

from crawler.page import challenges, recheck, retries, wall_signs
from crawler.page.content_encoding import Content, content_of
from crawler.page.http import ErrorKind, Request, Response
from crawler.page.result import PageResult, WallSign
from crawler.settings.model import Settings
from crawler.web import charsets, directives, headers, links, media, sitemaps
from crawler.web.resolved_links import ResolvedLinks
from crawler.web.soft_404 import is_soft_404
from crawler.web.urls import Base
from storage.counters import Skip
from storage.pages import bodies
from storage.pages.records import Page, PutPage

MAX_CAUSE_CHARS = 200


def process(
    request: Request,
    response: Response,
    stored: recheck.Stored,
    settings: Settings,
    signals: list[str],
    resolved: ResolvedLinks | None = None,
) -> PageResult:
    """For a page or a sitemap. `signals` are the uses that the site refuses for it. It writes nothing."""
    url, content = request.url, None
    if response.status == 304 and request.conditions and not response.failure:
        if request.sitemap:
            return PageResult(response)
        if not stored.page:
            return PageResult(response, "unconfirmed")
        response, content = recheck.confirmed(stored.page, response)

    attempts = request.queued.entry.attempts + 1 if request.queued else 1
    if challenge := challenges.in_headers(response):
        return _challenged(request, response, challenge, attempts)
    result = _classify(url, response, attempts)
    if result.outcome == "temporary":
        return result
    if request.sitemap:
        _read_sitemap(result, url, request.sitemap)
    elif not response.failure or response.is_partial:
        try:
            content = content or content_of(response, settings.max_page_size)
        except bodies.Undecodable:
            result.errors.append((ErrorKind.BAD_RESPONSE, f"damaged compression in {url}"))
            result.no_page = "error", "its compression is damaged"
            return result
        if challenge := challenges.in_content(response, content.content):
            return _challenged(request, response, challenge, attempts)
        new = _read_page(result, url, content, settings, signals, resolved)
        if request.queued and request.queued.entry.unkept and not stored.good:
            stored = recheck.Stored(stored.page, stored.is_damaged, request.queued.entry.unkept)
        recheck.compare(result, new, content, stored)
        result.sign = wall_signs.sign_of(result, url, new, content, stored)
    return result


def redirect_target(url: str, response: Response) -> str | None:
    location = response.header("location") if response.is_redirect else None
    return Base(url).resolve(headers.as_reference(location)) if location else None


def _challenged(request: Request, response: Response, words: str, attempts: int) -> PageResult:
    """Nothing of a challenge is stored or followed."""
    result = PageResult(response, errors=[(ErrorKind.WALL, f"{words} for {request.url}")])
    result.no_page, result.sign = (str(ErrorKind.WALL), words), WallSign("challenge", words)
    if request.sitemap and attempts < retries.ATTEMPTS_IN_OUTAGE:
        result.outcome = "outage"
    return result


def _classify(url: str, response: Response, attempts: int) -> PageResult:
    """By the status or the failure alone."""
    result, failure = PageResult(response), response.failure
    if not response.is_error:
        return result
    if attempts < retries.attempts_allowed(response):
        result.outcome = "temporary"
    elif attempts < retries.ATTEMPTS_IN_OUTAGE and retries.is_outage(response):
        result.outcome = "outage"
    result.errors.append(failure or (f"http {response.status}", f"HTTP {response.status} for {url}"))
    if failure or retries.is_passing_status(response.status):
        result.no_page = "error", failure.words[:MAX_CAUSE_CHARS] if failure else f"HTTP {response.status}"
    return result


def _read_sitemap(result: PageResult, url: str, reader: sitemaps.Reader) -> None:
    result.leads_to = redirect_target(url, response := result.response)
    if response.is_good:
        result.links = reader.close(is_whole=not response.failure, content_type=response.header("content-type"))
        if (reader.is_cut and not reader.feed_entries) or not reader.kind:
            result.errors.append((ErrorKind.SITEMAP, f"{url} is no sitemap or feed, is damaged, or is too large"))


def _read_page(
    result: PageResult,
    url: str,
    content: Content,
    settings: Settings,
    signals: list[str],
    resolved: ResolvedLinks | None,
) -> PutPage | None:
    """Fills in the links, and returns the page to store, unless its type is not kept."""
    response, digest = result.response, bodies.digest_of(content.content)
    content_type, result.utf8 = response.header("content-type"), digest.hex("x").encode()
    kind, is_cut = media.media_type(content_type, content.content), not content.is_whole or response.status == 206
    result.sitemap_kind = sitemaps.kind_of(url, kind, content.content) if response.is_good else None
    if response.is_good and kind in media.HTML_TYPES:
        result.utf8 = (text := charsets.read(content.content, content_type)).utf8
        result.links = links.extract(result.utf8, text.charset, url, settings.agent, settings.types, resolved=resolved)
        # The rest of a cut page may be an article.
        result.soft_404 = not is_cut and is_soft_404(result.utf8, url)
    asked = directives.from_headers(response.fields, settings.agent) + result.links.directives
    tdm_headers = response.fields.get(directives.TDM_RESERVATION, ())
    if is_reserved := directives.tdm_reservation(result.links.tdm_reservations, tdm_headers):
        asked.append(directives.TDM_RESERVATION)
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
        truncated=is_cut,
        directives=directives.combine(asked),
        signals=signals,
        superseded_signals=[directives.TDM_RESERVATION] if is_reserved is False else [],
        soft_404=result.soft_404,
    )
    result.page, result.content = page, content.content
    is_kept = media.is_response_kept(content_type, kind, settings.types)
    is_read = response.is_good and (is_kept or kind in media.HTML_TYPES)
    _choose_links(result, page, response.fields.get("link") if is_read else None, settings)
    if response.is_good and not is_kept:
        result.no_page = Skip.MEDIA_TYPE, f"its type, {kind[:MAX_CAUSE_CHARS]}, is not among --types"
        return None
    is_passing = (
        bool(response.failure) or retries.is_passing_status(response.status) or response.status in recheck.NO_WHOLE_PAGE
    )
    return PutPage(page, content.as_arrived or bodies.compress(content.content), keeps_good_page=is_passing)


def _choose_links(result: PageResult, page: Page, link_headers: list[str] | None, settings: Settings) -> None:
    response, found = result.response, result.links
    if response.is_good and (header := response.header("refresh")) and (refresh := headers.refresh_target(header)):
        found.refresh = Base(page.url).resolve(headers.as_reference(refresh)) or found.refresh
    if found.refresh and found.refresh not in found.urls:
        found.urls.insert(0, found.refresh)
    # A page that refreshes to itself leads nowhere, unless it is a cookie check that has just set its cookie.
    only_refreshes = set(found.urls) == {found.refresh} and (found.refresh != page.url or response.cookies is not None)
    if link_headers:  # a server may add these to every page, so they make no page less of a redirect
        links.add_from_headers(found, link_headers, page.url, settings.types)
    if "nofollow" in page.directives:
        found.urls, found.nofollow = [], found.nofollow + len(found.urls)
        found.feeds, found.sitemaps = [], []
    result.leads_to = found.refresh if only_refreshes and found.urls else page.redirect_to
