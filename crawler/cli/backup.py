"""`sitewalk backup`."""

import os
import signal
import sys
import time
from pathlib import Path

import click

from crawler import text
from crawler.backup.job import Backup
from crawler.cli.options import command, directory_option
from crawler.errors import BadUsage
from crawler.terminal import say
from storage.backup.parts import foreign_names
from storage.directory import CrawlDirectory

FIRST_PROGRESS_SECONDS = 3
_NAMED = 5


class _Progress:
    """A line every ten seconds on a terminal, and every minute elsewhere."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        self._due_at = self.began + FIRST_PROGRESS_SECONDS

    def __call__(self, written: int, total: int) -> None:
        if (now := time.monotonic()) >= self._due_at and 0 < written < total:
            self._due_at = now + (10 if sys.stderr.isatty() else 60)
            left = text.duration(max(1, (now - self.began) * (total - written) / written))
            say(f"Copied {text.size(written)} of {text.size(total)}; about {left} to go.")


@command("backup /mnt/backups/crawl-2026-03-01", "backup docs-copy --dir docs-mirror")
@click.argument("dest", shell_complete=click.Path(file_okay=False).shell_complete)
@directory_option
def backup(dest: str, path: Path) -> None:
    """Copy the crawl as it is at one instant into DEST, a new or empty folder. A running crawl goes on meanwhile.

    DEST is then a crawl directory: name it with --dir to read it, check it or crawl on from it.
    """
    if dest in ("", "-"):
        raise BadUsage("A backup is a folder; name a new or an empty one.")
    directory, copy = CrawlDirectory(path), CrawlDirectory(Path(os.path.expanduser(dest)))
    directory.require_crawl()
    for number in signal.SIGTSTP, signal.SIGTTOU:  # suspended, we would let the crawl's files grow without end
        signal.signal(number, signal.SIG_IGN)
    for number in signal.SIGTERM, signal.SIGHUP:  # to unwind as Ctrl-C does, so that nothing is left
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    Backup(directory, copy.path, progress := _Progress()).run()
    seconds = text.duration(max(1, time.monotonic() - progress.began))
    say(f"Backed up {path} to {copy.path}: {text.size(copy.used_bytes())} in {seconds}.")
    if names := foreign_names(directory):
        say(f"Left out what is no part of the crawl: {text.some_of(names, len(names), _NAMED)}.")
    if copy.paused.exists():
        say("The crawl is paused, and so a crawl from the backup starts paused.")
    if copy.membership.exists():
        say("This is one machine's part of a shared crawl; back up the coordinator too, with pg_dump.")
