"""The child process that takes the snapshot and copies the stores, since LMDB crashes on a badly damaged file."""

import signal
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from msgspec import Struct

from crawler.process.channel import Channel
from crawler.process.child import exit_with_parent
from storage.backup.destination import Destination
from storage.backup.snapshot import StoreSnapshot, bring_to_one_instant
from storage.db.crashes import CRASH_SIGNALS
from storage.files import DATA_FILE
from storage.shards.read_ahead import reading_ahead, room_for_each


class Reading(Struct, frozen=True):
    store: Path  # which is to blame for a crash


class Taken(Struct, frozen=True):
    size: int  # of the stores' copies


def copy_stores(destination: Destination, require_room: Callable[[int], None], channel: Channel) -> None:
    """It never waits for its parent, which may be suspended."""
    for number in CRASH_SIGNALS:  # with a transaction on every store, only the last `Reading` tells which one it was
        signal.signal(number, signal.SIG_DFL)
    exit_with_parent(channel)  # or the crawl's files would go on growing
    source, stores, size = destination.source, [], 0
    lock = source.readers_can_register()
    with ExitStack() as cleanup:
        for path in source.environments:
            channel.send(Reading(path))
            stores.append(cleanup.enter_context(closing(StoreSnapshot(source, path, lock=lock))))
            size += stores[-1].size()
        require_room(size)
        runs = bring_to_one_instant(source, stores)
        channel.send(Taken(size))
        for store in stores:
            channel.send(Reading(store.path))
            with destination.counterpart(store.path / DATA_FILE) as file, reading_ahead([store.path], room_for_each(1)):
                store.copy_to(file.fileno())
                store.close()  # before the sync, since its file grows until then
            # Without a lock file, a reader would take the backup for one that nobody can write to.
            with suppress(FileNotFoundError):
                empty = bytes((lock_file := store.path / "lock.mdb").stat().st_size)
                with destination.counterpart(lock_file) as file:
                    file.write(empty)
    if runs:
        with destination.counterpart(source.runs) as file:
            file.write(runs)
