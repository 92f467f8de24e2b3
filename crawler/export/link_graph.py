"""The records of `export --links`."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from crawler.web.url_noise import without_noise
from crawler.web.urls import origin_of
from storage.pages.records import Page
from storage.shards.damage import Damage
from storage.shards.store import PageStore

MAX_REDIRECTS = 20  # as the Fetch standard
_REMEMBERED_TARGETS = 4096  # a site's pages come together, and share most of their links


class LinkGraph:
    def __init__(self, store: PageStore, damage: Damage) -> None:
        self._store, self._damage = store, damage
        self._end_of = lru_cache(_REMEMBERED_TARGETS)(self._end_of_redirects)

    def records(self, url: str, links: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Each once, though two spellings may lead to the same page."""
        resolved = ((self._end_of(it["url"]), it["text"], _relations(it)) for it in links)
        return ({"from": url, "to": to, "text": text, "rel": rel} for to, text, rel in dict.fromkeys(resolved))

    def _end_of_redirects(self, start: str) -> str:
        """A loop has no end, so a link into one stays as it is."""
        url = start
        for _ in range(MAX_REDIRECTS + 1):
            # The crawl fetches no spelling with tracking or a session id once it knows the plain one.
            page = self._stored(url) or (self._stored(plain) if (plain := without_noise(url)) != url else None)
            if not (page and page.redirect_to):
                return page.url if page else url
            url = page.redirect_to
        return start

    def _stored(self, url: str) -> Page | None:
        with self._damage:  # the link then stays as it is
            return self._store.page_record(origin_of(url).site, url)
        return None


def _relations(link: dict[str, Any]) -> tuple[str, ...]:
    is_implied = link["nofollow"] and "nofollow" not in link["rel"]
    return (*link["rel"], "nofollow") if is_implied else tuple(link["rel"])
