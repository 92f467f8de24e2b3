"""Lines that are redrawn in place on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO


@contextmanager
def redrawn(terminal: TextIO, *, keep: bool) -> Iterator[Callable[[list[str]], None]]:
    # Only a terminal needs rich, and it costs a crawl 10 MB.
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    live = Live(console=Console(file=terminal), auto_refresh=False, transient=not keep, redirect_stderr=False)

    def draw(lines: list[str]) -> None:
        with suppress(OSError):  # the terminal has closed
            live.update(Text("\n".join(lines), no_wrap=True, overflow="ellipsis"), refresh=True)

    live.start()
    try:
        yield draw
    finally:
        with suppress(OSError):
            live.stop()
