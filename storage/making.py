"""Makes a crawl directory. One that was cut short is simply made again."""

from contextlib import closing

from storage.directory import CrawlDirectory
from storage.pages import PageStore
from storage.sites.local import LocalSiteQueue


def make_crawl(directory: CrawlDirectory) -> None:
    """Unless it holds one. Raises if it holds something else, or has lost a store."""
    if directory.holds_crawl():
        directory.require_stores()
        return
    with directory.being_made():
        if directory.holds_crawl():  # another command was quicker
            return
        with closing(LocalSiteQueue(directory.sites, writable=True)) as queue:
            queue.environment.sync()
        with closing(PageStore(directory, writable=True)) as pages:
            for shard in pages.all_shards():
                shard.environment.sync()
        directory.mark_as_crawl()
