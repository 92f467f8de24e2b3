"""Changes one site's pages within a transaction, and keeps their bodies, counts and feed of changes true."""

from dataclasses import dataclass, replace

from storage.db.encoding import copy_of, pack, unpack
from storage.db.environment import Transaction, load, under
from storage.db.keys import hash_of, number
from storage.frontier.site_state import SiteState
from storage.pages.records import MAX_MARKS, Body, Gone, Mark, Page
from storage.pages.revisions import Arrival, NewSignals, Removal, Revision
from storage.shards.tables import Meta, ShardTables, next_twin, sharer_key


@dataclass(slots=True)
class Reviser:
    transaction: Transaction
    tables: ShardTables
    meta: Meta
    site: bytes
    state: SiteState

    def apply(self, revision: Revision) -> None:
        key = self.site + hash_of(revision.url)
        old_value = self.transaction.get(key, db=self.tables.pages) or b""
        old = unpack(Page, old_value) if old_value else None
        match revision:
            case Arrival(page) if not (old and _is_spared(old, revision)):
                self._store(key, old, copy_of(page), revision)
            case NewSignals(_, signals) if old:
                self._save(key, old, replace(old, signals=signals))
            case Removal(_, reason) if old:
                self._remove(key, old, reason)
            case _:
                return
        self.state.stored_bytes -= len(old_value)
        self.state.pages -= bool(old and old.is_good)

    def _store(self, key: bytes, old: Page | None, page: Page, arrival: Arrival) -> None:
        if arrival.mends_body:
            self._drop_body(page)
        if old and (old.digest, old.is_good) == (page.digest, page.is_good):
            page.fetched_at, page.sharing_since, page.nudged = old.fetched_at, old.sharing_since, old.nudged
            if arrival.mends_body:
                self._share(page, arrival.body)
        else:
            page.sharing_since, page.nudged = self.meta.next_sequence(), 0
            self._share(page, arrival.body)
            if old:
                self._unshare(old)
        self._save(key, old, page)

    def _save(self, key: bytes, old: Page | None, page: Page) -> None:
        if old and (old.sharing_since, old.wishes) != (page.sharing_since, page.wishes):
            self._nudge_next_twin(old)
        past = old or load(self.transaction, self.tables.gone, key, Gone)
        if past and not old:
            self.transaction.delete(key, db=self.tables.gone)
        if old and _meaning(old) == _meaning(page):
            page.sequence, page.marks = old.sequence, old.marks
        else:
            page.sequence, page.marks = self.meta.next_sequence(), past.marks if past else []
            if not old or (old.status, old.wishes) != (page.status, page.wishes):
                page.marks = [*page.marks[1 - MAX_MARKS :], Mark(page.sequence, page.status, page.wishes)]
            self._list_changes(key, past, page)
        value = pack(page)
        self.transaction.put(key, value, db=self.tables.pages)
        self.state.stored_bytes += len(value)
        self.state.pages += page.is_good

    def _remove(self, key: bytes, old: Page, reason: str) -> None:
        gone = Gone(old.url, [*old.marks[1 - MAX_MARKS :], Mark(self.meta.next_sequence(), 0, [], reason)])
        self._nudge_next_twin(old)
        self._unshare(old)
        self.transaction.delete(key, db=self.tables.pages)
        self.transaction.put(key, pack(gone), db=self.tables.gone)
        self._list_changes(key, old, gone)

    def _nudge_next_twin(self, page: Page) -> None:
        """Another page may now stand for this body in an export without duplicates; the feed looks from there."""
        if page.is_good and (twin := next_twin(self.transaction, self.tables, self.site, page, later=True)):
            key, nudged = self.site + hash_of(twin.url), replace(twin, nudged=self.meta.next_sequence())
            value = pack(nudged)
            self.state.stored_bytes += len(value) - len(self.transaction.replace(key, value, self.tables.pages) or b"")
            self._list_changes(key, twin, nudged)

    def _list_changes(self, key: bytes, past: Page | Gone | None, present: Page | Gone) -> None:
        before, after = past.sequences if past else set(), present.sequences
        for sequence in before - after:
            self.transaction.delete(number(sequence), db=self.tables.changes)
        for sequence in after - before:
            self.transaction.put(number(sequence), key, db=self.tables.changes)

    def _share(self, page: Page, body: Body) -> None:
        self.transaction.put(sharer_key(self.site, page), page.url.encode(), db=self.tables.sharers)
        value = pack(body)
        if self.transaction.put(self.site + page.digest, value, db=self.tables.bodies, overwrite=False):
            self.state.stored_bytes += len(value)

    def _unshare(self, page: Page) -> None:
        self.transaction.delete(sharer_key(self.site, page), db=self.tables.sharers)
        if not any(under(self.transaction, self.tables.sharers, self.site + page.digest)):
            self._drop_body(page)

    def _drop_body(self, page: Page) -> None:
        self.state.stored_bytes -= len(self.transaction.pop(self.site + page.digest, db=self.tables.bodies) or b"")


def _is_spared(old: Page, arrival: Arrival) -> bool:
    return old.is_good and arrival.spares_good_page and not (old.truncated and arrival.page.is_good)


def _meaning(page: Page) -> tuple[object, ...]:
    return page.digest, page.status, page.content_type, page.redirect_to, page.truncated, page.wishes
