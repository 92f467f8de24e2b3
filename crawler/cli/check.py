"""`sitewalk check`. Each store gets a process of its own, since LMDB crashes on a file that is badly damaged."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import click

from crawler import text
from crawler.cli.options import command, coordinator_option, directory_option, json_option
from crawler.cli.running_crawl import require_owner
from crawler.errors import CommandError
from crawler.json_lines import json_line
from crawler.process.pool import run_in_pool
from crawler.supervisor.open_directory import take_lock
from crawler.terminal import command_for, say
from storage.check.shard import ShardCheck
from storage.check.site_queue import SiteQueueCheck
from storage.db.crashes import exit_on_crash
from storage.db.environment import Environment
from storage.directory import CrawlDirectory
from storage.errors import DamagedFile
from storage.files import DATA_FILE
from storage.shards.shard import Shard
from storage.sites.lmdb.queue import LocalSiteQueue

LISTED_FAULTS = 1000
_UNREADABLE = "it is damaged too badly to be read"


Checked = Counter[str]  # records, pages, sites and faults


def _check_all(directory: CrawlDirectory, report: Callable[[Path, str], None]) -> Checked:
    total = Checked(records=0, pages=0, sites=0, faults=0)
    work = partial(_check_one, directory, directory.readers_can_register())
    with closing(run_in_pool(work, directory.environments)) as results:
        for path, result in results:
            if isinstance(result, Counter):
                total.update(result)
            else:
                total["faults"] += 1
                report(path, result or _UNREADABLE)
    return total


def _check_one(directory: CrawlDirectory, lock: bool, path: Path, send: Callable[[Checked | str], None]) -> None:
    """Any error but damage, such as a limit or a lack of permission, ends the whole check."""
    exit_on_crash(lambda _: None)  # the parent reports its death
    checked = Checked()
    try:
        if not directory.is_locked():  # walks LMDB's own pages too, in one transaction that would make a live file grow
            with closing(Environment(path, (), writable=False, lock=lock)) as environment:
                environment.copy_compacted(os.open(os.devnull, os.O_WRONLY))
        if path == directory.sites:
            with closing(LocalSiteQueue(path, writable=False, lock=lock)) as queue:
                (sites := SiteQueueCheck(queue, send)).run()
            checked = Checked(records=sites.table_check.records, sites=sites.states.total())
        else:
            (pages := ShardCheck(Shard(path, writable=False, lock=lock), int(path.name), send)).run()
            checked = Checked(records=pages.table_check.records, pages=pages.pages)
    except DamagedFile as error:
        send(error.causes[path / DATA_FILE])
    send(checked)


@command("check", "check --repair")
@click.option(
    "--repair",
    is_flag=True,
    help="Set each damaged file aside, save what can be read, and queue its sites again. No crawl may be running.",
)
@directory_option
@json_option
@coordinator_option
def check(repair: bool, path: Path, as_json: bool, coordinator: str | None) -> None:
    """Verify every record, digest and reference count, and list what is wrong. Only --repair changes anything."""
    directory = CrawlDirectory(path)
    directory.require_crawl()
    listed: list[str] = []
    damaged: set[Path] = set()

    def report(store: Path, words: str) -> None:
        damaged.add(store)
        if len(listed) < LISTED_FAULTS:
            listed.append(f"{store}: {words}")
            if not as_json:
                print(text.printable(listed[-1]), flush=True)

    with ExitStack() as cleanup:
        if repair:
            require_owner(directory)
            cleanup.callback(os.close, take_lock(directory, for_crawling=False))
        checked = _check_all(directory, report)
        if as_json:
            sys.stdout.buffer.write(json_line({**checked, "first_faults": listed}))
        if damaged and repair:
            from crawler.cli.repair import Repair  # spares a check its imports

            Repair(directory, damaged, coordinator).run()
            return
    if damaged:
        files = ", ".join(str(store / DATA_FILE) for store in sorted(damaged))
        raise CommandError(
            f"Found {text.counted(checked['faults'], 'fault')} in {files}; run {command_for('check --repair', path)} "
            "to save what is left, or restore the crawl from a backup."
        )
    totals = f"{text.counted(checked['pages'], 'page')} and {text.counted(checked['sites'], 'site')}"
    say(f"{path} is whole: {totals}, in {text.counted(checked['records'], 'record')}.")
