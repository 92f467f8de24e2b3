"""The seen set is the same whether its changes wait in the journal or not, and the queue's bytes are counted."""

from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.check.shard import ShardCheck
from storage.db.encoding import UNREADABLE, pack, pack_compressed, unpack
from storage.db.keys import hash_of, shard_of
from storage.directory import CrawlDirectory
from storage.frontier.keys import SEEN_JOURNAL
from storage.frontier.records import QueueEntry
from storage.frontier.session import SiteSession
from storage.pages import bodies
from storage.pages.records import Page, PutPage
from storage.shards.store import PageStore
from storage.sites.records import SiteTotals

SITE = "a.example"
KEY, INDEX = hash_of(SITE), shard_of(SITE)


def url(number):
    return f"http://{SITE}/{number}"


def session_with(shard, count):
    session = SiteSession(shard, SITE, visit=1)
    for number in range(count):
        session.enqueue(QueueEntry(url(number)))
    shard.commit([session.batch])
    return session


def test_a_few_new_links_wait_in_the_journal_until_the_visit_ends(store):
    session = session_with(shard := store.shard(INDEX), 100)
    session.enqueue(QueueEntry(url("new")))
    shard.commit([session.batch])
    key = KEY + hash_of(url("new"))
    assert shard.seen(key) is None and list(shard.seen_journal(KEY)) == [key]

    after_kill = SiteSession(shard, SITE, visit=1)
    assert after_kill.is_waiting(url("new"))
    after_kill.end_turn(visit_goes_on=False)
    shard.commit([after_kill.batch])
    assert shard.seen(key) and not shard.seen_journal(KEY)


def test_the_journal_stays_a_small_share_of_the_set(store):
    session, sizes = session_with(shard := store.shard(INDEX), 100), []
    for number in range(100, 200):
        session.enqueue(QueueEntry(url(number)))
        if number % 10 == 0:
            shard.commit([session.batch])
            sizes.append(len(shard.seen_journal(KEY)))
    assert 20 < max(sizes) < 50 and 0 in sizes


def test_the_journal_is_bounded_when_one_url_keeps_changing(store):
    session_with(shard := store.shard(INDEX), 40)
    for _ in range(30):
        session = SiteSession(shard, SITE, visit=1)
        session.requeue(session.among_new(url(0)), 1)
        shard.commit([session.batch])
    assert len(list(shard.environment.scan(shard.tables.states, KEY + SEEN_JOURNAL))) < 10


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["add", "add again", "fetch", "forget", "commit", "commit", "kill"]), max_size=40))
def test_a_kill_leaves_what_was_committed(tmp_path_factory, steps):
    with closing(PageStore(CrawlDirectory(tmp_path_factory.mktemp("store")), writable=True)) as store:
        session = session_with(shard := store.shard(INDEX), 41)
        urls, seen = list(map(url, range(90))), set(map(url, range(41)))
        committed = set(seen)
        for step in steps:
            if step.startswith("add"):
                seen.add(new := next(it for it in (urls if step == "add again" else urls[::-1]) if it not in seen))
                session.enqueue(QueueEntry(new))
            elif step == "fetch":
                session.mark_fetched(session.new_urls.take(), 0)
            elif step == "forget":
                session.forget(queued := session.new_urls.take())
                seen.remove(queued.entry.url)
            elif step == "commit":
                shard.commit([session.batch])
                committed = set(seen)
            else:
                session, seen = SiteSession(shard, SITE, visit=1), set(committed)
            assert session.are_settled(urls) == list(map(session.has_seen, urls)) == [it in seen for it in urls]
        ShardCheck(shard, INDEX, pytest.fail).run()


def test_the_stored_bytes_of_a_site_count_its_queue(store):
    session = session_with(shard := store.shard(INDEX), 100)
    assert SiteTotals.in_state(store.state(SITE)).stored_bytes == sum(
        len(pack(QueueEntry(url(it)))) for it in range(100)
    )
    for queued in list(iter(session.new_urls.take, None)):
        session.forget(queued)
    shard.commit([session.batch])
    assert SiteTotals.in_state(store.state(SITE)).stored_bytes == 0


def test_a_long_url_is_stored_compressed(store):
    session, long_url = SiteSession(shard := store.shard(INDEX), SITE, visit=1), url("?filter=colour" * 550)
    session.enqueue(QueueEntry(long_url))
    session.mark_fetched(session.new_urls.take(), 0)
    page = Page(long_url, 200, "text/html", "192.0.2.1", [], 1, 1, bodies.digest_of(b"text"))
    session.revise(PutPage(page, bodies.compress(b"text")))
    shard.commit([session.batch])
    assert sum(len(value) for table in shard.tables for _, value in shard.environment.scan(table)) < 1000
    assert (
        store.get(SITE, long_url).page.url == SiteSession(shard, SITE, 2).among_fetched(long_url).entry.url == long_url
    )


@given(st.integers(4, 60), st.binary(min_size=1, max_size=4))
def test_a_damaged_compressed_record_raises_only_what_any_damaged_record_does(at, noise):
    data = pack_compressed(QueueEntry(url("ab" * 4000)))
    with suppress(*UNREADABLE):
        assert isinstance(unpack(QueueEntry, data[:at] + noise + data[at + len(noise) :]), QueueEntry)
