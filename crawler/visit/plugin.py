"""What a visit asks its plug-in about an answer, and what the plug-in's output changes."""

from crawler.page.http import Request
from crawler.page.plugin_calls import Plugin, PluginInput, PluginOutput
from crawler.page.result import PageResult
from crawler.page.wall_signs import as_unkept
from crawler.visit.frontier import Frontier
from crawler.visit.sitemaps import URL_DEPTH
from storage.counters import Skip
from storage.frontier.records import QueueEntry, Unkept
from storage.frontier.session import NO_BODY
from storage.frontier.site_state import SiteState
from storage.pages.bodies import digest_of
from storage.pages.records import Page, PutPage


def input_for(plugin: Plugin, result: PageResult, request: Request, frontier: Frontier) -> PluginInput | None:
    """None if the plug-in has nothing to decide."""
    assert request.queued
    if not result.response.is_good:
        return None
    if reader := request.sitemap:
        if reader.kind == "feed":
            listed = [it.url for it in reader.feed_entries]
        else:
            listed = list(filter(frontier.is_own, result.links.urls)) if reader.kind in ("sitemap", "text") else []
        if not (plugin.has_score and (urls := _unfetched(listed, request.url, frontier))):
            return None
        page = _without_body(request.url, result)
        return PluginInput(page, b"", False, urls, URL_DEPTH, "feed" if reader.kind == "feed" else "sitemap")
    asks_keep = plugin.has_keep and _to_store(result) is not None
    urls = _unfetched(result.links.urls, request.url, frontier) if plugin.has_score and not result.leads_to else []
    if not (result.page and (asks_keep or urls)):
        return None
    return PluginInput(result.page, result.content, asks_keep, urls, request.queued.entry.depth + 1)


def obey(output: PluginOutput, result: PageResult, entry: QueueEntry, frontier: Frontier) -> None:
    """Before the rest of the result is applied."""
    frontier.session.count_plugin_errors(output.errors)
    result.links.scores = scores = frontier.take_scores(output.scores)
    if len(scores) < len(output.scores):
        result.links.refused = refused = output.scores.keys() - scores.keys()
        result.links.urls = [url for url in result.links.urls if url not in refused]
    if not output.keeps and (new := _to_store(result)):
        _leave_unstored(new, result, entry, frontier)


def unkept_after(result: PageResult, entry: QueueEntry, state: SiteState) -> Unkept | None:
    """Once the answer has been screened for a wall. What would not replace a stored page does not replace this."""
    if not (result.unkept or entry.unkept):
        return None
    if (revision := result.revision) is None:
        held = state.streak.answers if state.streak and not state.wall else []
        is_likely_real = len(held) == 1 and held[0].url == entry.url and held[0].page is not None
        return result.unkept if is_likely_real else entry.unkept
    return entry.unkept if isinstance(revision, PutPage) and revision.keeps_good_page else result.unkept


def _leave_unstored(new: PutPage, result: PageResult, entry: QueueEntry, frontier: Frontier) -> None:
    """The page still goes the way of any other. So it is no junk, and a wall's page removes no stored one."""
    new.body, result.unkept = NO_BODY, as_unkept(result)
    result.no_page = str(Skip.NOT_KEPT), "the plug-in's keep() returned False"
    frontier.session.count_skipped(Skip.NOT_KEPT)
    if entry.unkept and result.change == "new":
        result.change = "same" if result.unkept == entry.unkept else "changed"


def _to_store(result: PageResult) -> PutPage | None:
    return result.revision if isinstance(result.revision, PutPage) else result.held


def _unfetched(urls: list[str], own_url: str, frontier: Frontier) -> list[str]:
    """No score can change anything for the others, which are most of a site's menus."""
    session = frontier.session

    def is_fetched(url: str) -> bool:
        return url == own_url or (frontier.is_own(url) and session.has_seen(url) and not session.is_waiting(url))

    return [url for url in dict.fromkeys(urls) if not is_fetched(url)]


def _without_body(url: str, result: PageResult) -> Page:
    """A sitemap is read as it arrives, and never held whole."""
    response, at = result.response, result.response.arrived_at
    content_type = response.header("content-type")
    return Page(url, response.status, content_type, response.address, response.headers, at, at, digest_of(b""))
