"""`sitewalk add`."""

import gc
import signal
from itertools import chain
from pathlib import Path

import click

from crawler.cli import seeds
from crawler.cli.options import command, coordinator_option, directory_option
from crawler.cli.queues import queue_to_change
from crawler.errors import BadUsage, CommandError
from crawler.terminal import command_for, say
from crawler.text import counted
from storage.directory import CrawlDirectory
from storage.sites.intake import Seeding
from storage.sites.records import MAX_PRIORITY, SEED_PRIORITY


@command("add example.org https://example.net/docs/", "add --seeds urgent.txt --priority 200")
@seeds.argument
@seeds.option
@click.option(
    "--priority",
    type=click.IntRange(-MAX_PRIORITY, MAX_PRIORITY),
    metavar="N",
    help=f"Higher goes first. Without it, seeds get {SEED_PRIORITY}; found sites have 0.",
)
@directory_option
@coordinator_option
def add(
    typed: tuple[str, ...], files: tuple[str, ...], priority: int | None, path: Path, coordinator: str | None
) -> None:
    """Add the seeds, each a URL or a host, to the site queue.

    A known site keeps its schedule, and takes the priority if one is given.
    """
    if not (typed or files):
        raise BadUsage("There is nothing to add; give a seed, or a list with --seeds.")
    directory = CrawlDirectory(path)
    new_seeds = chain(seeds.from_arguments(typed), seeds.from_files(files))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.disable()  # it would walk each batch again and again, and find no cycle
    try:
        with queue_to_change(directory, coordinator, may_create=True) as queue:
            added = queue.add_seeds(new_seeds, Seeding(priority, wakes="never"))
    except KeyboardInterrupt:
        raise CommandError(seeds.UNFINISHED) from None
    repeats = added.seeds - added.new_sites
    known = f"; {counted(repeats, 'seed')} named a known one, which keeps its schedule" if repeats else ""
    say(f"Added {counted(added.new_sites, 'site')}{known}.")
    if added.blocked:
        say(f"Blocked, and so not crawled: {counted(added.blocked, 'seed')}; see {command_for('block --list', path)}.")
    if not (coordinator or directory.membership.exists() or directory.is_locked()):
        say(f"No crawl is running; {command_for('crawl', path)} starts it.")
