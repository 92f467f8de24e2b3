"""A crawl as a command reads it: its directory, and its site queue, which may be a coordinator's."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from storage.directory import CrawlDirectory
from storage.reader import Reader
from storage.shards.store import PageStore
from storage.sites.postgres.access import shared_queue
from storage.sites.queue import TableQueue

if TYPE_CHECKING:
    from storage.sites.postgres.queue import SharedSiteQueue


class View:
    """Given a coordinator, it needs no directory. It connects only when the site queue is asked for."""

    def __init__(self, path: Path, coordinator: str | None = None) -> None:
        self.directory, self._coordinator = CrawlDirectory(path.absolute()), coordinator
        self._reader = Reader.open(path) if not coordinator or self.directory.holds_crawl() else None
        self._shared: SharedSiteQueue | None = None

    def close(self) -> None:
        for opened in filter(None, [self._reader, self._shared]):
            opened.close()

    @property
    def has_directory(self) -> bool:
        return self._reader is not None

    @property
    def shared(self) -> SharedSiteQueue | None:
        self._shared = self._shared or shared_queue(self.directory, self._coordinator)
        return self._shared

    @property
    def queue(self) -> TableQueue:
        return self.shared or self._opened().queue

    @property
    def pages(self) -> PageStore:
        return self._opened().pages

    def _opened(self) -> Reader:
        self._reader = self._reader or Reader.open(self.directory.path)  # which says that there is no crawl
        return self._reader
