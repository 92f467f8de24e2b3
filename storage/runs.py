"""The runs of a crawl, each with a random name and the shards' sequence numbers at its start.

A crawl restored from a copy gives the same numbers to other changes, so a position holds only with its run's name.
"""

import errno
import secrets

from storage.db.keys import SHARDS
from storage.directory import CrawlDirectory
from storage.files import disk_full, sync


def begin_run(directory: CrawlDirectory, positions: list[int], *, lost_changes_of: int | None = None) -> None:
    """A repair that has lost changes of a shard says so in its name."""
    name = secrets.token_hex(8) + ("" if lost_changes_of is None else _loss(lost_changes_of))
    line = f"\n{name} {' '.join(map(str, positions))} ."  # one that was cut short has no stop
    try:
        with directory.runs.open("a") as file:
            file.write(line)
        sync(directory.runs)
        sync(directory.path)
    except OSError as error:
        raise disk_full(directory.path) if error.errno == errno.ENOSPC else error from None


def read_runs(directory: CrawlDirectory) -> bytes:
    return directory.runs.read_bytes() if directory.runs.exists() else b""


def last_run(directory: CrawlDirectory) -> str:
    return _runs(directory)[-1][0]


def has_passed(directory: CrawlDirectory, run: str, positions: list[int], present: list[int]) -> bool:
    """Whether this crawl came by those positions in that run."""
    runs = _runs(directory)
    ends = [*(start for _, start in runs[1:]), present]
    end = dict(zip((name for name, _ in runs), ends, strict=True)).get(run)
    return end is not None and all(position <= last for position, last in zip(positions, end, strict=True))


def has_lost_changes(directory: CrawlDirectory, run: str, shards: list[int]) -> bool:
    """Whether a repair of one of these shards has, since that run."""
    names = [name for name, _ in _runs(directory)]
    later = names[names.index(run) + 1 :] if run in names else []
    return any(name.endswith(_loss(shard)) for name in later for shard in shards)


def _loss(shard: int) -> str:
    return f"-lost-{shard}"


def _runs(directory: CrawlDirectory) -> list[tuple[str, list[int]]]:
    text = read_runs(directory).decode(errors="replace")
    lines = [words for words in map(str.split, text.splitlines()) if len(words) == SHARDS + 2]
    runs = [(words[0], list(map(int, words[1:-1]))) for words in lines if all(map(str.isdecimal, words[1:-1]))]
    return [("", [0] * SHARDS), *runs]  # before the first, it held no page
