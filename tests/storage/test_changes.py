"""The feed of changes, against a model of the indexer."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.export.selection import Selection
from storage.check.shard import ShardCheck
from storage.db import environment
from storage.db.encoding import pack, unpack
from storage.db.keys import hash_of, shard_of
from storage.frontier.session import SiteSession
from storage.pages import bodies
from storage.pages.records import Mark, NewSignals, Page, PutPage, Removal
from storage.shards.changes import Deletion, Span
from storage.shards.damage import Damage

_site_numbers = itertools.count()
URLS = st.sampled_from(["http://a/1", "http://a/2", "http://a/3"])


def put_page(url, content, status, directives, soft_404=False):
    page = Page(url, status, "text/html", "", [], 1, 1, bodies.digest_of(content), directives=directives)
    page.soft_404 = soft_404
    return PutPage(page, bodies.compress(content))


REVISIONS = (
    st.builds(
        put_page,
        URLS,
        st.sampled_from([b"x", b"y"]),
        st.sampled_from([200, 200, 404]),
        st.sampled_from([[], [], ["noindex"]]),
        st.sampled_from([False, False, True]),
    )
    | st.builds(Removal, URLS, st.just("robots.txt"))
    | st.builds(NewSignals, URLS, st.sampled_from([[], ["ai-train=no"]]))
)
# The revisions before an export, those between its records, and whether it is killed before it saves its cursor
ROUNDS = st.lists(
    st.tuples(st.lists(REVISIONS, max_size=20), st.lists(REVISIONS, max_size=3), st.booleans()), max_size=5
)


class Indexer:
    def __init__(self, store, selection):
        self.site = f"s{next(_site_numbers)}"
        self.store, self.shard, self.selection = store, store.shard(shard_of(self.site)), selection
        self.index, self.cursor = {}, self.shard.sequence()

    def revise(self, revisions):
        session = SiteSession(self.shard, self.site, 1)
        for revision in revisions:
            session.revise(revision)
        self.shard.commit([session.batch])

    def read(self, meanwhile=(), is_killed=False):
        until, told, meanwhile = self.shard.sequence(), [], iter(meanwhile)
        span, damage = Span(self.shard, self.cursor, until, self.selection.exclusion, self.selection.unique), Damage()
        for change in span.changes([hash_of(self.site)], damage):
            if isinstance(change, Deletion):
                self.index.pop(change.url, None)
                told.append((change.url, "deleted", change.reason))
            else:
                self.index[change.stored.page.url] = change.stored.content, change.stored.page.directives
                told.append((change.stored.page.url, change.change))
            self.revise(itertools.islice(meanwhile, 1))
        damage.report()
        self.cursor = self.cursor if is_killed else until
        return told

    def export(self, unique):
        pages = self.store.scan(self.site, self.selection.admits, unique=unique)
        return {stored.page.url: (stored.content, stored.page.directives) for stored in pages}

    def faults(self):
        ShardCheck(self.shard, shard_of(self.site), (faults := []).append).run()
        return faults


@settings(max_examples=150)
@given(ROUNDS, st.sampled_from([Selection(), Selection(all=True), Selection(purpose="ai")]))
def test_replaying_the_changes_gives_the_export(store, monkeypatch, rounds, selection):
    monkeypatch.setattr(environment, "SCAN_BATCH", 1)
    indexer = Indexer(store, selection)
    for before, meanwhile, is_killed in rounds:
        indexer.revise(before)
        indexer.read(meanwhile, is_killed)
    indexer.read()
    assert indexer.index == indexer.export(unique=False)
    assert indexer.read() == []


DUPLICATES = st.sampled_from("abcde")
DUPLICATE_REVISIONS = st.one_of(
    st.builds(put_page, DUPLICATES, st.just(b"x"), st.just(200), st.sampled_from([[], ["noindex"]])),
    st.builds(put_page, DUPLICATES, st.just(b"x"), st.just(200), st.just([]), st.booleans()),
    st.builds(put_page, DUPLICATES, st.sampled_from([b"x", b"y"]), st.sampled_from([200, 200, 404]), st.just([])),
    st.builds(NewSignals, DUPLICATES, st.sampled_from([[], ["ai-train=no"]])),
    st.builds(Removal, DUPLICATES, st.just("blocked")),
)
DUPLICATE_ROUNDS = st.lists(
    st.tuples(st.lists(DUPLICATE_REVISIONS, max_size=6), st.lists(DUPLICATE_REVISIONS, max_size=2), st.booleans()),
    max_size=8,
)


@settings(max_examples=200)
@given(st.lists(st.booleans(), min_size=4, max_size=4), DUPLICATE_ROUNDS, st.booleans(), st.sampled_from([None, "ai"]))
def test_replaying_the_changes_gives_the_export_without_duplicates(store, monkeypatch, hidden, rounds, all, purpose):
    monkeypatch.setattr(environment, "SCAN_BATCH", 1)
    indexer = Indexer(store, Selection(all=all, purpose=purpose, unique=True))
    indexer.revise([put_page(url, b"x", 200, ["noindex"] * it) for url, it in zip("abcd", hidden, strict=True)])
    for before, meanwhile, is_killed in [*rounds, ([], [], False)]:
        indexer.revise(before)
        urls = [url for url, *_ in indexer.read(meanwhile, is_killed)]
        if not meanwhile:
            assert indexer.index == indexer.export(unique=True) and len(set(urls)) == len(urls)
    assert indexer.read() == []

    admitted = sorted(
        (it.page for it in store.scan(indexer.site, indexer.selection.admits)), key=lambda it: -it.body_since
    )
    firsts = {page.digest if page.is_good else page.url: page.url for page in admitted}
    assert set(indexer.index) == set(firsts.values())


def test_a_duplicate_takes_the_place_of_the_first_page_and_gives_it_back(store):
    indexer = Indexer(store, Selection(unique=True))
    for revision, *told in [
        (put_page("a", b"x", 200, []), ("a", "new")),
        (put_page("b", b"x", 200, ["noindex"]),),
        (put_page("c", b"x", 200, []),),
        (put_page("d", b"x", 200, []),),
        (put_page("a", b"y", 200, []), ("c", "new"), ("a", "changed")),
        (put_page("b", b"x", 200, []), ("c", "deleted", "duplicate"), ("b", "new")),
        (Removal("b", "blocked"), ("b", "deleted", "blocked"), ("c", "new")),
        (put_page("a", b"x", 200, []), ("a", "deleted", "duplicate")),
    ]:
        indexer.revise([revision])
        assert indexer.read() == told
    assert indexer.faults() == []


def test_a_feed_with_duplicates_does_not_tell_of_a_duplicate_that_stays(store):
    indexer = Indexer(store, Selection())
    indexer.revise([put_page(url, b"x", 200, []) for url in "ab"])
    indexer.read()
    indexer.revise([Removal("a", "blocked")])
    assert indexer.read() == [("a", "deleted", "blocked")]


def test_each_change_has_its_name_and_reason(store):
    indexer, url = Indexer(store, Selection(purpose="ai")), "http://a/1"
    for revision, *told in [
        (put_page(url, b"missing", 404, []),),
        (put_page(url, b"x", 200, []), "new"),
        (put_page(url, b"x", 200, []),),
        (put_page(url, b"y", 200, []), "changed"),
        (NewSignals(url, ["ai-train=no"]), "deleted", "ai-train=no"),
        (put_page(url, b"y", 200, []), "new"),
        (Removal(url, "robots.txt"), "deleted", "robots.txt"),
        (put_page(url, b"y", 200, ["noindex"]),),
        (put_page(url, b"y", 200, []), "new"),
        (put_page(url, b"", 410, []), "deleted", "http 410"),
    ]:
        indexer.revise([revision])
        assert indexer.read() == ([(url, *told)] if told else [])
    assert indexer.faults() == []


def test_a_page_that_changes_during_an_export_is_still_new_once(store, monkeypatch):
    monkeypatch.setattr(environment, "SCAN_BATCH", 1)
    indexer = Indexer(store, Selection())
    indexer.revise([put_page(url, b"x", 200, []) for url in "ab"])
    assert indexer.read([put_page(url, b"y", 200, []) for url in "ba"]) == [("a", "new"), ("b", "new")]
    assert indexer.read() == [("b", "changed"), ("a", "changed")]


def test_a_soft_404_leaves_the_feed_and_comes_back(store):
    plain, everything = Indexer(store, Selection(unique=True)), Indexer(store, Selection(all=True))
    for revision, change, *told in [
        (put_page("a", b"x", 200, [], True), "new"),
        (put_page("a", b"y", 200, []), "changed", ("a", "new")),
        (put_page("b", b"y", 200, []), "new"),
        (put_page("a", b"y", 200, [], True), "changed", ("b", "new"), ("a", "deleted", "soft 404")),
        (put_page("b", b"x", 200, [], True), "changed", ("b", "deleted", "soft 404")),
        (put_page("b", b"z", 200, []), "changed", ("b", "new")),
    ]:
        plain.revise([revision])
        everything.revise([revision])
        assert (plain.read(), everything.read()) == (told, [(revision.url, change)])
    assert plain.faults() == []


def test_a_record_from_before_soft_404s_is_none():
    old = ["a", 200, None, "", [], 1.0, 1.0, b"", None, False, [], [], 1, 1, [[1, 200, [], ""]], 0, []]
    page = unpack(Page, pack(old))
    assert (page.soft_404, page.marks) == (False, [Mark(1, 200, [])])
