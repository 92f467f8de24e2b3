"""A crawl directory opened for reading, safe beside a running crawl."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from storage.directory import CrawlDirectory
from storage.errors import DamagedFile
from storage.shards.store import PageStore
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.postgres.access import shared_queue
from storage.sites.queue import SiteQueue

if TYPE_CHECKING:  # it needs the extra
    from storage.sites.postgres.queue import SharedSiteQueue


class Reader:
    """LMDB allows a process one handle on each environment, so those who open the same directory share a reader."""

    _open: ClassVar[dict[Path, Reader]] = {}
    _opening = threading.Lock()

    def __init__(self, directory: CrawlDirectory) -> None:
        self.directory = directory
        lock = directory.readers_can_register()
        self._queue: LocalSiteQueue | DamagedFile
        try:
            self._queue = LocalSiteQueue(directory.sites, writable=False, lock=lock)
        except DamagedFile as error:  # the pages can be read without it
            self._queue = error
        self.pages = PageStore(directory, writable=False, lock=lock)
        self._users = 0

    @property
    def queue(self) -> LocalSiteQueue:
        if isinstance(self._queue, DamagedFile):
            raise self._queue
        return self._queue

    @classmethod
    def open(cls, path: Path) -> Reader:
        CrawlDirectory(path).require_crawl()
        path = path.resolve()
        with cls._opening:
            reader = cls._open[path] = cls._open.get(path) or cls(CrawlDirectory(path))
            reader._users += 1
            return reader

    def close(self) -> None:
        with self._opening:
            self._users -= 1
            if not self._users:
                del self._open[self.directory.path]
                self.pages.close()
                if isinstance(self._queue, LocalSiteQueue):
                    self._queue.close()


class View:
    """A crawl as a command reads it. Given a coordinator it needs no directory, and it connects only when asked."""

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
    def queue(self) -> SiteQueue:
        return self.shared or self._opened().queue

    @property
    def pages(self) -> PageStore:
        return self._opened().pages

    def _opened(self) -> Reader:
        self._reader = self._reader or Reader.open(self.directory.path)  # which says that there is no crawl
        return self._reader
