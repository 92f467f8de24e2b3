"""Which URLs of a site are in scope. Which sites are, the site queue decides by its reach."""

from collections.abc import Iterable

from crawler.web.urls import path_of
from storage.sites.records import Reach

REACH: dict[str, Reach] = {"web": "web", "domain": "domain", "site": "seeds", "prefix": "seeds"}


class Scope:
    def __init__(self, scope: str, seed_urls: Iterable[str]) -> None:
        self._is_whole_site = scope != "prefix"
        self._directories: set[str] = set()
        for url in seed_urls:
            self.widen(url)

    def widen(self, seed_url: str) -> None:
        if not self._is_whole_site:
            self._directories.add(path_of(seed_url).rpartition("/")[0])

    def admits(self, url: str) -> bool:
        if self._is_whole_site:
            return True
        directory = path_of(url)
        while directory:
            directory = directory.rpartition("/")[0]
            if directory in self._directories:
                return True
        return False
