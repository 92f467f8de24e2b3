"""`sitewalk status`."""

import sys
import time
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import click

from crawler.cli.screen import redrawn
from crawler.cli.shared import command, directory_option, json_option
from crawler.report import tables
from crawler.report.records import json_line
from crawler.report.status import Status, measure, stored_status
from crawler.text import printable
from storage.live import read_live
from storage.reader import Reader

WATCH_SECONDS = 1


@command("status --watch", "status --json")
@directory_option
@json_option
@click.option("--watch", is_flag=True, help="Show it again every second, until Ctrl-C.")
def status(path: Path, as_json: bool, watch: bool) -> None:
    """Show a crawl's progress, errors, DNS cache, disk and processes, and what limits its speed."""
    in_place = watch and not as_json and sys.stdout.isatty()
    plainly: Callable[[list[str]], None] = lambda lines: print(*lines, sep="\n")  # noqa: E731
    with (
        closing(Reader.open(path)) as reader,
        redrawn(sys.stdout, keep=True) if in_place else nullcontext(plainly) as draw,
        suppress(KeyboardInterrupt),
    ):
        while True:
            if as_json:
                sys.stdout.buffer.write(json_line(_gather(reader)))
            else:
                draw(_lines(path, _gather(reader)))
            if not watch:
                return
            sys.stdout.flush()
            time.sleep(WATCH_SECONDS)


def _gather(reader: Reader) -> Status:
    running, live = reader.directory.is_locked(), read_live(reader.directory)
    stored = stored_status(reader.directory, reader.queue, reader.pages, live, running=running)
    return stored | {"processes": measure(live.processes if running else [])}


def _lines(path: Path, state: Status) -> list[str]:
    heading = tables.labelled("Crawl", f"{printable(str(path))}, {'running' if state['running'] else 'not running'}")
    processes = ["", *tables.process_lines(state["processes"])] if state["processes"] else []
    return [heading, *tables.status_lines(state), *processes]
