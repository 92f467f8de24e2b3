"""One part of the page store: the pages, queues and states of the sites that hash to it."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from storage.counters import Counters
from storage.db.encoding import Record, pack, unpack
from storage.db.environment import Environment, Table, Transaction, load, under
from storage.db.keys import HASH_BYTES, hash_of, number
from storage.errors import DamagedBody
from storage.files import DATA_FILE
from storage.frontier.batch import Batch
from storage.frontier.profile import Profile
from storage.frontier.records import FoundLinks, QueueEntry
from storage.frontier.seen_journal import SeenChanges
from storage.frontier.site_state import RobotsFile, SiteState, VisitState
from storage.pages.records import Body, Page, StoredPage, Tombstone
from storage.shards.batch_writer import write_batch
from storage.shards.damage import Damage
from storage.shards.site_bodies import whole_body
from storage.shards.tables import (
    GOOD,
    META,
    TABLE_NAMES,
    Meta,
    ShardTables,
    first_user,
    load_meta,
    next_duplicate,
    seen_journal_of,
)
from storage.shards.tombstones import trim_tombstones

_UNREAD = Body("zstd", b"", 0), b""


class Shard:
    def __init__(self, path: Path, *, writable: bool, lock: bool = True) -> None:
        self.environment = Environment(path, TABLE_NAMES, writable=writable, lock=lock)
        self.tables = ShardTables(*self.environment.tables.values())

    def page(self, key: bytes, with_body: bool = True) -> StoredPage | None:
        """Raises DamagedBody. Without `with_body` the body is not read, and an empty one stands for it."""
        with self.environment.read() as transaction:
            if (page := load(transaction, self.tables.pages, key, Page)) is None:
                return None
            body_key = key[:HASH_BYTES] + page.digest
            value = transaction.get(body_key, db=self.tables.bodies) if with_body else None
            whole = whole_body(transaction, self.tables, body_key, value or b"") if with_body else _UNREAD
            first_key = first_user(transaction, self.tables, body_key + GOOD) if page.is_good else None
            first = load(transaction, self.tables.pages, first_key, Page) if first_key and first_key != key else None
        if not whole:
            raise DamagedBody(
                file := self.environment.path / DATA_FILE,
                f"The body of {page.url} in {file} is damaged; fetch it again with `sitewalk crawl --recrawl`.",
            )
        return StoredPage(page, *whole, first.url if first else None)

    def scan(
        self,
        site: str | None,
        wanted: Callable[[Page], bool],
        damage: Damage,
        unique: bool = False,
        passed_over: Callable[[Page], None] = lambda _: None,
        with_body: bool = True,
    ) -> Iterator[StoredPage]:
        """With `unique`, the first wanted page of each body."""
        for key, value in damage.scan(self.environment, "pages", hash_of(site) if site else b""):
            stored = None
            with damage:
                if not wanted(page := self.environment.decoded(unpack, Page, value)):
                    passed_over(page)
                # Looking back only as far as the nearest wanted duplicate keeps a body with many pages linear.
                elif not (unique and any(map(wanted, self.duplicates(key[:HASH_BYTES], page, later=False)))):
                    stored = self.page(key, with_body)
            # A running crawl may have changed it between the two reads.
            if stored and wanted(stored.page):
                yield stored

    def page_record(self, key: bytes) -> Page | None:
        return self._load(self.tables.pages, key, Page)

    def page_or_gone(self, key: bytes) -> Page | Tombstone | None:
        with self.environment.read() as transaction:
            page = load(transaction, self.tables.pages, key, Page)
            return page or load(transaction, self.tables.gone, key, Tombstone)

    def page_records(self, prefix: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, Page]]:
        rows = self.environment.scan(self.tables.pages, prefix, start)
        return ((key, self.environment.decoded(unpack, Page, value)) for key, value in rows)

    def duplicates(self, site_key: bytes, page: Page, *, later: bool) -> Iterator[Page]:
        """The other 2xx pages with the body of a 2xx page, that took it later or earlier; the nearest first."""
        while page.is_good:
            with self.environment.read() as transaction:
                duplicate = next_duplicate(transaction, self.tables, site_key, page, later=later)
            if duplicate is None or duplicate.body_since == page.body_since:  # a damaged one may lead to itself
                return
            yield (page := duplicate)

    def state(self, site_key: bytes) -> SiteState | None:
        return self._load(self.tables.states, site_key, SiteState)

    def states(self) -> Iterator[SiteState]:
        rows = self.environment.scan(self.tables.states)
        return (self.environment.decoded(unpack, SiteState, value) for key, value in rows if len(key) == HASH_BYTES)

    def robots_file(self, key: bytes) -> RobotsFile | None:
        return self._load(self.tables.robots, key, RobotsFile)

    def visit_state(self, key: bytes) -> VisitState | None:
        return self._load(self.tables.states, key, VisitState)

    def profile(self, key: bytes) -> Profile | None:
        return self._load(self.tables.states, key, Profile)

    def seen(self, key: bytes) -> bytes | None:
        return self.environment.get(self.tables.seen, key)

    def seen_among(self, keys: list[bytes]) -> dict[bytes, bytes]:
        with self.environment.read() as transaction:
            return {key: mark for key in keys if (mark := transaction.get(key, db=self.tables.seen)) is not None}

    def seen_journal(self, site_key: bytes) -> SeenChanges:
        """It overrules `seen`."""
        with self.environment.read() as transaction:
            return seen_journal_of(transaction, self.tables, site_key)

    def entry(self, key: bytes) -> QueueEntry | None:
        return self._load(self.tables.queue, key, QueueEntry)

    def queued(self, prefix: bytes, after: bytes, limit: int) -> list[tuple[bytes, QueueEntry]]:
        with self.environment.read() as transaction:
            rows = islice(under(transaction, self.tables.queue, prefix, after + b"\0"), limit)
            return [(key, unpack(QueueEntry, value)) for key, value in rows]

    def outbox(self, after: int, limit: int) -> list[tuple[int, FoundLinks]]:
        with self.environment.read() as transaction:
            rows = islice(under(transaction, self.tables.outbox, b"", number(after + 1)), limit)
            return [(int.from_bytes(key), unpack(FoundLinks, value)) for key, value in rows]

    def counters(self) -> Counters:
        return self._meta().counters

    def sequence(self) -> int:
        """The last that a change or a found site has taken."""
        return self._meta().sequence

    def last_dropped(self) -> int:
        """A reader of changes that stands before this sequence would miss a deletion."""
        return self._meta().last_dropped

    def commit(self, batches: list[Batch], outbox_drained: int = 0, *, packs: bool = False) -> None:
        """Unless it `packs`, bodies are kept as they came."""

        def apply(transaction: Transaction) -> list[SiteState]:
            meta = load_meta(transaction, self.tables)
            states = [write_batch(transaction, self.tables, meta, batch, packs=packs) for batch in batches]
            trim_tombstones(transaction, self.tables, meta, time.time())
            transaction.put(META, pack(meta), db=self.tables.meta)
            cursor = transaction.cursor(self.tables.outbox)
            while cursor.first() and cursor.key() <= number(outbox_drained):
                cursor.delete()
            return states

        for batch, state in zip(batches, self.environment.write(apply), strict=True):
            batch.committed(state)

    def change_state(self, site_key: bytes, change: Callable[[SiteState], None]) -> None:
        def apply(transaction: Transaction) -> None:
            change(state := load(transaction, self.tables.states, site_key, SiteState) or SiteState())
            transaction.put(site_key, pack(state), db=self.tables.states)

        self.environment.write(apply)

    def _load(self, table: Table, key: bytes, kind: type[Record]) -> Record | None:
        data = self.environment.get(table, key)
        return None if data is None else self.environment.decoded(unpack, kind, data)

    def _meta(self) -> Meta:
        with self.environment.read() as transaction:
            return load_meta(transaction, self.tables)
