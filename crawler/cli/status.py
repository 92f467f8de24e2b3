"""`sitewalk status`."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click

from crawler.cli.shared import command, directory_option, is_styled, json_option
from crawler.report.json_lines import json_line
from crawler.report.status import Status, measure, status_of
from storage.live import read_live
from storage.reader import Reader

WATCH_SECONDS = 1


@command("status --watch", "status --json")
@directory_option
@json_option
@click.option("--watch", is_flag=True, help="Show it again every second, until Ctrl-C.")
def status(path: Path, as_json: bool, watch: bool) -> None:
    """Show a crawl's progress, errors, DNS cache, disk and processes, and what limits its speed."""
    state = _gather(path)
    if watch:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the terminal gets its cursor back
    with _output(str(path), as_json=as_json, watch=watch) as show, suppress(KeyboardInterrupt):
        show(state)
        while watch:
            sys.stdout.flush()
            time.sleep(WATCH_SECONDS)
            show(_gather(path))


def _gather(path: Path) -> Status:
    with closing(Reader.open(path)) as reader:  # anew each time, so that a forgotten --watch does not stop `compact`
        running, live = reader.directory.is_locked(), read_live(reader.directory)
        stored = status_of(reader.directory, reader.queue, reader.pages, live, running)
    return stored | {"processes": measure(live.processes if running else [])}


@contextmanager
def _output(name: str, *, as_json: bool, watch: bool) -> Iterator[Callable[[Status], object]]:
    if as_json:
        yield lambda state: sys.stdout.buffer.write(json_line(state))
        return
    from crawler.cli import screen

    def append(state: Status) -> None:
        screen.show(state, name, sys.stdout)
        print(end="\n" * watch)

    if watch and is_styled(sys.stdout):
        with screen.redrawn(name, sys.stdout, keep=True) as draw:
            yield draw
    else:
        yield append
