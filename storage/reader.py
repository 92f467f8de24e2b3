"""A crawl directory opened for reading, safe beside a running crawl."""

import threading
from pathlib import Path
from typing import ClassVar

from storage.directory import CrawlDirectory
from storage.shards.store import PageStore
from storage.sites.lmdb.queue import LocalSiteQueue


class Reader:
    """LMDB allows a process one handle on each environment, so those who open the same directory share a reader."""

    _open: ClassVar[dict[Path, "Reader"]] = {}
    _opening = threading.Lock()

    def __init__(self, directory: CrawlDirectory) -> None:
        self.directory = directory
        lock = directory.readers_can_register()
        self.queue = LocalSiteQueue(directory.sites, writable=False, lock=lock)
        self.pages = PageStore(directory, writable=False, lock=lock)
        self._users = 0

    @classmethod
    def open(cls, path: Path) -> "Reader":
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
                self.queue.close()
