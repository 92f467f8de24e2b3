"""`sitewalk status`."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click

from crawler.cli.options import command, coordinator_option, directory_option, json_option
from crawler.json_lines import json_line
from crawler.status.machines import with_machines
from crawler.status.snapshot import Status, measure, status_of
from crawler.terminal import is_styled
from storage.errors import Unreachable
from storage.live import Live, read_live
from storage.reader import View
from storage.shards.damage import Damage
from storage.sites.postgres.membership import read_membership
from storage.sites.postgres.records import Overview

WATCH_SECONDS = 1


@command("status --watch", "status --json")
@directory_option
@json_option
@click.option("--watch", is_flag=True, help="Show it again every second, until Ctrl-C.")
@coordinator_option
def status(path: Path, as_json: bool, watch: bool, coordinator: str | None) -> None:
    """Show a crawl's progress, errors, DNS cache, disk and processes, and what limits its speed."""
    state = _gather(path, coordinator, damage := Damage())
    if watch:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the terminal gets its cursor back
    with _output(str(path), as_json=as_json, watch=watch) as show, suppress(KeyboardInterrupt):
        show(state)
        while watch and not damage.files:
            sys.stdout.flush()
            time.sleep(WATCH_SECONDS)
            show(_gather(path, coordinator, damage))
    damage.report("The counts are too low")


def _gather(path: Path, coordinator: str | None, damage: Damage) -> Status:
    # Opened anew each time, so that a forgotten --watch does not stop `compact`.
    with closing(View(path, coordinator)) as view:
        running, live = view.directory.is_locked(), read_live(view.directory)
        overview, trouble = _overview(view, live)
        pages = view.pages if view.has_directory else None
        state = status_of(view.directory, overview or view.queue, pages, live, running, damage)
    state["processes"] = measure(live.processes if running else [])
    return with_machines(state, overview, trouble) if overview else state


def _overview(view: View, live: Live) -> tuple[Overview | None, str | None]:
    """Of a shared crawl. While its coordinator is away: what this machine last heard, and the cause."""
    try:
        return view.shared.overview() if view.shared else None, None
    except Unreachable as trouble:
        if not (membership := read_membership(view.directory)):
            raise
        return live.overview or Overview(membership.url), str(trouble)


@contextmanager
def _output(name: str, *, as_json: bool, watch: bool) -> Iterator[Callable[[Status], object]]:
    if as_json:
        yield lambda state: sys.stdout.buffer.write(json_line(state))
        return
    from crawler.status import screen

    def append(state: Status) -> None:
        screen.show(state, name, sys.stdout)
        print(end="\n" * watch)

    if watch and is_styled(sys.stdout):
        with screen.redrawn(name, sys.stdout, keep=True) as draw:
            yield draw
    else:
        yield append
