"""Seeds from the command line and from files."""

import gzip
import io
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from typing import TextIO

import click
import webencodings

from crawler.errors import BadUsage, CommandError
from crawler.rules.address_guard import can_be_typed
from crawler.terminal import say
from crawler.web.domains import registered_domain
from crawler.web.seeds import BadLine, TypedSeed, parse_list, parse_seed
from crawler.web.urls import origin_of
from storage.sites.records import NewSeed, Seed

MAX_FILE_BYTES = 2**30
REPORTED_BAD_LINES = 20
_CHUNK_BYTES = 2**20
_LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".gz")
_CURE = "a URL such as https://example.org/ or a host such as example.org"
UNFINISHED = "Stopped before all seeds were added; run the same command again to add the rest."

argument = click.argument("typed", nargs=-1, metavar="[SEED]...")
option = click.option(
    "--seeds",
    "files",
    multiple=True,
    metavar="FILE",
    shell_complete=click.Path().shell_complete,
    help="A list of seeds, or a ranking in CSV; - is stdin.",
)


def from_arguments(texts: tuple[str, ...]) -> list[NewSeed]:
    seeds = []
    for text in texts:
        if os.path.isfile(text):
            raise BadUsage(f"{text[:80]!r} is a file, not a host; give a list with --seeds FILE.")
        if "://" not in text and text.partition("/")[0].endswith(_LIST_SUFFIXES):
            raise BadUsage(f"There is no file {text[:80]!r}; check the name of the list for --seeds FILE.")
        if (seed := parse_seed(text)) is None:
            is_local_name = text.isalnum() and not text.isdecimal() and len(text) < 64
            cure = f"{_CURE}, or http://{text}/ for a name on your own network" if is_local_name else _CURE
            raise BadUsage(f"The seed {text[:80]!r} cannot be crawled; give {cure}.")
        seeds.append(_new_seed(seed))
    return seeds


def from_file(name: str) -> Iterator[NewSeed]:
    """Refuses at once a file that cannot be read or holds no seed. The rest is parsed as it is used."""
    file = _copy_of(name)
    if not any(isinstance(row, TypedSeed) for row in _rows(file)):
        bad = next((row for row in _rows(file) if isinstance(row, BadLine)), None)
        example = f" (line {bad.number} is {bad.text[:40]!r})" if bad else ""
        raise CommandError(f"{name} holds no seed{example}; save it as text with, on each line, {_CURE}.")
    return _seeds_in(file, name)


def from_files(names: tuple[str, ...]) -> Iterator[NewSeed]:
    return chain.from_iterable([from_file(name) for name in names])


def _rows(file: TextIO) -> Iterator[TypedSeed | BadLine]:
    file.seek(0)
    return parse_list(file)


def _seeds_in(file: TextIO, name: str) -> Iterator[NewSeed]:
    bad_lines = 0
    with file:
        for row in _rows(file):
            if isinstance(row, TypedSeed):
                yield _new_seed(row)
            elif (bad_lines := bad_lines + 1) <= REPORTED_BAD_LINES:
                say(f"Skipped line {row.number} of {name}, {row.text[:80]!r}: it should hold one URL or host.")
    if bad_lines > REPORTED_BAD_LINES:
        say(f"Skipped {bad_lines - REPORTED_BAD_LINES:,} more such lines of {name}.")


def _copy_of(name: str) -> TextIO:
    """In UTF-8, in a temporary file: a damaged list is then refused before any of it is added, and in little memory."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        copy.writelines(text.encode() for text in webencodings.iter_decode(_chunks(name), webencodings.UTF8)[0])
    except OSError as error:
        raise CommandError(f"Cannot copy {name} to {tempfile.gettempdir()} ({error.strerror}); set TMPDIR.") from None
    return io.TextIOWrapper(copy, encoding="utf-8")


def _chunks(name: str) -> Iterator[bytes]:
    opener = gzip.open if name.lower().endswith(".gz") else open
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else opener(os.path.expanduser(name), "rb") as file:
            for _ in range(MAX_FILE_BYTES // _CHUNK_BYTES + 1):
                if not (chunk := file.read(_CHUNK_BYTES)):
                    return
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise CommandError(f"{name} is not a whole gzip file; fetch it again, or give it unpacked.") from None
    except OSError as error:
        raise CommandError(
            f"Cannot read the seed file {name} ({error.strerror}); check its name and permissions."
        ) from None
    raise CommandError(f"{name} is larger than 1 GiB; split it, and give each part with --seeds.")


def _new_seed(typed: TypedSeed) -> NewSeed:
    origin = origin_of(typed.url)
    new = NewSeed(origin.site, registered_domain(origin.host), origin.host, Seed(*typed))
    if can_be_typed(origin.host):
        new.typed_ports = [origin.port, 80] if typed.try_http and origin.port == 443 else [origin.port]
    return new
