"""Speaking to the user, on stderr."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from crawler.text import printable


def is_styled(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(line: str) -> None:
    with suppress(OSError):  # a closed terminal must not keep a crawl from saving its work
        print(printable(line), file=sys.stderr, flush=True)


DEFAULT_DIRECTORY = Path("crawl-data")


def command_for(words: str, path: Path) -> str:
    return f"`sitewalk {words}" + ("`" if path == DEFAULT_DIRECTORY else f" --dir {shlex.quote(str(path))}`")
