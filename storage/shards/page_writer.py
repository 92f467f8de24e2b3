"""Changes one site's pages within a transaction, and keeps their bodies, counts and list of changes true."""

from msgspec.structs import replace

from storage.db.encoding import pack_compressed, unpack
from storage.db.environment import Transaction, load, under
from storage.db.keys import hash_of, number
from storage.frontier.site_state import SiteState
from storage.pages import bodies, dictionaries
from storage.pages.records import MAX_MARKS, Body, Mark, NewSignals, Page, PutPage, Removal, Revision, Tombstone
from storage.shards.site_bodies import SiteBodies
from storage.shards.tables import Meta, ShardTables, body_ref, body_ref_key, next_duplicate


class PageWriter:
    def __init__(
        self,
        transaction: Transaction,
        tables: ShardTables,
        meta: Meta,
        site: bytes,
        state: SiteState,
        packs: bool = False,
    ) -> None:
        """Unless it `packs`, bodies are kept as they came."""
        self.transaction, self.tables, self.meta, self.site, self.state = transaction, tables, meta, site, state
        self._bodies, self._packs = SiteBodies(transaction, tables, site, state), packs

    def apply(self, revision: Revision) -> None:
        key = self.site + hash_of(revision.url)
        old_value = self.transaction.get(key, db=self.tables.pages) or b""
        old = unpack(Page, old_value) if old_value else None
        match revision:
            case PutPage(page) if not (old and _keeps_old(old, revision)):
                self._store(key, old, replace(page), revision)
            case NewSignals(_, signals) if old:
                self._save(key, old, replace(old, signals=signals))
            case Removal(_, reason) if old:
                self._remove(key, old, reason)
            case _:
                return
        self.state.stored_bytes -= len(old_value)
        self.state.pages -= bool(old and old.is_good)

    def _store(self, key: bytes, old: Page | None, page: Page, put_page: PutPage) -> None:
        if put_page.repairs_body:
            self._bodies.drop(page.digest)
        if old and (old.digest, old.is_good) == (page.digest, page.is_good):
            page.fetched_at, page.body_since, page.relisted = old.fetched_at, old.body_since, old.relisted
            if put_page.repairs_body:
                self._add_body_ref(page, put_page.body)
        else:
            page.body_since, page.relisted = self.meta.next_sequence(), 0
            self._add_body_ref(page, put_page.body)
            if old:
                self._remove_body_ref(old)
        self._save(key, old, page)

    def _save(self, key: bytes, old: Page | None, page: Page) -> None:
        if old and (old.body_since, old.standing) != (page.body_since, page.standing):
            self._relist_next_duplicate(old)
        past = old or load(self.transaction, self.tables.gone, key, Tombstone)
        if past and not old:
            self.transaction.delete(key, db=self.tables.gone)
        if old and _meaning(old) == _meaning(page):
            page.sequence, page.marks = old.sequence, old.marks
        else:
            page.sequence, page.marks = self.meta.next_sequence(), past.marks if past else []
            if not old or old.standing != page.standing:
                mark = Mark(page.sequence, page.status, page.all_directives, soft_404=page.soft_404)
                page.marks = [*page.marks[1 - MAX_MARKS :], mark]
            self._list_changes(key, past, page)
        value = pack_compressed(page)
        self.transaction.put(key, value, db=self.tables.pages)
        self.state.stored_bytes += len(value)
        self.state.pages += page.is_good

    def _remove(self, key: bytes, old: Page, reason: str) -> None:
        gone = Tombstone(old.url, [*old.marks[1 - MAX_MARKS :], Mark(self.meta.next_sequence(), 0, [], reason)])
        self._relist_next_duplicate(old)
        self._remove_body_ref(old)
        self.transaction.delete(key, db=self.tables.pages)
        self.transaction.put(key, pack_compressed(gone), db=self.tables.gone)
        self._list_changes(key, old, gone)

    def _relist_next_duplicate(self, page: Page) -> None:
        """Another page may now stand for this body in an export without duplicates; `changes.py` looks from there."""
        if page.is_good and (duplicate := next_duplicate(self.transaction, self.tables, self.site, page, later=True)):
            key, relisted = self.site + hash_of(duplicate.url), replace(duplicate, relisted=self.meta.next_sequence())
            value = pack_compressed(relisted)
            self.state.stored_bytes += len(value) - len(self.transaction.replace(key, value, self.tables.pages) or b"")
            self._list_changes(key, duplicate, relisted)

    def _list_changes(self, key: bytes, past: Page | Tombstone | None, present: Page | Tombstone) -> None:
        before, after = past.sequences if past else set(), present.sequences
        for sequence in before - after:
            self.transaction.delete(number(sequence), db=self.tables.changes)
        for sequence in after - before:
            self.transaction.put(number(sequence), key, db=self.tables.changes)

    def _add_body_ref(self, page: Page, body: Body) -> None:
        self.transaction.put(body_ref_key(self.site, page), body_ref(page), db=self.tables.body_refs)
        if self._bodies.has(page.digest):
            return
        if self._packs and dictionaries.is_packable(body) and (content := bodies.verified(body, page.digest)):
            self._bodies.put_packed(hash_of(page.url), page.digest, body, content)
        else:
            self._bodies.put(page.digest, body)

    def _remove_body_ref(self, page: Page) -> None:
        self.transaction.delete(body_ref_key(self.site, page), db=self.tables.body_refs)
        if not any(under(self.transaction, self.tables.body_refs, self.site + page.digest)):
            self._bodies.drop(page.digest)


def _keeps_old(old: Page, put_page: PutPage) -> bool:
    is_better = (old.truncated and put_page.page.is_good) or (old.soft_404 and put_page.page.status == 200)
    return old.is_good and put_page.keeps_good_page and not is_better


def _meaning(page: Page) -> tuple[object, ...]:
    return page.digest, page.content_type, page.redirect_to, page.truncated, page.standing
