"""One backup from start to end: has the stores copied, watches the room meanwhile, and adds the other files."""

import os
import select
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from crawler.backup.copier import Reading, Taken, copy_stores
from crawler.backup.room import Room
from crawler.errors import BadUsage, CommandError
from crawler.process import child
from crawler.settings.model import Settings
from crawler.settings.sources import choose_some
from storage.backup.destination import Destination
from storage.backup.parts import plain_files
from storage.backup.snapshot import damaged
from storage.db.crashes import CRASH_SIGNALS
from storage.directory import CrawlDirectory
from storage.files import DATA_FILE
from storage.live import read_live

POLL_SECONDS = 0.2


class Backup:
    def __init__(self, source: CrawlDirectory, path: Path, show: Callable[[int, int], None]) -> None:
        """`show` is told how many bytes are written, and of how many."""
        self._source, self._destination, self._show = source, Destination(source, path), show
        self._copy, self._plain_bytes = CrawlDirectory(path), _size_of(plain_files(source))
        self._settings = Settings()
        with suppress(BadUsage):  # a mistake in the settings is no reason to go without a backup
            self._settings = choose_some(("min_free_disk", "max_disk"), {}, os.environ, source.settings)

    def run(self) -> None:
        for file in plain_files(self._source):  # now, and not after hours of copying
            if not os.access(file, os.R_OK) and file.exists():
                raise CommandError(f"Cannot read {file}, which a backup needs; run this as the crawl's user.")
        with self._destination.being_filled():
            written = stores_bytes = self._copy_stores()
            for file in plain_files(self._source):  # last, since the stores' files grow until they are copied
                self._destination.copy(file)
                self._show(written := written + _size_of([file]), max(written, stores_bytes + self._plain_bytes))

    def _copy_stores(self) -> int:
        """Returns the size of their copies."""
        copier = child.start(partial(copy_stores, self._destination, self._require_room))
        try:
            last_read = self._watch(copier)
        except BaseException:
            copier.end(kill=True)
            raise
        if (status := os.waitstatus_to_exitcode(copier.end(kill=False))) and -status in CRASH_SIGNALS:
            raise damaged(last_read)
        if status:
            raise CommandError("The process that copies was killed; see whether memory ran out, and run this again.")
        return _size_of_stores(self._copy)

    def _watch(self, copier: child.Child) -> Path:
        """Until it has exited. Returns the last store that it read."""
        store, size, before, began = self._source.sites, 0, 0, 0.0
        while copier.channel.is_open:
            select.select([copier.channel], [], [], POLL_SECONDS)
            for message in copier.channel.receive():
                match message:
                    case Reading(path):
                        store = path
                    case Taken(stores_bytes):
                        size = stores_bytes + self._plain_bytes
                        before, began = _size_of_stores(self._source), time.monotonic()
                    case _:
                        raise message
            if size and copier.channel.is_open:
                written, grown = min(size, _size_of_stores(self._copy)), _size_of_stores(self._source) - before
                self._room().require_for_crawl(max(0, grown), time.monotonic() - began, size - written)
                self._show(written, size)
        return store

    def _require_room(self, stores_bytes: int) -> None:
        lock_files = (store / "lock.mdb" for store in self._source.environments)
        self._room().require_for(stores_bytes + self._plain_bytes + _size_of(lock_files))

    def _room(self) -> Room:
        source, path, max_disk = self._source, self._copy.path, self._settings.max_disk
        # A running crawl may have had its floor from a variable that we lack.
        floor = max(self._settings.min_free_disk, read_live(source).min_free_disk if source.is_locked() else 0)
        return Room(
            source.path,
            path,
            source.path.stat().st_dev == path.stat().st_dev,
            source.free_bytes(),
            shutil.disk_usage(path).free,
            floor,
            max_disk and max_disk - source.used_bytes(),
        )


def _size_of_stores(directory: CrawlDirectory) -> int:
    return _size_of(store / DATA_FILE for store in directory.environments)


def _size_of(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total
