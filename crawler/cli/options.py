"""What the commands have in common."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from crawler.cli.help import Command, Option
from crawler.errors import BadUsage
from crawler.settings.moments import moment
from crawler.terminal import DEFAULT_DIRECTORY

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
        raise BadUsage(f"--since cannot be {text[:80]!r}; give {expected}.") from None
