"""The feed of changes, against a model of the indexer."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.report.feed import Selection
from storage import bodies, environment
from storage.audit import ShardAudit
from storage.batch import Arrival, NewSignals, Removal
from storage.changes import Deletion, changes
from storage.keys import hash_of, shard_of
from storage.ledger import Ledger
from storage.records import Page

_site_numbers = itertools.count()
URLS = st.sampled_from(["http://a/1", "http://a/2", "http://a/3"])


def arrival(url, content, status, directives):
    page = Page(url, status, "text/html", "", [], 1, 1, bodies.digest_of(content), directives=directives)
    return Arrival(page, bodies.compress(content))


REVISIONS = (
    st.builds(
        arrival,
        URLS,
        st.sampled_from([b"x", b"y"]),
        st.sampled_from([200, 200, 404]),
        st.sampled_from([[], [], ["noindex"]]),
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
        ledger = Ledger(self.shard, self.site, 1)
        for revision in revisions:
            ledger.revise(revision)
        self.shard.commit([ledger.batch])

    def read(self, meanwhile=(), is_killed=False):
        until, told, meanwhile = self.shard.sequence(), [], iter(meanwhile)
        for change in changes(self.shard, hash_of(self.site), self.cursor, until, self.selection.objection):
            if isinstance(change, Deletion):
                self.index.pop(change.url, None)
                told.append((change.url, "deleted", change.reason))
            else:
                self.index[change.stored.page.url] = change.stored.content, change.stored.page.wishes
                told.append((change.stored.page.url, change.change))
            self.revise(itertools.islice(meanwhile, 1))
        self.cursor = self.cursor if is_killed else until
        return told


@settings(max_examples=150)
@given(ROUNDS, st.sampled_from([Selection(), Selection(all=True), Selection(purpose="ai")]))
def test_replaying_the_changes_gives_the_export(store, monkeypatch, rounds, selection):
    monkeypatch.setattr(environment, "SCAN_BATCH", 1)
    indexer = Indexer(store, selection)
    for before, meanwhile, is_killed in rounds:
        indexer.revise(before)
        indexer.read(meanwhile, is_killed)
    indexer.read()
    export = store.scan(indexer.site, lambda page: not selection.objection(page.status, page.wishes))
    assert indexer.index == {stored.page.url: (stored.content, stored.page.wishes) for stored in export}
    assert indexer.read() == []


def test_each_change_has_its_name_and_reason(store):
    indexer, url = Indexer(store, Selection(purpose="ai")), "http://a/1"
    for revision, *told in [
        (arrival(url, b"missing", 404, []),),
        (arrival(url, b"x", 200, []), "new"),
        (arrival(url, b"x", 200, []),),
        (arrival(url, b"y", 200, []), "changed"),
        (NewSignals(url, ["ai-train=no"]), "deleted", "ai-train=no"),
        (arrival(url, b"y", 200, []), "new"),
        (Removal(url, "robots.txt"), "deleted", "robots.txt"),
        (arrival(url, b"y", 200, ["noindex"]),),
        (arrival(url, b"y", 200, []), "new"),
        (arrival(url, b"", 410, []), "deleted", "http 410"),
    ]:
        indexer.revise([revision])
        assert indexer.read() == ([(url, *told)] if told else [])
    faults = []
    ShardAudit(indexer.shard, shard_of(indexer.site), faults.append).run()
    assert faults == []


def test_a_page_that_changes_during_an_export_is_still_new_once(store, monkeypatch):
    monkeypatch.setattr(environment, "SCAN_BATCH", 1)
    indexer = Indexer(store, Selection())
    indexer.revise([arrival(url, b"x", 200, []) for url in "ab"])
    assert indexer.read([arrival(url, b"y", 200, []) for url in "ba"]) == [("a", "new"), ("b", "new")]
    assert indexer.read() == [("b", "changed"), ("a", "changed")]
