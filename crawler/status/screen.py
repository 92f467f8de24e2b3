"""Shows the dashboard: in colour and in place on a terminal, else as plain text. rich costs a crawl 10 MB."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from rich.console import Console
from rich.live import Live
from rich.text import Text

from crawler.status.dashboard import BARS, PLAIN_BARS, Dashboard
from crawler.status.snapshot import Status
from crawler.terminal import is_styled

MAX_WIDTH = 120


def show(status: Status, name: str, stream: TextIO) -> None:
    if is_styled(stream):
        console = Console(file=stream)
        console.print(_drawn(status, name, console, None))
    else:
        print(*(line.plain for line in Dashboard(name).lines(status)), sep="\n", file=stream)


@contextmanager
def redrawn(name: str, terminal: TextIO, *, keep: bool) -> Iterator[Callable[[Status], None]]:
    console = Console(file=terminal)
    live = Live(console=console, auto_refresh=False, transient=not keep, redirect_stderr=False)

    def draw(status: Status) -> None:
        with suppress(OSError):  # the terminal has closed
            live.update(_drawn(status, name, console, max(1, console.height - 1)), refresh=True)

    live.start()
    try:
        yield draw
    finally:
        with suppress(OSError):
            live.stop()


def _drawn(status: Status, name: str, console: Console, height: int | None) -> Text:
    bars = PLAIN_BARS if console.options.ascii_only else BARS
    return Text("\n", no_wrap=True).join(Dashboard(name, min(console.width, MAX_WIDTH), height, bars).lines(status))
