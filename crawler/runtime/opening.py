"""Takes a crawl directory for writing: its lock, its stores and its log."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from logging.handlers import RotatingFileHandler

from crawler.text import printable, timestamp
from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.live import Live, Process, write_live
from storage.pages import PageStore
from storage.sites.local import LocalSiteQueue

LOCK_PATIENCE_SECONDS = 3  # the children of a killed crawl need a moment to exit
LOG_BYTES = 10 * 2**20


@dataclass(frozen=True, slots=True)
class OpenDirectory:
    lock: int
    queue: LocalSiteQueue
    pages: PageStore


@contextmanager
def open_for_crawling(directory: CrawlDirectory) -> Iterator[OpenDirectory]:
    directory.holds_crawl()  # refuses a foreign directory before anything is put into it
    with ExitStack() as cleanup:
        lock = _lock(directory)
        cleanup.callback(os.close, lock)
        queue = LocalSiteQueue(directory.sites, writable=True)
        cleanup.callback(queue.environment.close)
        pages = cleanup.enter_context(closing(PageStore(directory, writable=True)))
        for environment in queue.environment, *(shard.environment for shard in pages.all_shards()):
            environment.clear_dead_readers()
        if not directory.holds_crawl():
            directory.mark_as_crawl()
        write_live(directory, Live(time.time(), processes=[Process("supervisor", os.getpid())]))
        queue.recover()
        cleanup.enter_context(_logging_to(directory))
        yield OpenDirectory(lock, queue, pages)


def _lock(directory: CrawlDirectory) -> int:
    deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
    while (lock := directory.try_lock()) is None:
        if time.monotonic() > deadline:
            raise StorageError(f"A crawl is already running in {directory.path}; stop it, or name another --dir.")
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
