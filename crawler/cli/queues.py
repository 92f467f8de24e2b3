"""The site queue that `add`, `block` and `unblock` change: the directory's own, or a coordinator's."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager

from crawler.cli import running_crawl
from storage.create import make_crawl
from storage.directory import CrawlDirectory
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.postgres.access import shared_queue
from storage.sites.queue import SiteQueue


@contextmanager
def queue_to_change(directory: CrawlDirectory, coordinator: str | None, *, may_create: bool) -> Iterator[SiteQueue]:
    running_crawl.require_owner(directory)
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # suspended within a commit, we would block the crawl
    if not (shared := shared_queue(directory, coordinator, may_create=may_create)):
        if not may_create:
            directory.require_crawl()
        make_crawl(directory)
    with closing(shared or LocalSiteQueue(directory.sites, writable=True)) as queue:
        try:
            yield queue
        finally:
            queue.sync()
