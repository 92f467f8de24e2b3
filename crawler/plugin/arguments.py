"""Makes the page and the links that a plug-in is given."""

from collections.abc import Iterator
from functools import cached_property

from crawler.export.contents import Contents
from crawler.export.extractor import read_in_this_thread
from crawler.export.page import Page, page_from
from crawler.extract.links import Anchor, Resolver
from crawler.page.plugin_calls import PluginInput
from crawler.plugin.link import Link
from crawler.web import charsets, headers, link_header, markup, media
from storage.frontier.session import NO_BODY
from storage.pages.records import StoredPage


class FetchedPage(Page):
    """It is decoded and parsed once, though `score` may ask at each link."""

    def text(self) -> str:
        return self._text

    def extract(self) -> Contents:
        return self._contents

    @cached_property
    def _text(self) -> str:
        return super().text()

    @cached_property
    def _contents(self) -> Contents:
        return super().extract()


def page_of(asked: PluginInput) -> Page:
    return page_from(StoredPage(asked.page, NO_BODY, asked.content, None), FetchedPage)


def links_of(asked: PluginInput, page: Page) -> dict[str, list[Link]]:
    """At least one for each URL, in their order."""
    links: dict[str, list[Link]] = {url: [] for url in asked.urls}
    for url, text, rel in _described(page) if links and not asked.listed_in else ():
        if url in links:
            links[url].append(Link(url=url, text=text, rel=rel, depth=asked.depth, page=page))
    for url, found in links.items():
        if not found:
            rel = [asked.listed_in] if asked.listed_in else []
            found.append(Link(url=url, text="", rel=rel, depth=asked.depth, page=page))
    return links


def _described(page: Page) -> Iterator[tuple[str, str, list[str]]]:
    """The URL, text and relations of each link that has a text or a relation, and that may be followed."""
    values = headers.by_name(page.headers).get("link", [])
    in_headers = [Anchor(it.reference, " ".join(it.relations)) for it in link_header.parse(values)]
    links = Resolver(page.url, "utf-8", []).links(in_headers)
    if media.media_type(page.content_type, page.body) in media.HTML_TYPES:
        body = charsets.read(page.body, page.content_type)
        tags = [(name, it) for name, it in markup.tags(body.utf8) if name in ("base", "link") and "href" in it]
        bases = [markup.unescape(it["href"]) for name, it in tags if name == "base"]
        elements = [Anchor(markup.unescape(it["href"]), it.get("rel", "")) for name, it in tags if name == "link"]
        links += Resolver(page.url, body.charset, bases).links(elements)
        links += read_in_this_thread(page, ("links",))["links"]
    return ((it["url"], it["text"], it["rel"]) for it in links if not it["nofollow"])
