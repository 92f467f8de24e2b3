import gzip
import multiprocessing
import random
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from storage.db import environment
from storage.db.encoding import pack, unpack
from storage.db.keys import hash_of, shard_of
from storage.directory import FORMAT_VERSION, CrawlDirectory
from storage.errors import StorageError
from storage.frontier.records import QueueEntry
from storage.frontier.session import SiteSession
from storage.pages import bodies
from storage.pages.records import Page, PutPage
from storage.shards.store import PageStore
from storage.shards.tables import body_ref_key

SITE = "a.example"


def put(store, path, content, status=200, at=1, stored_content=None, **traits):
    shard = store.shard(shard_of(SITE))
    session = SiteSession(shard, SITE, visit=1)
    page = Page(f"http://{SITE}{path}", status, "text/html", "192.0.2.1", [], at, at, bodies.digest_of(content))
    session.revise(PutPage(page, bodies.compress(stored_content or content), **traits))
    shard.commit([session.batch])


def get(store, path):
    return store.get(SITE, f"http://{SITE}{path}")


def test_a_page_that_lost_its_body_ref_is_no_duplicate_of_another_body(store):
    for path in "/1", "/2":
        put(store, path, path.encode())
    page = min((get(store, it).page for it in ("/1", "/2")), key=lambda it: it.digest)
    shard = store.shard(shard_of(SITE))
    shard.environment.write(lambda it: it.delete(body_ref_key(hash_of(SITE), page), db=shard.tables.body_refs))
    assert store.get(SITE, page.url).duplicate_of is None


def test_a_body_is_stored_once_and_outlives_a_change_of_its_first_page(store):
    noise = random.Random(1).randbytes(50_000)
    for path in "/1", "/2", "/3":
        put(store, path, noise)
    assert [get(store, path).duplicate_of for path in ("/1", "/2", "/3")] == [None, *["http://a.example/1"] * 2]
    assert 50_000 < store.state(SITE).stored_bytes < 51_000

    put(store, "/1", b"changed")
    assert (get(store, "/2").content, get(store, "/2").duplicate_of) == (noise, None)
    assert get(store, "/3").duplicate_of == "http://a.example/2"
    put(store, "/2", b"changed too")
    put(store, "/3", b"gone", 404)
    assert store.state(SITE).stored_bytes < 1000
    assert store.counters().pages == store.state(SITE).pages == 2


def test_a_recheck_keeps_the_time_of_an_unchanged_body(store):
    put(store, "/", b"same", at=1)
    sequence = get(store, "/").page.sequence
    put(store, "/", b"same", at=2)
    page = get(store, "/").page
    assert (page.fetched_at, page.checked_at, page.sequence) == (1, 2, sequence)
    put(store, "/", b"new", at=3)
    assert get(store, "/").page.fetched_at == 3 and get(store, "/").page.sequence > sequence


def test_a_passing_error_spares_the_good_page(store):
    put(store, "/", b"good")
    put(store, "/", b"busy", 503, keeps_good_page=True)
    assert get(store, "/").content == b"good"


def test_a_body_that_does_not_match_its_digest_is_refused(store):
    put(store, "/", b"right", stored_content=b"wrong")
    with pytest.raises(StorageError, match="damaged"):
        get(store, "/")


def _write_past_a_small_map(path):
    environment.FIRST_MAP_BYTES = 2**18
    store = PageStore(CrawlDirectory(path), writable=True)
    for number in range(8):
        put(store, f"/{number}", random.Random(number).randbytes(200_000))


def test_the_map_grows_and_another_process_follows(tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "FIRST_MAP_BYTES", 2**18)
    store = PageStore(CrawlDirectory(tmp_path), writable=True)
    put(store, "/", b"first")
    writer = multiprocessing.get_context("spawn").Process(target=_write_past_a_small_map, args=(tmp_path,))
    writer.start()
    writer.join()
    assert get(store, "/7").content == random.Random(7).randbytes(200_000)
    assert len(list(store.scan(SITE, lambda _: True))) == 9


def test_a_record_from_before_a_field_was_added_still_reads():
    assert unpack(QueueEntry, pack(["http://a.example/", 3])) == QueueEntry("http://a.example/", 3)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "FORMAT").write_text(f"sitewalk crawl directory, format {FORMAT_VERSION + 1}\n")
    with pytest.raises(StorageError, match="upgrade sitewalk"):
        CrawlDirectory(tmp_path).holds_crawl()


ENCODERS = [
    ("gzip", gzip.compress),
    ("gzip", lambda content: gzip.compress(content[:5]) + gzip.compress(content[5:])),
    ("deflate", zlib.compress),
    ("deflate", lambda content: zlib.compress(content, wbits=-15)),
    ("br", lambda content: brotli.compress(content, quality=1)),
    ("zstd", lambda content: bodies.compress(content).data),
    ("zstd", lambda content: zstandard.ZstdCompressor(write_checksum=True, write_content_size=False).compress(content)),
]


@given(st.sampled_from(ENCODERS), st.binary(), st.integers(1, 5000), st.integers(0, 20_000))
def test_inflating_stops_at_the_limit(encoder, piece, repeats, limit):
    codec, encode = encoder
    content = piece * repeats
    assert bodies.inflate(codec, encode(content), limit) == (content[:limit], len(content) <= limit)


@given(st.sampled_from(ENCODERS), st.binary())
def test_any_bytes_inflate_within_the_limit_or_are_refused(encoder, data):
    try:
        assert len(bodies.inflate(encoder[0], data, 10)[0]) <= 10
    except bodies.Undecodable as error:
        assert str(error) == encoder[0]


@given(st.sampled_from([ENCODERS[0], *ENCODERS[2:]]), st.binary(min_size=1), st.integers(1, 5000), st.data())
def test_a_stream_that_is_cut_anywhere_is_not_whole(encoder, piece, repeats, data):
    codec, encode = encoder
    stream = encode(piece * repeats)
    content, is_whole = bodies.inflate(codec, stream[: data.draw(st.integers(2, len(stream) - 1))], 10**7)
    assert not is_whole and (piece * repeats).startswith(content)


def test_zstd_is_whole_only_at_the_end_of_its_last_frame():
    first, second = zstandard.compress(b"one "), zstandard.compress(b"two")
    assert bodies.inflate("zstd", first + second, 100) == (b"one two", True)
    assert not any(bodies.inflate("zstd", first + second[:end], 100)[1] for end in range(1, len(second)))
