"""`sitewalk compact`."""

import os
from contextlib import closing, suppress
from pathlib import Path

from crawler import text
from crawler.cli.options import command, directory_option
from crawler.supervisor.open_directory import take_lock
from crawler.terminal import say
from storage.db import compaction
from storage.db.data_file import require_whole_trees
from storage.db.environment import require_data_file
from storage.directory import CrawlDirectory
from storage.errors import DiskFull
from storage.files import DATA_FILE
from storage.shards.damage import Damage
from storage.shards.repack import pack_all
from storage.shards.shard import Shard


@command("compact")
@directory_option
def compact(path: Path) -> None:
    """Pack the pages, and give free space back to the file system. No crawl may be running. It is safe to kill."""
    directory = CrawlDirectory(path)
    directory.require_crawl()
    damage = Damage()
    lock = take_lock(directory, for_crawling=False)
    try:
        compaction.remove_drafts(directory.environments)
        before, sizes = directory.used_bytes(), {}
        for store in directory.environments:
            with damage:
                require_data_file(store)
                sizes[store] = compaction.size_of(store)
        for store in sorted(sizes, key=sizes.__getitem__):  # each makes room for the next
            with damage:
                if store != directory.sites:
                    _pack(directory, store)
                compaction.compact(store)
    finally:
        os.close(lock)
    after = directory.used_bytes()
    say(f"Gave back {text.size(max(0, before - after))}; {path} now takes {text.size(after)}.")
    damage.report("Not all could be compacted")


def _pack(directory: CrawlDirectory, store: Path) -> None:
    require_whole_trees(store / DATA_FILE)  # a write would spread the damage
    directory.mark_as_current_format()
    shard = Shard(store, writable=True)
    with closing(shard.environment), suppress(DiskFull):  # the copy may still fit, and make room
        pack_all(shard)
