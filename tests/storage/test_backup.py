"""The snapshot, the folder that takes a backup, the room that it leaves, and cursors after a restore."""

import os
import random
import shutil
import stat
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from crawler import CrawlError, open_crawl
from crawler.backup.room import SPARE_BYTES, Room
from crawler.disk_space import is_running_out
from crawler.errors import CommandError
from crawler.process import child
from storage.backup.destination import UNFINISHED, Destination
from storage.backup.snapshot import StoreSnapshot, bring_to_one_instant
from storage.db.environment import Environment
from storage.db.keys import SHARDS, number
from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.files import DATA_FILE
from storage.runs import begin_run, read_runs
from tests.fixtures import answer, stock

GB = 10**9
ROOM = Room(Path("crawl"), Path("copy"), True, 10 * GB, 10 * GB, GB, None)


@pytest.fixture
def crawl(tmp_path):
    return CrawlDirectory(stock(tmp_path / "crawl", answer("a", "1")))


def count_up(paths, channel):
    """Writes the number that it is sent into each store in turn, so no store is ever ahead of one before it."""
    stores = [Environment(path, ("meta",), writable=True) for path in paths]
    while count := channel.wait():
        for store in stores:
            store.write(lambda it, table=store.tables["meta"], count=count: it.put(b"count", number(count), db=table))
        channel.send(count)


def test_the_snapshot_is_of_one_instant_and_stays_so(crawl, tmp_path):
    paths, chance, counts = crawl.environments[:4], random.Random(1), iter(range(1, 1000))
    writer = child.start(lambda channel: count_up(paths, channel))

    def write():
        writer.channel.send(next(counts))
        return writer.channel.wait()

    class Overtaken(StoreSnapshot):
        left = 8

        def renew(self):
            if Overtaken.left and chance.random() < 0.5:
                Overtaken.left -= 1
                begin_run(crawl, [write()] * SHARDS)
            return super().renew()

    with ExitStack() as cleanup:
        cleanup.callback(writer.end, kill=True)
        stores = [cleanup.enter_context(closing(Overtaken(crawl, path, lock=True))) for path in paths]
        runs, at_the_instant = bring_to_one_instant(crawl, stores), read_runs(crawl)
        for _ in range(5):
            write()
        copied = set()
        for index, store in enumerate(stores):
            (folder := tmp_path / str(index)).mkdir()
            with (folder / DATA_FILE).open("wb") as file:
                store.copy_to(file.fileno())
            assert (folder / DATA_FILE).stat().st_size == store.size()
            with closing(Environment(folder, ("meta",), writable=False)) as copy:
                copied.add(int.from_bytes(copy.get(copy.tables["meta"], b"count")))
    assert copied == {8 - Overtaken.left} and Overtaken.left < 4 and runs == at_the_instant


def test_a_reader_that_cannot_register_notices_a_writer(crawl):
    writer = child.start(lambda channel: count_up([crawl.sites], channel))
    with closing(StoreSnapshot(crawl, crawl.sites, lock=False)) as store, open(os.devnull, "wb") as null:
        store.copy_to(null.fileno())
        writer.channel.send(1)
        writer.channel.wait()
        writer.end(kill=True)
        with pytest.raises(StorageError, match="was written to during the backup"):
            store.copy_to(null.fileno())


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("crawl", "within the crawl"),
        ("crawl/a/b", "within the crawl"),
        ("link/a", "within the crawl"),
        (".", "not empty"),
        ("older", "not empty"),
        ("left", "not empty"),
        ("left/mine", "not a folder"),
        ("left/mine/a", "Not a directory"),
    ],
)
def test_a_destination_that_will_not_do_is_left_as_it_is(crawl, tmp_path, name, words):
    (tmp_path / "link").symlink_to(crawl.path)
    for file in "older/FORMAT", f"older/{UNFINISHED}", f"left/{UNFINISHED}", "left/runs", "left/mine":
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    before = {it: it.stat().st_mode for it in tmp_path.rglob("*")}
    with pytest.raises(StorageError, match=words), Destination(crawl, tmp_path / name).being_filled():
        pass
    assert {it: it.stat().st_mode for it in tmp_path.rglob("*")} == before


