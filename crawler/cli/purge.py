"""`block --purge`."""

import sys
from contextlib import closing
from functools import partial

from crawler import text
from crawler.cli import running_crawl
from crawler.errors import CommandError
from crawler.rules.block_index import Blocks
from crawler.terminal import say
from crawler.web.urls import origin_of
from storage.directory import CrawlDirectory
from storage.pages.records import Page
from storage.runs import begin_run
from storage.shards.damage import Damage
from storage.shards.purge import Purge
from storage.shards.store import PageStore
from storage.sites.queue import SiteQueue
from storage.sites.records import Block


def purge_pages(
    directory: CrawlDirectory, queue: SiteQueue, blocks: Blocks, sites: list[str] | None, yes: bool
) -> None:
    """`sites` are those to look through; None for all."""
    damage = Damage()
    running_crawl.wait_until_obeyed(directory, queue.blocks_version())
    with closing(PageStore(directory, writable=True)) as pages:
        purge = Purge(pages, sites, partial(block_on_page, blocks), damage=damage)
        if not yes and (count := purge.count()) and not _is_confirmed(count):
            raise CommandError("Nothing was deleted, and the block holds; to purge, answer y or give --yes.")
        if any(positions := pages.known_positions()) and not directory.is_locked():
            begin_run(directory, positions)
        deleted = 0
        for urls in purge.carry_out():
            deleted += len(urls)
            # A site that goes on under a prefix is visited anew when that is lifted.
            names = {origin_of(url).site for url in urls}
            queue.visit_anew(sorted(name for name in names if sites is None or blocks.on_site(name)))
    say(f"Deleted {text.counted(deleted, 'stored page')}.")
    if directory.membership.exists():
        say("The block holds on all machines, but each keeps its own pages; run this on the others too.")
    damage.report("The block holds, but the purge must be run again later")


def block_on_page(blocks: Blocks, page: Page) -> Block | None:
    return blocks.on_url(page.url) or blocks.on_addresses(filter(None, [page.address]), origin_of(page.url).site)


def _is_confirmed(count: int) -> bool:
    question = f"Delete {text.counted(count, 'stored page')}, redirects and errors included, for good? [y/N] "
    print(question, end="" if sys.stdin.isatty() else "\n", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline(100).strip().lower() in (b"y", b"yes")
