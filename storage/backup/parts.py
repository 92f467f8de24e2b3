"""Which files of a crawl directory a backup takes, beside the stores."""

import os
from pathlib import Path

from storage.directory import CrawlDirectory

# These say who runs now, can be made anew, or were put aside.
_NOT_WANTED = {"lock", "pid.lock", "live.json", "blocklists", "damaged", "lost+found"}
_WRITTEN_APART = {"FORMAT", "runs", "sites", "pages"}


def is_part(directory: CrawlDirectory, entry: Path) -> bool:
    return directory.has_part(Path(os.path.realpath(entry)))


def plain_files(directory: CrawlDirectory) -> list[Path]:
    """The settings, the logs and the like. Each is replaced whole or only added to, so a plain copy of it will do."""
    entries = [it for it in _entries(directory) if it.name not in _WRITTEN_APART and is_part(directory, it)]
    within = [file for entry in entries for file in (sorted(entry.rglob("*")) if entry.is_dir() else [entry])]
    return [file for file in within if file.is_file() and file.suffix != ".new"]


def foreign_names(directory: CrawlDirectory) -> list[str]:
    """What the user keeps there, such as exports and cursors. We cannot tell when it is safe to copy."""
    return [entry.name for entry in _entries(directory) if not is_part(directory, entry)]


def _entries(directory: CrawlDirectory) -> list[Path]:
    return [entry for entry in sorted(directory.path.iterdir()) if entry.name.removesuffix(".new") not in _NOT_WANTED]
