"""A site's template is stored once, and every body still comes back as it was."""

import gzip
import random
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.check.shard import ShardCheck
from storage.db.encoding import unpack
from storage.db.keys import hash_of, shard_of
from storage.directory import CrawlDirectory
from storage.errors import DamagedBody
from storage.frontier.keys import DICTIONARY, DICTIONARY_USE
from storage.frontier.session import SiteSession
from storage.pages import bodies
from storage.pages.body_rows import TAIL, joined, split
from storage.pages.dictionaries import MAX_INTERVAL, Packing
from storage.pages.records import Body, Page, PutPage, Removal
from storage.repair.frontier import FrontierRepair
from storage.repair.pages import PageRepair
from storage.repair.salvage import Salvage
from storage.shards import site_bodies
from storage.shards.purge import Purge
from storage.shards.repack import pack_all
from storage.shards.shard import Shard
from storage.shards.store import PageStore

SITE = "a.example"
KEY, INDEX = hash_of(SITE), shard_of(SITE)
TEMPLATE_BYTES, OWN_BYTES = 10_000, 300  # once compressed


def content(number, template="first"):
    own = random.Random(number).randbytes(OWN_BYTES).hex()
    return f"<script>{random.Random(template).randbytes(TEMPLATE_BYTES).hex()}</script><p>page {number}: {own}".encode()


def url(number):
    return f"http://{SITE}/{number}"


def commit(store, contents, packs=True):
    """None removes the page."""
    session = SiteSession(shard := store.shard(INDEX), SITE, visit=1)
    for number, it in contents.items():
        if it is None:
            session.revise(Removal(url(number), "robots"))
        else:
            page = Page(url(number), 200, "text/html", "192.0.2.1", [], 1, 1, bodies.digest_of(it))
            session.revise(PutPage(page, Body("gzip", gzip.compress(it, 1), len(it))))
    shard.commit([session.batch], packs=packs)


def rows(shard, name):
    return list(shard.environment.scan(shard.tables.states, KEY + name))


def dictionaries(shard):
    return [bodies.content_of(unpack(Body, value)) for _, value in rows(shard, DICTIONARY)]


def assert_whole(store, contents):
    site_bodies._cache.clear()
    assert {it.page.url: it.content for it in store.scan(SITE, lambda _: True)} == {
        url(number): it for number, it in contents.items() if it is not None
    }
    ShardCheck(store.shard(INDEX), INDEX, pytest.fail).run()


def templates_stored(store, pages):
    return round((store.state(SITE).stored_bytes - pages * (OWN_BYTES + 200)) / TEMPLATE_BYTES)


@pytest.mark.parametrize("pages", [2, 8, 40])
def test_a_template_is_stored_once(store, pages):
    contents = {number: content(number) for number in range(pages)}
    for number, it in contents.items():
        commit(store, {number: it})
    assert templates_stored(store, pages) == 1
    assert_whole(store, contents)


def test_a_new_template_is_stored_once_too(store):
    contents = {number: content(number, "first" if number < 20 else "second") for number in range(50)}
    commit(store, contents)
    assert templates_stored(store, 50) == 2
    assert_whole(store, contents)


def test_dictionaries_come_at_growing_intervals_up_to_a_limit():
    packing, renewals = Packing(), []
    for number in range(4 * MAX_INTERVAL):
        if packing.is_due:
            renewals.append(number)
            packing.note_dictionary(b"id")
        packing.note_page(b"%d" % number, 0.9 if number % 7 == 3 else 0.2)  # an odd page now and then is no drift
    assert renewals == [1, 8, 64, 512, 1536, 2560, 3584]


def test_bodies_that_were_kept_as_they_came_are_packed_later(store):
    commit(store, contents := {number: content(number) for number in range(30)}, packs=False)
    assert {store.get(SITE, url(number)).body.codec for number in contents} == {"gzip"}
    sequence = store.shard(INDEX).sequence()
    pack_all(store.shard(INDEX))
    assert templates_stored(store, 30) == 1
    assert store.shard(INDEX).sequence() == sequence  # no export sees a change
    assert_whole(store, contents)


def test_what_does_not_compress_is_left_alone(store):
    commit(store, contents := {number: random.Random(number).randbytes(5000) for number in range(4)})
    assert not dictionaries(store.shard(INDEX))
    assert_whole(store, contents)


