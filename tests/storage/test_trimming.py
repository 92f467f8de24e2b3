"""The bounds on tombstones and runs, and the cursors that they end."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from crawler import CrawlError, open_crawl
from crawler.cli.repair import Repair
from crawler.errors import CommandError
from storage import runs
from storage.check.shard import ShardCheck
from storage.db.encoding import pack, unpack
from storage.db.keys import SHARDS, shard_of
from storage.directory import CrawlDirectory
from storage.errors import DiskFull
from storage.pages.records import Removal
from storage.shards import shard as shard_module
from storage.shards import tombstones
from storage.shards.store import PageStore
from storage.shards.tables import Meta
from tests.fixtures import ROOT, answer, export, stock

DAY = 86_400
SHARD = shard_of("a.example")
TOO_OLD = "older than deletions .*; name a new file"


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(tombstones, "MAX_TOMBSTONES", 2)
    monkeypatch.setattr(shard_module, "time", clock := SimpleNamespace(days=1000, time=lambda: clock.days * DAY))
    return clock


@pytest.fixture
def crawl(tmp_path, clock):
    return stock(tmp_path / "crawl", *(answer(name, name) for name in "abcdefgh"))


def remove(crawl, names):
    stock(crawl, *(Removal(ROOT + name, "blocked") for name in names))


def wait(crawl, clock, days):
    clock.days += days
    stock(crawl)


def read(crawl, cursor):
    with open_crawl(crawl) as opened, opened.changes(crawl.parent / cursor) as changes:
        return "".join(("-" if it.kind == "deleted" else "") + it.url.removeprefix(ROOT) for it in changes)


def remembered(crawl):
    """The names of the tombstones, in a shard that passes `check`."""
    with closing(PageStore(CrawlDirectory(crawl), writable=False)) as store:
        ShardCheck(shard := store.shard(SHARD), SHARD, pytest.fail).run()
        return "".join(sorted(shard.page_or_gone(key).url[-1] for key, _ in shard.environment.scan(shard.tables.gone)))


def test_the_oldest_go_after_90_days_and_end_only_the_cursors_that_needed_them(crawl, clock):
    read(crawl, "early"), read(crawl, "late")
    remove(crawl, "cb")
    assert read(crawl, "late") == "-c-b"
    remove(crawl, "ad")
    wait(crawl, clock, 89)
    assert remembered(crawl) == "abcd"
    wait(crawl, clock, 1)
    assert remembered(crawl) == "ad" and read(crawl, "late") == "-a-d" and read(crawl, "new") == "efgh"
    with pytest.raises(CommandError, match=TOO_OLD):
        export(crawl, "--changes", crawl.parent / "early")
    assert not (crawl.parent / "early.next").exists()
    stock(crawl, answer("b", "back"))
    assert read(crawl, "late") == "b" and remembered(crawl) == "ad"


def test_a_recent_purge_is_kept_whole_when_older_tombstones_go(crawl, clock):
    remove(crawl, "abc")
    wait(crawl, clock, 89)
    read(crawl, "yesterday")
    remove(crawl, "defg")
    for days in 1, 1, 88:
        wait(crawl, clock, days)
        assert remembered(crawl) == "defg"
    assert read(crawl, "yesterday") == "-d-e-f-g"
    wait(crawl, clock, 2)
    assert remembered(crawl) == "fg"


def test_each_commit_walks_a_few_rows_further(crawl, clock, monkeypatch):
    monkeypatch.setattr(tombstones, "ROWS_PER_COMMIT", 5)
    remove(crawl, "abcdef")  # after the rows of 8 pages
    seen = []
    for days in 90, 0, 0:
        wait(crawl, clock, days)
        seen.append(remembered(crawl))
    assert seen == ["abcdef", "cdef", "ef"]


def test_a_clock_that_was_far_ahead_does_not_end_the_trimming(crawl, clock):
    remove(crawl, "abc")
    wait(crawl, clock, -900)
    wait(crawl, clock, 90)
    assert remembered(crawl) == "bc"


def test_a_cursor_stays_if_a_deletion_is_dropped_while_it_is_read(crawl, clock, monkeypatch):
    read(crawl, "cursor")
    remove(crawl, "abc")
    before = (cursor := crawl.parent / "cursor").read_bytes()
    with open_crawl(crawl) as opened, pytest.raises(CrawlError, match=TOO_OLD), opened.changes(cursor) as changes:
        monkeypatch.setattr(shard_module.Shard, "last_dropped", lambda shard: shard.sequence())
        list(changes)
    assert cursor.read_bytes() == before


def test_a_first_export_that_was_cut_short_needs_the_deletions_since_it_first_began(crawl, clock):
    def cut_short(name):
        with open_crawl(crawl) as opened, opened.changes(crawl.parent / name) as changes:
            next(changes)

    cut_short("early")
    remove(crawl, "abc")
    cut_short("early"), cut_short("late")
    wait(crawl, clock, 90)
    with pytest.raises(CrawlError, match=TOO_OLD):
        read(crawl, "early")
    assert read(crawl, "late") == "-b-cdefgh"


def test_a_repair_revives_no_cursor_and_ends_none(crawl, clock):
    read(crawl, "early")
    remove(crawl, "a")
    read(crawl, "late")
    remove(crawl, "bc")
    wait(crawl, clock, 90)
    Repair(directory := CrawlDirectory(crawl), {directory.shard(SHARD)}, None).run()
    assert remembered(crawl) == "bc" and read(crawl, "late") == "-b-c"
    with pytest.raises(CrawlError, match=TOO_OLD):
        read(crawl, "early")


def test_the_counts_of_format_2_have_dropped_nothing():
    assert unpack(Meta, pack([Meta().counters, 7])) == Meta(sequence=7)


@pytest.fixture
def few_runs(monkeypatch):
    monkeypatch.setattr(runs, "KEPT_RUNS", 3)
    monkeypatch.setattr(runs, "MAX_RUNS", 5)


def begin_runs(crawl, count, **named):
    with closing(PageStore(directory := CrawlDirectory(crawl), writable=False)) as store:
        for _ in range(count):
            runs.begin_run(directory, store.positions(), **named)
    return runs.read_runs(directory).count(b"\n")


def test_the_oldest_runs_go_and_their_cursors_are_refused(crawl, few_runs):
    read(crawl, "before any")
    begin_runs(crawl, 3)
    read(crawl, "third")
    begin_runs(crawl, 1)
    read(crawl, "fourth")
    remove(crawl, "a")
    assert [begin_runs(crawl, 1) for _ in range(4)] == [5, 3, 4, 5] and read(crawl, "fourth") == "-a"
    for name in "before any", "third":
        with pytest.raises(CrawlError, match=r"older than the last 3 runs .*; name a new file"):
            read(crawl, name)


def test_a_repair_that_lost_changes_is_not_forgotten_before_the_cursors_that_it_ends(crawl, few_runs):
    read(crawl, "cursor")
    begin_runs(crawl, 1, lost_changes_of=SHARD)
    for words in "before a repair", "older than the last":
        with pytest.raises(CrawlError, match=words):
            read(crawl, "cursor")
        begin_runs(crawl, 5)


def test_a_run_begins_although_the_disk_has_no_room_for_the_rewrite(tmp_path, few_runs, monkeypatch):
    def fill_the_disk(path, *_, **__):
        path.with_name("runs.new").touch()
        raise DiskFull

    monkeypatch.setattr(runs, "replace_file", fill_the_disk)
    for position in range(7):
        runs.begin_run(directory := CrawlDirectory(tmp_path), [position] * SHARDS)
    assert runs.read_runs(directory).count(b"\n") == 7 and [it.name for it in tmp_path.iterdir()] == ["runs"]
