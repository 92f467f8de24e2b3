"""Verifies a shard: every record, digest and count. Safe beside a running crawl.

Each record is checked against those that it refers to within one short transaction. A sum takes many, so it is
compared only if nothing that it counts has been written meanwhile.
"""

from collections import Counter
from collections.abc import Callable, Iterator

from storage.check.table import Fault, TableCheck, require
from storage.db.encoding import unpack
from storage.db.environment import Transaction, load, under
from storage.db.keys import HASH_BYTES, SHARDS, hash_of, number
from storage.frontier.keys import (
    DICTIONARY,
    DICTIONARY_USE,
    FETCHED,
    NEW,
    PACKING,
    PROFILE,
    READ_IN,
    READING,
    SEEN_JOURNAL,
    SITEMAPS,
    TEXT,
    VISIT_STATE,
    WAITING_MARKS,
)
from storage.frontier.profile import Profile
from storage.frontier.records import FoundLinks, LastReading, QueueEntry, TextOwner
from storage.frontier.seen_journal import SeenChanges, changes_in
from storage.frontier.site_state import RobotsFile, SiteState, VisitState
from storage.pages.body_rows import TAIL
from storage.pages.dictionaries import ID_BYTES, DictionaryUse, Packing
from storage.pages.records import Body, Page, Tombstone
from storage.shards.shard import Shard
from storage.shards.site_bodies import dictionary_in, whole_body
from storage.shards.tables import BODY_KEY_BYTES, body_ref_key, first_user, load_meta, seen_journal_of, url_hash_in

_STATES: dict[bytes, type] = {b"": SiteState, VISIT_STATE: VisitState, PROFILE: Profile, PACKING: Packing}