def test_a_folder_that_was_removed_meanwhile_does_not_become_a_crawl(crawl, tmp_path):
    destination = Destination(crawl, copy := tmp_path / "copy")
    with pytest.raises(StorageError, match="Cannot write a backup"), destination.being_filled():
        shutil.rmtree(copy)
        destination.copy(crawl.sites / DATA_FILE)
    assert not copy.exists()


def test_a_private_folder_stays_private(crawl, tmp_path):
    crawl.path.chmod(0o755)
    (copy := tmp_path / "copy").mkdir(0o710)
    with Destination(crawl, copy).being_filled():
        assert stat.S_IMODE(copy.stat().st_mode) == 0o700
    assert stat.S_IMODE(copy.stat().st_mode) == 0o710


def test_the_floor_is_kept_only_on_the_crawls_disk():
    ROOM.require_for(9 * GB - SPARE_BYTES)
    replace(ROOM, is_one_disk=False).require_for(10 * GB)
    with pytest.raises(CommandError, match=r"needs 9\.0 GB, .* 10\.0 GB free, of which --min-free-disk keeps 1\.0 GB"):
        ROOM.require_for(9 * GB)


def test_it_gives_up_near_a_limit_unless_the_crawl_writes_nothing():
    ROOM.require_for_crawl(GB, 100, 8 * GB)
    replace(ROOM, is_one_disk=False).require_for_crawl(GB, 100, 9 * GB)
    replace(ROOM, free_at_source=0, below_max_disk=0).require_for_crawl(0, 100, GB)
    with pytest.raises(CommandError, match="--min-free-disk"):
        ROOM.require_for_crawl(GB, 100, 9 * GB)
    with pytest.raises(CommandError, match="--max-disk"):
        replace(ROOM, below_max_disk=GB // 10).require_for_crawl(GB, 100, 0)


@given(st.integers(1, GB), st.integers(1, 10_000), st.floats(0, 5))
def test_it_gives_up_a_second_before_the_crawl_would_stop(rate, seconds, seconds_of_room):
    free = GB + round(rate * seconds_of_room)
    assert is_running_out(rate, free - rate - GB)
    with pytest.raises(CommandError):
        replace(ROOM, free_at_source=free).require_for_crawl(rate * seconds, seconds, 0)


@pytest.mark.parametrize("export", ["earlier", "later", "later and cut short", "under way"])
def test_a_restored_crawl_refuses_a_cursor_that_has_seen_what_it_lacks(crawl, tmp_path, export):
    cursor, copy = tmp_path / "cursor", tmp_path / "copy"

    def read(path, then=lambda: None):
        with open_crawl(path) as opened, opened.changes(cursor) as changes:
            then()
            return [it.page.body for it in changes]

    def back_up_and_change():
        shutil.copytree(crawl.path, copy)
        assert writer.end(kill=False) == 0

    begin_run(crawl, [0] * SHARDS)
    assert read(crawl.path) == [b"1"]
    stock(crawl.path, answer("a", "2"))
    writer = child.start(lambda channel: channel.wait() or stock(crawl.path, answer("a", "3")))  # when it is ended
    if export == "under way":
        assert read(crawl.path, back_up_and_change) == []  # the page is left to the next export
    else:
        back_up_and_change()
    if export == "later":
        read(crawl.path)
    if export == "later and cut short":
        with pytest.raises(ZeroDivisionError):
            read(crawl.path, lambda: 1 / 0)
    if export == "earlier":
        assert read(copy) == [b"2"]
    else:
        with pytest.raises(CrawlError, match="newer than the copy"):
            read(copy)
        read(crawl.path)
