"""What the commands have in common."""

import os
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import click

from crawler.cli.helping import Command, Option
from crawler.settings.moments import moment
from crawler.text import printable

FAILED, WRONG_USAGE = 1, 2
DEFAULT_DIRECTORY = Path("crawl-data")


class Refusal(Exception):
    def __init__(self, sentence: str, exit_status: int = FAILED) -> None:
        super().__init__(sentence)
        self.exit_status = exit_status


directory_option = click.option(
    "--dir",
    "path",
    type=lambda text: Path(os.path.expanduser(text)),
    default=str(DEFAULT_DIRECTORY),
    envvar="SITEWALK_DIR",
    metavar="DIR",
    shell_complete=click.Path(file_okay=False).shell_complete,
    help="The crawl directory.  [default: $SITEWALK_DIR, or crawl-data]",
)
coordinator_option = click.option(
    "--coordinator",
    cls=Option,
    group="Several machines",
    envvar="SITEWALK_COORDINATOR",
    metavar="URL",
    help="The shared site queue, as postgresql://user@host/database. Only `crawl` needs it once --dir has joined.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def command(*examples: str) -> Callable[[Callable[..., Any]], Command]:
    return click.command(cls=Command, examples=examples)


def read_since(text: str) -> float:
    try:
        return moment(text, time.time())
    except ValueError as expected:
        raise Refusal(f"--since cannot be {text[:80]!r}; give {expected}.", WRONG_USAGE) from None


def is_styled(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(line: str) -> None:
    with suppress(OSError):  # a closed terminal must not keep a crawl from saving its work
        print(printable(line), file=sys.stderr, flush=True)


def command_for(words: str, path: Path) -> str:
    return f"`sitewalk {words}" + ("`" if path == DEFAULT_DIRECTORY else f" --dir {shlex.quote(str(path))}`")
