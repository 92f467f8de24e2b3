"""`sitewalk compact`."""

import os
from pathlib import Path

from crawler import text
from crawler.cli.options import command, directory_option
from crawler.supervisor.open_directory import take_lock
from crawler.terminal import say
from storage.db import compaction
from storage.directory import CrawlDirectory


@command("compact")
@directory_option
def compact(path: Path) -> None:
    """Give free space back to the file system, a shard at a time. No crawl may be running. It is safe to kill."""
    directory = CrawlDirectory(path)
    directory.require_crawl()
    directory.require_stores()
    lock = take_lock(directory, for_crawling=False)
    try:
        compaction.remove_drafts(directory.environments)
        before = directory.used_bytes()
        for store in sorted(directory.environments, key=compaction.size_of):  # each makes room for the next
            compaction.compact(store)
    finally:
        os.close(lock)
    after = directory.used_bytes()
    say(f"Gave back {text.size(max(0, before - after))}; {path} now takes {text.size(after)}.")
