"""Saves a damaged shard's pages, and makes its list of changes and its counts anew."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from storage.db.encoding import pack, pack_compressed, unpack
from storage.db.environment import SCAN_BATCH, Table, Transaction, load
from storage.db.keys import HASH_BYTES, hash_of, number
from storage.frontier.site_state import SiteState
from storage.pages.records import Page, Tombstone
from storage.repair.bodies import BodyRepair
from storage.repair.salvage import Salvage, write_each
from storage.shards.purge import remove_pages
from storage.shards.shard import Shard
from storage.shards.store import UNKNOWN_POSITION
from storage.shards.tables import META, Meta, body_ref, body_ref_key

REASON = "damaged"  # for the list of changes
_PAGE_KEY_BYTES = 2 * HASH_BYTES

Keyed = tuple[bytes, Page | Tombstone]
IsOfSite = Callable[[str, bytes], bool]  # whether a URL belongs to the site with this hash


class PageRepair:
    """Records keep their sequence numbers, so a cursor goes on if none of them is lost."""

    def __init__(
        self, salvage: Salvage, shard: Shard, is_of_site: IsOfSite, is_blocked: Callable[[Page], object]
    ) -> None:
        self.pages_before: int | None = None  # if the shard's count can be read
        self._salvage, self._shard, self._tables = salvage, shard, shard.tables
        self._is_of_site, self._is_blocked = is_of_site, is_blocked
        self._write_each = partial(write_each, shard.environment)

    @property
    def keeps_changes(self) -> bool:
        return not self._salvage.incomplete & {"pages", "gone", "meta"}

    def run(self) -> None:
        """The sites' states are saved by then, with no pages counted."""
        self._save_records()
        self._write_each(self._records(self._tables.gone, Tombstone), self._list_changes)
        self._write_each(self._records(self._tables.pages, Page), self._count_page)
        (bodies := BodyRepair(self._salvage, self._shard)).run()
        self._save_meta()
        pages = self._shard.page_records()
        bodiless = ((key[:HASH_BYTES], it.url) for key, it in pages if bodies.is_lacking(key[:HASH_BYTES] + it.digest))
        while batch := list(islice(bodiless, SCAN_BATCH)):
            self._shard.environment.write(partial(remove_pages, self._shard, batch, REASON))

    def _save_records(self) -> None:
        salvage, page, tombstone = self._salvage, partial(self._parse, Page), partial(self._parse, Tombstone)
        self._write_each(salvage.current("pages", page), self._keep_latest)
        self._write_each(salvage.current("gone", tombstone), self._keep_latest)
        if salvage.incomplete & {"pages", "gone"}:
            self._write_each(salvage.anywhere(_is_page_key, tombstone), self._keep_latest)
        if "pages" in salvage.incomplete:
            # A purged page must not come back from a freed leaf, though its tombstone may be lost.
            found = salvage.anywhere(_is_page_key, page)
            allowed = ((key, it) for key, it in found if isinstance(it, Page) and not self._is_blocked(it))
            self._write_each(allowed, self._keep_latest)

    def _parse(self, kind: type[Page] | type[Tombstone], key: bytes, value: bytes) -> Keyed | None:
        record: Page | Tombstone = unpack(kind, value)
        is_at_its_key = key[HASH_BYTES:] == hash_of(record.url) and self._is_of_site(record.url, key[:HASH_BYTES])
        numbers = record.sequences | ({record.body_since} if isinstance(record, Page) else set())
        is_numbered = record.marks and all(0 < it < UNKNOWN_POSITION for it in numbers)
        return (key, record) if is_at_its_key and is_numbered else None

    def _keep_latest(self, transaction: Transaction, keyed: Keyed) -> None:
        (key, record), pages, gone = keyed, self._tables.pages, self._tables.gone
        kept = load(transaction, pages, key, Page) or load(transaction, gone, key, Tombstone)
        if not kept or _version(record) > _version(kept):
            table, other = (pages, gone) if isinstance(record, Page) else (gone, pages)
            transaction.put(key, pack_compressed(record), db=table)
            transaction.delete(key, db=other)

    def _records(self, table: Table, kind: type[Page] | type[Tombstone]) -> Iterator[Keyed]:
        return ((key, unpack(kind, value)) for key, value in self._shard.environment.scan(table))

    def _list_changes(self, transaction: Transaction, keyed: Keyed) -> bool:
        """False if the record is dropped, since another has its number. A commit that was undone may have left it."""
        key, record = keyed
        rows = list(map(number, record.sequences))
        if any(transaction.get(row, db=self._tables.changes) for row in rows):
            transaction.delete(key, db=self._tables.pages if isinstance(record, Page) else self._tables.gone)
            self._salvage.incomplete.add("pages")
            return False
        for row in rows:
            transaction.put(row, key, db=self._tables.changes)
        return True

    def _count_page(self, transaction: Transaction, keyed: Keyed) -> None:
        key, page = keyed
        assert isinstance(page, Page)
        if self._list_changes(transaction, keyed):
            transaction.put(body_ref_key(key[:HASH_BYTES], page), body_ref(page), db=self._tables.body_refs)
            state = load(transaction, self._tables.states, key[:HASH_BYTES], SiteState) or SiteState()
            state.pages += page.is_good
            state.stored_bytes += len(pack_compressed(page))
            transaction.put(key[:HASH_BYTES], pack(state), db=self._tables.states)

    def _save_meta(self) -> None:
        found = self._salvage.all("meta", META.__eq__, _meta)
        meta = max(found, key=lambda it: (it.sequence, it.counters.requests), default=Meta())
        self.pages_before = None if "meta" in self._salvage.incomplete else meta.counters.pages
        meta.counters.pages = sum(state.pages for state in self._shard.states())
        meta.trimmed_to = 0  # dropped tombstones may have come back from freed leaves

        def apply(transaction: Transaction) -> None:
            for cursor in map(transaction.cursor, (self._tables.changes, self._tables.outbox)):
                meta.sequence = max(meta.sequence, int.from_bytes(cursor.key()) if cursor.last() else 0)
            transaction.put(META, pack(meta), db=self._tables.meta)

        self._shard.environment.write(apply)


def _is_page_key(key: bytes) -> bool:
    return len(key) == _PAGE_KEY_BYTES


def _version(record: Page | Tombstone) -> tuple[int, float]:
    return max(record.sequences), record.checked_at if isinstance(record, Page) else 0


def _meta(key: bytes, value: bytes) -> Meta | None:
    meta = unpack(Meta, value)
    return meta if key == META and 0 <= meta.sequence < UNKNOWN_POSITION else None
