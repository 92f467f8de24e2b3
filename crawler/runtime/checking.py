"""Checks each store of a crawl in a process of its own, since LMDB crashes on a file that is badly damaged."""

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crawler.runtime.spreading import spread
from storage.audit import ShardAudit
from storage.directory import CrawlDirectory
from storage.environment import Environment
from storage.errors import StorageError
from storage.shard import Shard
from storage.sites.audit import QueueAudit
from storage.sites.local import LocalSiteQueue

_UNREADABLE = "it is damaged too badly to be read"


@dataclass(slots=True)
class Checked:
    records: int = 0
    pages: int = 0
    sites: int = 0
    faults: int = 0


def check(directory: CrawlDirectory, report: Callable[[Path, str], None]) -> Checked:
    total, work = Checked(), partial(_check_one, directory, directory.readers_can_register())
    with closing(spread(work, directory.environments)) as words:
        for path, word in words:
            if isinstance(word, Checked):
                total.records, total.pages = total.records + word.records, total.pages + word.pages
                total.sites += word.sites
            else:
                total.faults += 1
                report(path, word or _UNREADABLE)
    return total


def _check_one(directory: CrawlDirectory, lock: bool, path: Path, send: Callable[[Checked | str], None]) -> None:
    checked = Checked()
    try:
        if not directory.is_locked():  # walks LMDB's own pages too, in one transaction that would make a live file grow
            with closing(Environment(path, (), writable=False, lock=lock)) as environment:
                environment.copy_compacted(os.open(os.devnull, os.O_WRONLY))
        if path == directory.sites:
            with closing(LocalSiteQueue(path, writable=False, lock=lock)) as queue:
                (sites := QueueAudit(queue, send)).run()
            checked = Checked(sites.inspection.records, sites=sites.states.total())
        else:
            (pages := ShardAudit(Shard(path, writable=False, lock=lock), int(path.name), send)).run()
            checked = Checked(pages.inspection.records, pages=pages.pages)
    except StorageError as error:
        send(str(error))
    send(checked)
