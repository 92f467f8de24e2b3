"""`check --repair`. What must follow from a loss is done before the file is replaced, so that a kill misses none."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path
from typing import NoReturn

from crawler.cli.purge import block_on_page
from crawler.rules.block_index import Blocks
from crawler.terminal import command_for, say
from crawler.text import counted
from crawler.web.domains import registered_domain
from crawler.web.urls import normalize, origin_of
from storage.check.shard import ShardCheck
from storage.check.site_queue import SiteQueueCheck
from storage.db.keys import SHARDS, hash_of, shard_of
from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.files import replace_file
from storage.repair.frontier import FrontierRepair
from storage.repair.lost_sites import restore_sites
from storage.repair.pages import PageRepair
from storage.repair.replacement import Replacement
from storage.repair.salvage import Salvage
from storage.repair.site_queue import SiteQueueRepair
from storage.runs import begin_run
from storage.shards.shard import Shard
from storage.shards.store import UNKNOWN_POSITION, PageStore
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.postgres.access import shared_queue
from storage.sites.queue import SiteQueue
from storage.sites.records import NewSeed, Seed, Site

_BLOCKS_IN_DOUBT = "blocks may be missing and lifted ones may be back, so the crawl is paused"


class Repair:
    """The caller holds the directory's lock, and has found all other files whole."""

    def __init__(self, directory: CrawlDirectory, damaged: set[Path], coordinator: str | None) -> None:
        self._directory, self._damaged, self._coordinator = directory, set(damaged), coordinator

    def run(self) -> None:
        """The site queue first, since a shard's repair needs it."""
        directory = self._directory
        if directory.sites in self._damaged:
            self._repair_site_queue()
        if indexes := [index for index in range(SHARDS) if directory.shard(index) in self._damaged]:
            shared = shared_queue(directory, self._coordinator)
            with closing(shared or LocalSiteQueue(directory.sites, writable=True)) as queue:
                for index in indexes:
                    self._repair_shard(index, queue)

    def _repair_site_queue(self) -> None:
        directory, replacement = self._directory, Replacement(self._directory, self._directory.sites)
        is_in_use = not directory.membership.exists()
        with replacement.begun(), closing(Salvage(replacement.file)) as salvage:
            with closing(LocalSiteQueue(replacement.draft, writable=True)) as queue:
                (repair := SiteQueueRepair(salvage, queue)).run()
                shards = self._whole_shards() if is_in_use and not repair.keeps_sites else ()
                restored = sum(restore_sites(shard, queue, _as_seed) for _, shard in shards)
                SiteQueueCheck(queue, partial(_refuse, replacement)).run()
                sites, blocks = sum(queue.counts().values()), queue.meta().blocks
            if is_in_use and not repair.keeps_blocks:
                replace_file(directory.paused, b"")
                say(
                    f"Warning: {_BLOCKS_IN_DOUBT}; go through {command_for('block --list', directory.path)}, "
                    f"block what it lacks, then run {command_for('resume', directory.path)}."
                )
            kept = replacement.commit()
        held = f"it has {counted(sites, 'site')} and {counted(blocks, 'block')}"
        say(f"Repaired {replacement.file}: {held if is_in_use else 'the coordinator has all it held'}{_kept(kept)}.")
        if is_in_use and not repair.keeps_sites:
            say(
                f"The shards supplied {restored:,} of these sites. Sites that were never visited, priorities, seeds "
                f"and watches may be lost; give yours again with {command_for('add', directory.path)}."
            )

    def _repair_shard(self, index: int, queue: SiteQueue) -> None:
        directory, replacement = self._directory, Replacement(self._directory, self._directory.shard(index))
        with replacement.begun(), closing(Salvage(replacement.file)) as salvage:
            shard = Shard(replacement.draft, writable=True)
            with closing(shard.environment):
                frontier = FrontierRepair(salvage, shard, index, _is_of_site)
                pages = PageRepair(salvage, shard, _is_of_site, partial(block_on_page, Blocks(queue.blocks())))
                frontier.save_sites()
                pages.run()
                frontier.save_queues(partial(_is_entry_url, lru_cache(1)(queue.get)))
                ShardCheck(shard, index, partial(_refuse, replacement)).run()
                saved = shard.counters().pages
                if directory.sites in self._damaged and isinstance(queue, LocalSiteQueue):
                    restore_sites(shard, queue, _as_seed)
            sites = _visit_anew(queue, index)
            positions = {it: whole.sequence() for it, whole in self._whole_shards()}
            lost = None if pages.keeps_changes else index
            begin_run(directory, [positions.get(it, UNKNOWN_POSITION) for it in range(SHARDS)], lost_changes_of=lost)
            directory.mark_as_current_format()
            kept = replacement.commit()
        self._damaged.remove(directory.shard(index))
        loss = "an unknown number" if pages.pages_before is None else f"{max(0, pages.pages_before - saved):,}"
        say(f"Repaired {replacement.file}: saved {counted(saved, 'page')} and lost {loss}{_kept(kept)}.")
        if sites:
            say(f"Queued {counted(sites, 'site')} again; {command_for('crawl', directory.path)} fetches what was lost.")
        if not pages.keeps_changes:
            say("Its list of changes has gaps, so `export --changes` now needs a new cursor.")

    def _whole_shards(self) -> Iterator[tuple[int, Shard]]:
        with closing(PageStore(self._directory, writable=False)) as store:
            for index in range(SHARDS):
                if self._directory.shard(index) not in self._damaged:
                    yield index, store.shard(index)
                    store.close()


def _visit_anew(queue: SiteQueue, index: int) -> int:
    """Returns the number of sites. In a shared crawl, those whose pages this machine had."""
    sites = filter(None, (queue.get(name) for name in queue.names() if shard_of(name) == index))
    names = [site.name for site in sites if site.history.last_visit is not None and site.machine == queue.machine]
    queue.visit_anew(names)
    queue.sync()
    return len(names)


def _as_seed(url: str) -> NewSeed | None:
    if not normalize(url):
        return None
    origin = origin_of(url)
    return NewSeed(origin.site, registered_domain(origin.host), origin.host, Seed(url))


def _is_of_site(url: str, site_key: bytes) -> bool:
    return bool(normalize(url)) and hash_of(origin_of(url).site) == site_key


def _is_entry_url(site_named: Callable[[str], Site | None], url: str) -> bool:
    origin = origin_of(url)
    site = site_named(origin.site)
    return url == origin.text + "/" or bool(site and url in (*site.entry_urls, site.seed and site.seed.url))


def _refuse(replacement: Replacement, fault: str) -> NoReturn:
    raise StorageError(
        f"What can be saved of {replacement.file} does not verify ({fault}), so it stays as it is; "
        "restore the crawl from a backup, or move that file away and repair again."
    )


def _kept(file: Path | None) -> str:
    return f"; the damaged file is now {file}" if file else ""
