"""LMDB's file read without LMDB, and the crashes and limits that come with its map."""

import os
import random
import signal
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.process import child
from storage.db.data_file import DataFile
from storage.db.environment import Environment, put_all
from storage.errors import DamagedFile

ROWS = {b"%05d" % it: random.Random(it).randbytes([10, 900, 9000][it % 3]) for it in range(90)}


def write(environment, *changes):
    environment.write(lambda transaction: [put_all(transaction, environment.tables["rows"], it) for it in changes])


def rows_in(path):
    with closing(Environment(path, ("rows",), writable=False)) as environment:
        return dict(environment.scan(environment.tables["rows"]))


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    with closing(Environment(path := tmp_path_factory.mktemp("rows"), ("rows",), writable=True)) as environment:
        write(environment, ROWS)
    return (path / "data.mdb").read_bytes()


def test_a_sound_file_that_ends_before_its_last_page_is_not_called_damaged(tmp_path):
    draw, short = random.Random(1), 0
    with closing(Environment(tmp_path, ("rows",), writable=True)) as environment:
        for number in range(12):
            passing = {b"passing %d" % it: bytes(draw.choice([500, 20_000])) for it in range(20 + 10 * number)}
            shrinking = [{b"kept %d" % number: bytes(size)} for size in (20_000, 5000)]  # in too many pages
            write(environment, *shrinking, passing, dict.fromkeys(passing))
            size = (tmp_path / "data.mdb").stat().st_size
            short += size <= environment._lmdb.info()["last_pgno"] * environment._lmdb.stat()["psize"]
            with closing(DataFile(tmp_path / "data.mdb")) as file:
                assert not (file.lacks_its_end() or file.lacks_records())
    assert short and len(rows_in(tmp_path)) == 12


@pytest.mark.parametrize("size", [0, 100, 4096, 8192, 100_000, -4096, -1])
def test_a_file_that_is_cut_short_is_refused_at_open(tmp_path, content, size):
    (tmp_path / "data.mdb").write_bytes(content[:size])
    with pytest.raises(DamagedFile, match=f"{tmp_path}/data.mdb is damaged"):
        Environment(tmp_path, ("rows",), writable=False)


@pytest.mark.parametrize("writable", [True, False])
def test_a_lost_table_is_not_made_anew(tmp_path, content, writable):
    (tmp_path / "data.mdb").write_bytes(content.replace(b"rows", bytes(4)))
    with pytest.raises(DamagedFile):
        Environment(tmp_path, ("rows",), writable=writable)


def test_it_reads_what_lmdb_wrote_and_finds_the_rows_without_the_header_too(tmp_path, content):
    (path := tmp_path / "data.mdb").write_bytes(content)
    with closing(DataFile(path)) as file:
        assert dict(file.rows(tree := file.table("rows"))) == ROWS and tree.entries == len(ROWS)
    path.write_bytes(bytes(8192) + content[8192:])
    with closing(DataFile(path)) as file:
        assert file.table("rows") is None and dict(file.rows_anywhere(bytes.isdigit)) == ROWS


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 140), st.binary(min_size=1, max_size=8)), max_size=30))
def test_any_damage_to_the_heads_of_its_pages_is_read_to_an_end(tmp_path, content, spots):
    data = bytearray(content)
    for page, offset, noise in spots:
        data[page * 4096 + offset : page * 4096 + offset + len(noise)] = noise
    (tmp_path / "data.mdb").write_bytes(data)
    with closing(DataFile(tmp_path / "data.mdb")) as file:
        rows = [*file.rows_anywhere(bool), *(file.rows(tree) if (tree := file.table("rows")) else ())]
        assert all(key and len(value) <= len(data) for key, value in rows)
        assert not tree or len(list(file.rows(tree))) == tree.entries or file.lacks_records()


@pytest.mark.parametrize("is_lmdbs", [True, False])
def test_a_crash_is_blamed_on_the_file_only_within_a_transaction(tmp_path, content, is_lmdbs):
    (tmp_path / "data.mdb").write_bytes(content)

    def crash(_):
        environment = Environment(tmp_path, ("rows",), writable=False)
        assert environment.get(environment.tables["rows"], b"00000")
        os.truncate(tmp_path / "data.mdb", 8192)
        environment.get(environment.tables["rows"], b"00089") if is_lmdbs else signal.raise_signal(signal.SIGBUS)

    reader = child.start(crash)
    message, status = reader.channel.wait(), os.waitstatus_to_exitcode(reader.end(kill=False))
    if is_lmdbs:
        assert status == 1 and f"{tmp_path}/data.mdb is damaged (reading it ends in SIGBUS)" in str(message)
    else:
        assert (status, message) == (-signal.SIGBUS, None)