class ShardCheck:
    def __init__(self, shard: Shard, index: int, report: Callable[[str], None]) -> None:
        self.table_check = TableCheck(shard.environment, report)
        self.pages = 0
        self._shard, self._index, self._tables = shard, index, shard.tables
        self._sums: Counter[str] = Counter()  # of the site at hand, named as in its state
        self._users: Counter[bytes] = Counter()  # of its dictionaries: those that it states, less those found
        self._journal: tuple[object, SeenChanges] = None, {}  # with the transaction and the site that it is of

    def run(self) -> None:
        table_check, version = self.table_check, self._shard.environment.version
        for site in self._sites():
            self._check_site(site)
        table_check.each("changes", self._change)
        table_check.each("outbox", self._found)
        table_check.each("meta", lambda transaction, *_: load_meta(transaction, self._tables))
        is_miscounted = not table_check.faults and self._shard.counters().pages != self.pages
        if is_miscounted and version == self._shard.environment.version:
            table_check.fault(f"its count of pages is not {self.pages}, the number that it holds")

    def _sites(self) -> Iterator[bytes]:
        """Each that has a record in any table."""
        tables, start = self._tables, b""
        by_site = tables.pages, tables.gone, tables.bodies, tables.body_refs, tables.queue, tables.robots, tables.states
        while True:
            with self._shard.environment.read() as transaction:
                firsts = [next(under(transaction, table, b"", start), None) for table in by_site]
            if not (site := min((row[0][:HASH_BYTES] for row in firsts if row), default=None)):
                return
            yield site
            start = site + b"\xff" * 64

    def _check_site(self, site: bytes) -> None:
        before, faults, self._sums = self._raw_state(site), self.table_check.faults, Counter()
        self._users.clear()
        for table, check in (
            ("states", self._state),
            ("pages", self._page),
            ("gone", self._gone),
            ("bodies", self._body),
            ("sharers", self._body_ref),
            ("queue", self._entry),
            ("seen", self._seen),
            ("robots", lambda _, __, value: unpack(RobotsFile, value)),
        ):
            self.table_check.each(table, check, site)
        self.pages += self._sums["pages"]
        if faults == self.table_check.faults and before == self._raw_state(site):
            state = unpack(SiteState, before) if before else SiteState()
            for name in "pages", "stored_bytes", "queue_bytes", "queued", "queued_sitemaps":
                if (stated := getattr(state, name)) not in (self._sums[name], None):
                    self.table_check.fault(f"site {site.hex()} states {name} as {stated}, and has {self._sums[name]}")
            for miscounted in (it for it, difference in self._users.items() if difference):
                self.table_check.fault(f"site {site.hex()} miscounts the bodies of dictionary {miscounted.hex()}")

    def _raw_state(self, site: bytes) -> bytes | None:
        with self._shard.environment.read() as transaction:
            return transaction.get(site, db=self._tables.states)

    def _state(self, transaction: Transaction, key: bytes, value: bytes) -> None:
        require(key[0] % SHARDS == self._index, "its site belongs to another shard")
        site, name, dictionary_id = key[:HASH_BYTES], key[HASH_BYTES:], key[-ID_BYTES:]
        states = transaction.cursor(self._tables.states)
        if name.startswith(DICTIONARY):
            self._sums["stored_bytes"] += len(value)
            require(dictionary_in(value, dictionary_id), "this dictionary does not match its digest")
            require(states.set_key(site + DICTIONARY_USE + dictionary_id), "no body uses this dictionary")
        elif name.startswith(DICTIONARY_USE):
            self._users[dictionary_id] += unpack(DictionaryUse, value).bodies
            require(states.set_key(site + DICTIONARY + dictionary_id), "its dictionary is missing")
        elif name.startswith(SEEN_JOURNAL):
            for seen_key in changes_in(site, [value]):
                self._seen(transaction, seen_key, b"")
        else:
            unpack(_STATES[name], value)

    def _page(self, transaction: Transaction, key: bytes, value: bytes) -> None:
        page, site = unpack(Page, value), key[:HASH_BYTES]
        self._sums.update(pages=page.is_good, stored_bytes=len(value))
        self._listed(transaction, key, page)
        require(transaction.get(site + page.digest, db=self._tables.bodies), f"{page.url} has no body")
        body_ref = transaction.get(body_ref_key(site, page), db=self._tables.body_refs)
        require(
            body_ref and url_hash_in(body_ref) == key[HASH_BYTES:],
            f"{page.url} is not counted among the users of its body",
        )

    def _gone(self, transaction: Transaction, key: bytes, value: bytes) -> None:
        self._listed(transaction, key, gone := unpack(Tombstone, value))
        require(not transaction.get(key, db=self._tables.pages), f"{gone.url} is both stored and removed")

    def _listed(self, transaction: Transaction, key: bytes, record: Page | Tombstone) -> None:
        require(key[HASH_BYTES:] == hash_of(record.url), f"{record.url} lies under the key of another URL")
        rows = {transaction.get(number(sequence), db=self._tables.changes) for sequence in record.sequences}
        require(record.marks and rows == {key}, f"{record.url} is missing from the list of changes")

    def _body(self, transaction: Transaction, key: bytes, value: bytes) -> None:
        self._sums["stored_bytes"] += len(value)
        if len(key) > BODY_KEY_BYTES:
            head = load(transaction, self._tables.bodies, key.removesuffix(TAIL), Body)
            require(key.endswith(TAIL) and head and head.has_tail, "it is the end of no body")
            return
        if not (user := first_user(transaction, self._tables, key)):
            raise Fault("no page uses this body")
        if not (whole := whole_body(transaction, self._tables, key, value)):
            page = load(transaction, self._tables.pages, user, Page)
            raise Fault(f"the body of {page.url if page else 'a lost page'} does not match its digest")
        if whole[0].dictionary:
            self._users[whole[0].dictionary] -= 1

    def _body_ref(self, transaction: Transaction, key: bytes, value: bytes) -> None:
        page = load(transaction, self._tables.pages, (site := key[:HASH_BYTES]) + url_hash_in(value), Page)
        user = page.url if page else "a lost page"
        require(page and body_ref_key(site, page) == key, f"{user} is counted as using a body that it does not have")

    def _entry(self, transaction: Transaction, key: bytes, value: bytes) -> None:
        entry, site = unpack(QueueEntry, value), key[:HASH_BYTES]
        queue, position = key[HASH_BYTES : HASH_BYTES + 1], key[HASH_BYTES + 1 :]
        self._sums.update(queued=queue == NEW, queued_sitemaps=queue == SITEMAPS, queue_bytes=len(value))
        seen = b"" if queue == SITEMAPS else self._mark(transaction, site + hash_of(entry.url))
        require(seen is not None, f"{entry.url} is queued but not marked as seen")
        is_here = seen == position if queue == FETCHED else (seen or b"")[1:] in (position, b"")
        require(is_here, f"{entry.url} is queued twice")

    def _mark(self, transaction: Transaction, key: bytes) -> bytes | None:
        """In the seen set, with its journal."""
        if self._journal[0] != (scope := (transaction.id(), key[:HASH_BYTES])):
            self._journal = scope, seen_journal_of(transaction, self._tables, key[:HASH_BYTES])
        journal = self._journal[1]
        return journal[key] if key in journal else transaction.get(key, db=self._tables.seen)

    def _seen(self, transaction: Transaction, key: bytes, _: bytes) -> None:
        value = self._mark(transaction, key) or b""
        if value.startswith(TEXT):
            unpack(TextOwner, value.removeprefix(TEXT))
        elif value.startswith(READING):
            unpack(LastReading, value.removeprefix(READING))
        elif value[:1] not in (*WAITING_MARKS, READ_IN):
            entry = load(transaction, self._tables.queue, key[:HASH_BYTES] + FETCHED + value, QueueEntry)
            require(entry and hash_of(entry.url) == key[HASH_BYTES:], "a fetched URL is not queued for its recheck")

    def _change(self, transaction: Transaction, key: bytes, value: bytes) -> None:
        tables, sequence = self._tables, int.from_bytes(key)
        record = load(transaction, tables.pages, value, Page) or load(transaction, tables.gone, value, Tombstone)
        require(record and sequence in record.sequences, "it lists a change that no page has had")

    def _found(self, _: Transaction, __: bytes, value: bytes) -> None:
        require(unpack(FoundLinks, value).urls, "it names no URL")
