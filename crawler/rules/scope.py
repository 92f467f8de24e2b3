"""Which URLs the user wants. Which sites are in scope, the site queue decides by its reach."""

import re
from collections.abc import Iterable

from crawler.settings.model import Settings
from crawler.web import media
from crawler.web.domains import registered_domain
from crawler.web.urls import origin_of, path_of
from storage.counters import Skip
from storage.sites.records import Reach, Site

REACH: dict[str, Reach] = {"web": "web", "domain": "domain", "site": "seeds", "prefix": "seeds"}


class Scope:
    def __init__(self, settings: Settings, site: Site, seed_urls: Iterable[str]) -> None:
        self._settings, self._site = settings, site
        self._includes = [re.compile(pattern) for pattern in settings.include]
        self._excludes = [re.compile(pattern) for pattern in settings.exclude]
        self._directories: set[str] = set()
        for url in seed_urls:
            self.widen(url)

    def widen(self, seed_url: str) -> None:
        if self._settings.scope == "prefix":
            self._directories.add(path_of(seed_url).rpartition("/")[0])

    def is_too_deep(self, depth: int) -> bool:
        return self._settings.max_depth is not None and depth > self._settings.max_depth

    def refusal(self, url: str) -> Skip | None:
        """For a page of this site."""
        is_outside = self._settings.scope == "prefix" and not self._is_under_a_seed(url)
        return Skip.SCOPE if is_outside else self.refusal_anywhere(url)

    def refusal_anywhere(self, url: str) -> Skip | None:
        if self._is_excluded(url):
            return Skip.EXCLUDED
        if self._includes and not any(include.search(url) for include in self._includes):
            return Skip.NOT_INCLUDED
        return Skip.MEDIA_TYPE if media.names_other_type(url, self._settings.types) else None

    def sitemap_refusal(self, url: str) -> Skip | None:
        """A sitemap is no page, so it need not be under a prefix or match --include."""
        origin, reach = origin_of(url), REACH[self._settings.scope]
        is_in_reach = reach == "web" or (reach == "domain" and registered_domain(origin.host) == self._site.domain)
        if origin.site != self._site.name and not is_in_reach:
            return Skip.SCOPE
        return Skip.EXCLUDED if self._is_excluded(url) else None

    def _is_excluded(self, url: str) -> bool:
        return bool(self._excludes) and any(exclude.search(url) for exclude in self._excludes)

    def _is_under_a_seed(self, url: str) -> bool:
        directory = path_of(url)
        while directory:
            directory = directory.rpartition("/")[0]
            if directory in self._directories:
                return True
        return False
