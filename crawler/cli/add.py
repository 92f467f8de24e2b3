"""`sitewalk add`."""

import gc
import os
import signal
import time
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

import click
from msgspec.structs import replace

from crawler import text
from crawler.cli import seeds
from crawler.cli.listed_seeds import noting_listed
from crawler.cli.options import command, coordinator_option, directory_option
from crawler.cli.queues import queue_to_change
from crawler.cli.seed_import import SeedImport
from crawler.disk_space import DiskLimits
from crawler.errors import BadUsage, CommandError
from crawler.settings import values
from crawler.settings.sources import choose_some
from crawler.terminal import command_for, say
from crawler.text import counted
from crawler.web.seed_spellings import spellings
from storage.blocklists import read_blocklists
from storage.directory import CrawlDirectory
from storage.sites.bulk import Added
from storage.sites.intake import Seeding
from storage.sites.queue import SiteQueue
from storage.sites.records import MAX_PRIORITY, SEED_PRIORITY, NewSeed, Seed
from storage.sites.watches import Change

SEEDS_PER_PART = 5000
_read_every = values.duration("1", "3650d")


@command(
    "add example.org https://example.net/docs/",
    "add --seeds urgent.txt --priority 200",
    "add https://example.org/news/ --every 15m",
    "add https://example.org/prices --now",
)
@seeds.argument
@seeds.option
@click.option(
    "--priority",
    type=click.IntRange(-MAX_PRIORITY, MAX_PRIORITY),
    metavar="N",
    help=f"Higher goes first. Without it, seeds get {SEED_PRIORITY}; found sites have 0.",
)
@click.option(
    "--every",
    metavar="DURATION",
    help="Watch each page, feed or sitemap: check it this often, and fetch what is new in it. `none` ends that.",
)
@click.option("--now", is_flag=True, help="Fetch or recheck each URL as soon as its site's pace allows.")
@click.option("--min-free-disk", metavar="SIZE", help="Stop before the disk has less.  [default: the crawl's]")
@directory_option
@coordinator_option
def add(
    typed: tuple[str, ...],
    files: tuple[str, ...],
    priority: int | None,
    every: str | None,
    now: bool,
    min_free_disk: str | None,
    path: Path,
    coordinator: str | None,
) -> None:
    """Add the seeds, each a URL or a host, to the site queue.

    A known site keeps the schedule of its visits, and takes the priority if one is given.
    """
    if not (typed or files):
        raise BadUsage("There is nothing to add; give a seed, or a list with --seeds.")
    directory, change = CrawlDirectory(path), _change_of(every, now)
    if change.ends and (now or priority is not None):
        raise BadUsage("--every none only ends a watch; give --now or --priority in a command of its own.")
    is_shared = bool(coordinator) or directory.membership.exists()  # so the seeds take no room here
    importing = SeedImport((lambda _: None) if is_shared or change.ends else _room_check(directory, min_free_disk))
    new_seeds = chain(seeds.from_arguments(typed), seeds.from_files(files))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.disable()  # it would walk each batch again and again, and find no cycle
    try:
        with queue_to_change(directory, coordinator, may_create=not change.ends) as queue:
            if change.ends:
                _end_watches(queue, new_seeds, path)
                return
            noted = noting_listed(new_seeds, read_blocklists(directory.blocklists))
            added = _add(queue, noted, Seeding(priority, wakes="never"), change, importing)
    except KeyboardInterrupt:
        raise CommandError(seeds.UNFINISHED) from None
    _summarize(added, change)
    if added.blocked:
        say(f"Blocked, and so not crawled: {counted(added.blocked, 'seed')}; see {command_for('block --list', path)}.")
    if not (is_shared or directory.is_locked()):
        say(f"No crawl is running; {command_for('crawl --forever' if change.every else 'crawl', path)} starts it.")


def _change_of(every: str | None, now: bool) -> Change:
    if every is None or every.strip().lower() == "none":
        return Change(now=now, ends=every is not None)
    try:
        return Change(_read_every(every.strip()), now)
    except ValueError as error:
        raise BadUsage(f"--every cannot be {every[:40]!r}; give {error}, or none.") from None


def _room_check(directory: CrawlDirectory, min_free_disk: str | None) -> Callable[[int], None]:
    flags = {} if min_free_disk is None else {"min_free_disk": [min_free_disk]}
    settings = choose_some(("min_free_disk", "max_disk"), flags, os.environ, directory.settings)
    limits = DiskLimits(directory, settings.min_free_disk, settings.max_disk)
    return lambda size: limits.require_room(size, time.monotonic())


def _add(
    queue: SiteQueue, new_seeds: Iterator[NewSeed], seeding: Seeding, change: Change, importing: SeedImport
) -> Added:
    if change == Change():
        return queue.add_seeds(new_seeds, seeding, importing.before_part)
    total = Added()
    while part := list(islice(new_seeds, SEEDS_PER_PART)):
        total.add(queue.add_seeds(part, seeding, lambda _, size: importing.before_part(total.seeds, size)))
        queue.watch(part, change)
    return total


def _end_watches(queue: SiteQueue, new_seeds: Iterator[NewSeed], path: Path) -> None:
    """A URL without a scheme ends the watch on any of its spellings."""
    named = ended = 0
    while part := list(islice(new_seeds, SEEDS_PER_PART)):
        others = ((it, url) for it in part if it.seed.try_http for url in spellings(it.seed.url)[1:])
        spelled = part + [replace(it, seed=Seed(url)) for it, url in others]
        named, ended = named + len(part), ended + queue.watch(spelled, Change(ends=True))
    hint = f"; the others were not watched (see {command_for('sites SITE --watches', path)})" * (0 < ended < named)
    if not ended:
        raise CommandError(f"No such URL is watched; {command_for('sites SITE --watches', path)} lists those that are.")
    say(f"Stopped watching {counted(ended, 'URL')}{hint}.")


def _summarize(added: Added, change: Change) -> None:
    repeats, urls = added.seeds - added.new_sites, counted(added.seeds, "URL")
    if change == Change():
        known = f"; {counted(repeats, 'seed')} named a known one, which keeps its schedule" if repeats else ""
        say(f"Added {counted(added.new_sites, 'site')}{known}.")
        return
    if added.new_sites:
        say(f"Added {counted(added.new_sites, 'site')}.")
    if change.every:
        say(f"Watching {urls} every {text.exact_duration(change.every)}.")
    if change.now:
        say(f"{urls} will be fetched as soon as each site's pace allows.")
