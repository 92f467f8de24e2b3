"""The runs of a crawl, each with a random name and the shards' sequence numbers at its start.

A crawl restored from a copy gives the same numbers to other changes, so a position holds only with its run's name.
"""

import errno
import fcntl
import secrets
from collections.abc import Iterable, Iterator

from storage.db.keys import SHARDS
from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.files import disk_full, flocked, replace_file, sync

KEPT_RUNS = 150_000  # over 100 days of one a minute
MAX_RUNS = 200_000  # the gap between the two makes a rewrite rare
_TRIMMED = b"trimmed"  # the first line, once runs have been dropped


def begin_run(directory: CrawlDirectory, positions: list[int], *, lost_changes_of: int | None = None) -> None:
    """A repair that has lost changes of a shard says so in its name."""
    name = secrets.token_hex(8) + ("" if lost_changes_of is None else _loss(lost_changes_of))
    line = f"\n{name} {' '.join(map(str, positions))} ."  # one that was cut short has no stop
    try:
        with flocked(directory.path, fcntl.LOCK_EX):  # or a rewrite could lose the line of a purge
            with directory.runs.open("a") as file:
                file.write(line)
            sync(directory.runs)
            sync(directory.path)
            _trim(directory)
    except OSError as error:
        raise disk_full(directory.path) if error.errno == errno.ENOSPC else error from None


def read_runs(directory: CrawlDirectory) -> bytes:
    return directory.runs.read_bytes() if directory.runs.exists() else b""


def last_run(directory: CrawlDirectory) -> str:
    return next((name for name, _ in _parsed(reversed(read_runs(directory).splitlines()))), "")


def has_passed(directory: CrawlDirectory, run: str, positions: list[int], present: list[int]) -> bool:
    """Whether this crawl came by those positions in that run."""
    if (later := _lines_after(read_runs(directory), run)) is None:
        return False
    return _is_within(positions, next((start for _, start in _parsed(later)), present))


def is_dropped(directory: CrawlDirectory, run: str, positions: list[int]) -> bool:
    """Whether those positions are from before the oldest run that is kept."""
    if not (text := read_runs(directory)).startswith(_TRIMMED) or _lines_after(text, run) is not None:
        return False
    return _is_within(positions, next((start for _, start in _parsed(text.splitlines())), positions))


def has_lost_changes(directory: CrawlDirectory, run: str, shards: list[int]) -> bool:
    """Whether a repair of one of these shards has, since that run."""
    repairs = _parsed(line for line in _lines_after(read_runs(directory), run) or () if b"-" in line)
    return any(name.endswith(_loss(shard)) for name, _ in repairs for shard in shards)


def _trim(directory: CrawlDirectory) -> None:
    if (text := read_runs(directory)).count(b"\n") > MAX_RUNS:
        try:
            replace_file(directory.runs, b"\n".join([_TRIMMED, *text.splitlines()[-KEPT_RUNS:]]), like=directory.runs)
        except StorageError:  # a purge must still work on a full disk, and the next run tries again
            directory.runs.with_suffix(".new").unlink(missing_ok=True)


def _loss(shard: int) -> str:
    return f"-lost-{shard}"


def _is_within(positions: list[int], end: list[int]) -> bool:
    return all(position <= last for position, last in zip(positions, end, strict=True))


def _lines_after(text: bytes, run: str) -> list[bytes] | None:
    """None if there is no such run. The one without a name stands for the time before the first."""
    if not run:
        return None if text.startswith(_TRIMMED) else text.splitlines()
    start = (b"\n" + text).find(f"\n{run} ".encode(errors="replace"))
    lines = text[start:].splitlines() if start >= 0 else []
    return lines[1:] if any(_parsed(lines[:1])) else None


def _parsed(lines: Iterable[bytes]) -> Iterator[tuple[str, list[int]]]:
    """Lazily, since a cursor needs only a line or two of a long file."""
    for words in map(bytes.split, lines):
        if len(words) == SHARDS + 2 and all(map(bytes.isdigit, words[1:-1])):
            yield words[0].decode(errors="replace"), list(map(int, words[1:-1]))
