"""Makes a crawl directory. One that was cut short is simply made again."""

import os
from contextlib import closing, suppress

from storage.db.environment import require_data_file
from storage.directory import MADE_WITH_A_CRAWL, CrawlDirectory
from storage.shards.store import PageStore
from storage.sites.lmdb.queue import LocalSiteQueue


def make_crawl(directory: CrawlDirectory) -> None:
    """Unless it holds one. Raises if it holds something else, or has lost its site queue."""
    if directory.holds_crawl():
        require_data_file(directory.sites)
        return
    with directory.being_made():
        if directory.holds_crawl():  # another command was quicker
            return
        with closing(LocalSiteQueue(directory.sites, writable=True)) as queue:
            queue.sync()
        with closing(PageStore(directory, writable=True)) as pages:
            pages.sync()
        directory.mark_as_crawl()
        _leave_to_owner(directory)


def _leave_to_owner(directory: CrawlDirectory) -> None:
    """After `sudo sitewalk add`, the directory's owner must still be able to crawl."""
    owner = directory.path.stat()
    for path in directory.path.rglob("*") if os.geteuid() == 0 != owner.st_uid else ():
        if path.relative_to(directory.path).parts[0] in MADE_WITH_A_CRAWL:
            with suppress(PermissionError):
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
