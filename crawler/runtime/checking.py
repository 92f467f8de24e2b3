"""Checks each store of a crawl in a process of its own, since LMDB crashes on a file that is badly damaged."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path

from crawler.runtime import machine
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
    context, lock, total = multiprocessing.get_context("fork"), directory.readers_can_register(), Checked()
    waiting = directory.environments
    running: dict[Connection, Path] = {}
    while waiting or running:
        while waiting and len(running) < machine.cores():
            ours, theirs = context.Pipe(duplex=False)
            running[ours] = waiting.pop(0)
            with theirs:
                context.Process(target=_check_one, args=(directory, running[ours], lock, theirs), daemon=True).start()
        for pipe in set(wait(running)) & running.keys():
            assert isinstance(pipe, Connection)
            try:
                word = pipe.recv()
            except EOFError:
                word = _UNREADABLE
            if isinstance(word, Checked):
                total.records, total.pages = total.records + word.records, total.pages + word.pages
                total.sites += word.sites
            else:
                total.faults += 1
                report(running[pipe], word)
            if isinstance(word, Checked) or word is _UNREADABLE:
                del running[pipe]
                pipe.close()
    return total


def _check_one(directory: CrawlDirectory, path: Path, lock: bool, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.dup2(nowhere := os.open(os.devnull, os.O_WRONLY), 2)  # for the last words of a crash
    checked = Checked()
    try:
        if not directory.is_locked():  # walks LMDB's own pages too, in one transaction that would make a live file grow
            with closing(Environment(path, (), writable=False, lock=lock)) as environment:
                environment.copy_compacted(nowhere)
        if path == directory.sites:
            with closing(LocalSiteQueue(path, writable=False, lock=lock)) as queue:
                (sites := QueueAudit(queue, pipe.send)).run()
            checked = Checked(sites.inspection.records, sites=sites.states.total())
        else:
            (pages := ShardAudit(Shard(path, writable=False, lock=lock), int(path.name), pipe.send)).run()
            checked = Checked(pages.inspection.records, pages=pages.pages)
    except StorageError as error:
        pipe.send(str(error))
    pipe.send(checked)
