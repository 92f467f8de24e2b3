"""The file in which `export --changes` keeps its position."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from io import FileIO
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from crawler.errors import BadUsage, CommandError
from crawler.export import delivered
from crawler.export.selection import Selection
from storage import runs
from storage.db.keys import SHARDS
from storage.directory import CrawlDirectory
from storage.files import sync
from storage.reader import Reader
from storage.shards.damage import Damage
from storage.shards.tombstones import MIN_DAYS

NEEDS_ITS_OWN_FILE = "A cursor takes a file of its own to keep its position in; name one, such as index.cursor."
_MAX_BYTES = 2**24  # the names of more sites than a command line holds
_MALFORMED = ValueError, TypeError, KeyError, RecursionError
_ANEW = "or name a new file and build the index anew"


def path_of(name: str, crawl: CrawlDirectory, output: Path | None = None) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(name)))
    is_special = name in ("", "-") or (path.exists() and not path.is_file())
    if is_special or output in (path, draft_of(path), delivered.folder_of(path)) or crawl.has_part(path):
        raise BadUsage(NEEDS_ITS_OWN_FILE)
    return path


def draft_of(path: Path) -> Path:
    return path.with_name(path.name + ".next")


@contextmanager
def advancing(
    path: Path, crawl: CrawlDirectory, selection: Selection, until: list[int], keeps_hashes: bool = False
) -> Iterator[list[int] | None]:
    """Gives the positions that the file holds, and moves them on if the block ends well.

    The new ones are written to a draft first. So a draft that is found says that an export was cut short.
    """
    draft = draft_of(path)
    with ExitStack() as cleanup:
        # To refuse before a draft is left.
        oldest = _read(path, crawl, selection, until) or _oldest_of(draft) or until
        _refuse_newer_draft(draft, crawl, until)
        _require_tombstones(path, crawl, selection, oldest)
        try:
            was_cut_short = draft.exists()
            file = cleanup.enter_context(draft.open("ab", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            cleanup.callback(fcntl.flock, file, fcntl.LOCK_UN)  # a program may have forked, and so share the file
            if not (draft.exists() and os.path.samestat(draft.stat(), os.fstat(file.fileno()))):
                raise BlockingIOError  # the other has just made it the cursor
            _write(file, crawl, selection, oldest, until, until)
            sync(path.parent)
        except BlockingIOError:
            raise CommandError(f"Another export is using {path}; let it finish, or name another cursor.") from None
        except OSError as error:
            raise CommandError(f"Cannot write {draft} ({error.strerror}); keep the cursor in another folder.") from None
        since, folder = _read(path, crawl, selection, until), delivered.folder_of(path)
        with delivered.advancing(folder, since, until, was_cut_short=was_cut_short) if keeps_hashes else nullcontext():
            yield since or ([0] * SHARDS if was_cut_short else None)
        _require_tombstones(path, crawl, selection, since or oldest)  # a crawl may have dropped some meanwhile
        with closing(Reader.open(crawl.path)) as reader:
            reached = reader.pages.lasting_positions()
        if reached != until:
            _write(file, crawl, selection, oldest, until, reached)
        draft.replace(path)
        sync(path.parent)


def _write(
    file: FileIO, crawl: CrawlDirectory, selection: Selection, oldest: list[int], until: list[int], reached: list[int]
) -> None:
    """An export reads each page as it is by then. So it fits only a backup that has come as far as `reached`."""
    kept = {"run": runs.last_run(crawl), "of": asdict(selection), "positions": until, "reached": reached}
    file.truncate(0)
    file.write(json.dumps(kept | {"oldest": oldest}).encode() + b"\n")
    os.fsync(file.fileno())


def _oldest_of(draft: Path) -> list[int] | None:
    """Where the first of the exports that were cut short began. It delivered no page that was deleted before then."""
    try:
        with draft.open("rb") as file:
            kept = json.loads(file.read(_MAX_BYTES))
        return _positions(kept["oldest"])
    except FileNotFoundError:
        return None
    except (OSError, *_MALFORMED):
        return [0] * SHARDS


def _require_tombstones(path: Path, crawl: CrawlDirectory, selection: Selection, since: list[int]) -> None:
    with closing(Reader.open(crawl.path)) as reader:
        for index in selection.shards:
            with Damage():  # the export names it, and the cursor then stays
                if since[index] < reader.pages.shard(index).last_dropped():
                    raise _too_old(
                        path, f"deletions that the crawl no longer lists (it keeps at least {MIN_DAYS} days)"
                    )


def _too_old(path: Path, than: str) -> CommandError:
    return CommandError(f"{path} is older than {than}; name a new file and build the index anew.")


def _refuse_newer_draft(draft: Path, crawl: CrawlDirectory, present: list[int]) -> None:
    """The export that was cut short may have delivered changes that a restored crawl knows nothing of."""
    with suppress(OSError, *_MALFORMED), draft.open("rb") as file:
        _require_passed(draft, json.loads(file.read(_MAX_BYTES)), crawl, present)


def _read(path: Path, crawl: CrawlDirectory, selection: Selection, until: list[int]) -> list[int] | None:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES)
        if not content.strip():  # as from touch or mktemp
            return None
        kept = json.loads(content)
        its_selection, since = _selection(kept["of"]), _positions(kept["positions"])
        if runs.has_lost_changes(crawl, str(kept["run"]), its_selection.shards):
            raise CommandError(
                f"{path} is from before a repair that lost pages, so it could miss their deletion; "
                "name a new file and build the index anew."
            )
        _require_passed(path, kept, crawl, until)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CommandError(
            f"Cannot read the cursor {path} ({error.strerror}); name a file, which need not exist."
        ) from None
    except _MALFORMED:
        raise CommandError(f"{path} is not a cursor; name one that an earlier export wrote, or a new file.") from None
    if its_selection != selection:
        raise BadUsage(f"{path} was made with {_flags(its_selection)}; give the same again, {_ANEW}.")
    return since


def _require_passed(path: Path, kept: dict[str, Any], crawl: CrawlDirectory, present: list[int]) -> None:
    positions = _positions(kept["positions"])
    reached = _positions(kept.get("reached", positions))  # which the cursors of earlier releases lack
    if runs.is_dropped(crawl, str(kept["run"]), positions):
        raise _too_old(path, f"the last {runs.KEPT_RUNS:,} runs of the crawl, or belongs to another crawl")
    if not runs.has_passed(crawl, str(kept["run"]), list(map(max, positions, reached)), present):
        cause = "belongs to another crawl, or is newer than the copy that this one was restored from"
        raise CommandError(f"{path} {cause}; check --dir, {_ANEW}.")


def _positions(kept: Any) -> list[int]:
    if len(kept) != SHARDS or any(type(position) is not int or position < 0 for position in kept):
        raise ValueError(kept)
    return list(kept)


def _selection(kept: dict[str, Any]) -> Selection:
    site = kept["site"]  # in the cursors of earlier releases, one name or null
    return msgspec.convert(kept | {"site": [site] if isinstance(site, str) else site or []}, Selection)


def _flags(selection: Selection) -> str:
    given = {name: value if isinstance(value, tuple) else [value] for name, value in asdict(selection).items() if value}
    flags = [f"--{name}" + ("" if it is True else f" {it}") for name, values in given.items() for it in values]
    return " ".join(flags) or "no filter"
