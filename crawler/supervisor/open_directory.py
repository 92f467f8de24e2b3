"""Takes a crawl directory for writing: its lock, its stores and its log."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from logging.handlers import RotatingFileHandler

from msgspec import Struct

from crawler.process import clock
from crawler.text import printable, timestamp
from storage.crawl_time import read_timeline
from storage.create import make_crawl
from storage.db.compaction import remove_drafts
from storage.db.environment import require_data_file
from storage.directory import CrawlDirectory
from storage.errors import DiskFull, StorageError
from storage.live import Live, Process, write_live
from storage.shards.store import PageStore
from storage.sites.lmdb.queue import LocalSiteQueue

LOCK_PATIENCE_SECONDS = 3  # the children of a killed crawl need a moment to exit
LOG_BYTES = 10 * 2**20


class OpenDirectory(Struct, frozen=True):
    directory: CrawlDirectory
    lock: int
    queue: LocalSiteQueue
    pages: PageStore

    def clear_dead_readers(self) -> None:
        """Raises if a file has been removed, as the crawl would go on writing to one that nobody can find."""
        for environment in self.queue.environment, *(shard.environment for shard in self.pages.all_shards()):
            require_data_file(environment.path)
            environment.clear_dead_readers()


@contextmanager
def open_for_crawling(directory: CrawlDirectory) -> Iterator[OpenDirectory]:
    make_crawl(directory)
    with ExitStack() as cleanup:
        lock = take_lock(directory, for_crawling=True)
        cleanup.callback(os.close, lock)
        cleanup.callback(os.close, directory.announce_supervisor())
        queue = cleanup.enter_context(closing(LocalSiteQueue(directory.sites, writable=True)))
        pages = cleanup.enter_context(closing(PageStore(directory, writable=True)))
        opened = OpenDirectory(directory, lock, queue, pages)
        opened.clear_dead_readers()
        remove_drafts(directory.environments)
        clock.resume(read_timeline(directory))
        with suppress(DiskFull):
            write_live(directory, Live(processes=[Process("supervisor", os.getpid())]))
        cleanup.enter_context(_logging_to(directory))
        yield opened


def take_lock(directory: CrawlDirectory, *, for_crawling: bool) -> int:
    deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
    while (lock := directory.try_lock(for_crawling=for_crawling)) is None:
        if time.monotonic() > deadline:
            holder = "crawl" if directory.is_locked() else "compaction or repair"
            raise StorageError(f"A {holder} is already running in {directory.path}; stop it, or name another --dir.")
        time.sleep(0.05)
    return lock


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{timestamp(record.created)} {printable(record.getMessage())}"


@contextmanager
def _logging_to(directory: CrawlDirectory) -> Iterator[None]:
    logging.raiseExceptions = False  # a log that cannot be written stops nothing
    handler = RotatingFileHandler(directory.log, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8", delay=True)
    handler.setFormatter(_Lines())
    logger = logging.getLogger("crawler")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    with closing(handler):
        try:
            yield
        finally:
            logger.removeHandler(handler)