def test_no_dictionary_keeps_the_text_of_a_purged_page(store):
    commit(store, contents := {number: content(number) for number in range(30)})
    shard = store.shard(INDEX)
    assert any(b"page 3:" in it for it in dictionaries(shard))
    list(Purge(store, [SITE], lambda page: page.url == url(3)).carry_out())
    assert dictionaries(shard) and not any(b"page 3:" in it for it in dictionaries(shard))
    assert templates_stored(store, 29) <= 2
    assert_whole(store, contents | {3: None})

    list(Purge(store, None, lambda _: True).carry_out())
    assert not dictionaries(shard) and not rows(shard, DICTIONARY_USE) and store.state(SITE).stored_bytes == 0


def test_a_purge_that_was_killed_is_finished_by_the_next(store):
    commit(store, {number: content(number) for number in range(10)})
    commit(store, {3: None})
    assert not any(Purge(store, None, lambda page: page.url == url(3)).carry_out())
    assert not any(b"page 3:" in it for it in dictionaries(store.shard(INDEX)))


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.dictionaries(st.integers(0, 11), st.none() | st.integers(0, 14), max_size=9), st.integers(0, 3)),
        max_size=6,
    )
)
def test_any_changes_leave_the_bodies_and_their_counts_right(tmp_path_factory, steps):
    with closing(PageStore(CrawlDirectory(tmp_path_factory.mktemp("store")), writable=True)) as store:
        contents = {}
        for changes, mode in steps:
            changed = {key: None if it is None else content(it, it % 2)[-700 * it - 1 :] for key, it in changes.items()}
            commit(store, changed, packs=mode > 1)
            contents |= changed
            if not mode:
                pack_all(store.shard(INDEX))
        assert_whole(store, contents)


@given(st.integers(0, 17_000) | st.integers(65_000, 68_000))
def test_a_body_leaves_no_disk_page_mostly_empty(size):
    value, tail = split(body := Body("gzip", random.Random(size).randbytes(size), size))
    assert joined(unpack(Body, value), tail) == body and len(tail) <= 2000
    assert len(value) < 4096 or -(len(value) + 16) % 4096 < 2250


def spoil_dictionary(store):
    key, value = rows(shard := store.shard(INDEX), DICTIONARY)[0]
    shard.environment.write(lambda it: it.put(key, value[:900] + b"spoilt" + value[906:], db=shard.tables.states))
    site_bodies._cache.clear()


def test_a_damaged_dictionary_is_found_and_its_pages_can_be_stored_again(store):
    commit(store, {number: content(number) for number in range(5)})
    spoil_dictionary(store)
    with pytest.raises(DamagedBody):
        store.get(SITE, url(2))
    ShardCheck(store.shard(INDEX), INDEX, (faults := []).append).run()
    assert sum("dictionary does not match" in it for it in faults) == 1 and len(faults) == 6
    commit(store, contents := {number: content(100 + number) for number in range(5)})
    assert_whole(store, contents)


@pytest.mark.parametrize(("is_spoilt", "saved"), [(False, 21), (True, 1)])
def test_a_repair_saves_a_packed_page_only_with_its_dictionary(store, tmp_path, is_spoilt, saved):
    commit(store, {number: content(number) for number in range(20)})
    commit(store, {20: random.Random(20).randbytes(9000)}, packs=False)
    assert any(key[28:] == TAIL for key, _ in store.shard(INDEX).environment.scan(store.shard(INDEX).tables.bodies))
    if is_spoilt:
        spoil_dictionary(store)
    store.shard(INDEX).environment.copy_compacted((copy := (tmp_path / "copy.mdb").open("wb")).fileno())
    copy.close()
    shard = Shard(tmp_path / "repaired", writable=True)
    with closing(Salvage(tmp_path / "copy.mdb")) as salvage, closing(shard.environment):
        (frontier := FrontierRepair(salvage, shard, INDEX, lambda *_: True)).save_sites()
        PageRepair(salvage, shard, lambda *_: True, lambda _: False).run()
        frontier.save_queues(lambda _: False)
        ShardCheck(shard, INDEX, pytest.fail).run()
        assert shard.counters().pages == saved and len(dictionaries(shard)) == (not is_spoilt)
