"""One part of the page store: the pages, queues and states of the sites that hash to it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from storage import bodies
from storage.batch import Arrival, Batch
from storage.environment import Environment, Table, Transaction, load, under
from storage.errors import StorageError
from storage.keys import HASH_BYTES, hash_of, number
from storage.packing import pack, unpack
from storage.records import Body, Counters, Entry, Found, Memory, Page, RobotsFile, SiteState

_TABLES = ("pages", "bodies", "sharers", "queue", "seen", "states", "robots", "outbox", "meta")
_META = b"meta"
_GOOD, _OTHER = b"\0", b"\1"


@dataclass(frozen=True, slots=True)
class StoredPage:
    page: Page
    content: bytes
    duplicate_of: str | None


@dataclass(slots=True)
class _Meta:
    counters: Counters
    sequence: int = 0


class Shard:
    def __init__(self, path: Path, *, writable: bool, lock: bool = True) -> None:
        self.environment = Environment(path, _TABLES, writable=writable, lock=lock)
        tables = self.environment.tables
        self._pages = tables["pages"]  # site, URL: Page
        self._bodies = tables["bodies"]  # site, digest: Body
        self._sharers = tables["sharers"]  # site, digest, 2xx or not, sequence: URL. A body lives while it has one.
        self._queue = tables["queue"]  # site, lane, depth, position: Entry
        self._seen = tables["seen"]  # site, URL: nothing, a mark of doubt, or the visit that read a sitemap
        self._states = tables["states"]  # site: SiteState; site, "memory": Memory
        self._robots = tables["robots"]  # site, origin: RobotsFile
        self._outbox = tables["outbox"]  # sequence: Found
        self._meta = tables["meta"]

    def page(self, key: bytes) -> StoredPage | None:
        with self.environment.read() as transaction:
            page = load(transaction, self._pages, key, Page)
            if page is None:
                return None
            body_key = key[:HASH_BYTES] + page.digest
            body = transaction.get(body_key, db=self._bodies)
            first = next((url.decode() for _, url in under(transaction, self._sharers, body_key + _GOOD)), None)
        return StoredPage(page, self._inflate(page, body), first if page.is_good and first != page.url else None)

    def page_records(self, prefix: bytes = b"") -> Iterator[tuple[bytes, Page]]:
        return ((key, unpack(Page, value)) for key, value in self.environment.scan(self._pages, prefix))

    def state(self, site_key: bytes) -> SiteState | None:
        with self.environment.read() as transaction:
            return load(transaction, self._states, site_key, SiteState)

    def robots_file(self, key: bytes) -> RobotsFile | None:
        with self.environment.read() as transaction:
            return load(transaction, self._robots, key, RobotsFile)

    def memory(self, key: bytes) -> Memory | None:
        with self.environment.read() as transaction:
            return load(transaction, self._states, key, Memory)

    def seen(self, key: bytes) -> bytes | None:
        with self.environment.read() as transaction:
            return transaction.get(key, db=self._seen)

    def queued(self, prefix: bytes, after: bytes, limit: int) -> list[tuple[bytes, Entry]]:
        with self.environment.read() as transaction:
            rows = islice(under(transaction, self._queue, prefix, after + b"\0"), limit)
            return [(key, unpack(Entry, value)) for key, value in rows]

    def outbox(self, after: int, limit: int) -> list[tuple[int, Found]]:
        with self.environment.read() as transaction:
            rows = islice(under(transaction, self._outbox, b"", number(after + 1)), limit)
            return [(int.from_bytes(key), unpack(Found, value)) for key, value in rows]

    def counters(self) -> Counters:
        with self.environment.read() as transaction:
            return self._load_meta(transaction).counters

    def commit(self, batches: list[Batch], outbox_drained: int = 0) -> None:
        def apply(transaction: Transaction) -> list[SiteState]:
            meta = self._load_meta(transaction)
            states = [self._apply(transaction, batch, meta) for batch in batches]
            transaction.put(_META, pack(meta), db=self._meta)
            cursor = transaction.cursor(self._outbox)
            while cursor.first() and cursor.key() <= number(outbox_drained):
                cursor.delete()
            return states

        for batch, state in zip(batches, self.environment.write(apply), strict=True):
            batch.state.pages, batch.state.stored_bytes = state.pages, state.stored_bytes
            batch.clear()

    def put_off(self, site_key: bytes, until: float) -> None:
        def apply(transaction: Transaction) -> None:
            state = load(transaction, self._states, site_key, SiteState) or SiteState()
            state.next_request_at = max(state.next_request_at, until)
            transaction.put(site_key, pack(state), db=self._states)

        self.environment.write(apply)

    def _apply(self, transaction: Transaction, batch: Batch, meta: _Meta) -> SiteState:
        state = replace(batch.state)
        for arrival in batch.arrivals:
            self._store(transaction, batch.site_key, arrival, state, meta)
        _change(transaction, self._queue, batch.queue)
        _change(transaction, self._seen, batch.seen)
        _change(transaction, self._robots, batch.robots)
        _change(transaction, self._states, batch.memory)
        for found in batch.found:
            meta.sequence += 1
            transaction.put(number(meta.sequence), pack(found), db=self._outbox)
        transaction.put(batch.site_key, pack(state), db=self._states)
        meta.counters.add(batch.counters)
        meta.counters.pages += state.pages - batch.state.pages
        return state

    def _store(self, transaction: Transaction, site: bytes, arrival: Arrival, state: SiteState, meta: _Meta) -> None:
        page = replace(arrival.page)
        key = site + hash_of(page.url)
        old_value = transaction.get(key, db=self._pages) or b""
        old = unpack(Page, old_value) if old_value else None
        if old and old.is_good and arrival.spares_good_page and not (old.truncated and page.is_good):
            return
        meta.sequence += 1
        page.sequence = page.sharing_since = meta.sequence
        if old and (old.digest, old.is_good) == (page.digest, page.is_good):
            page.fetched_at, page.sharing_since = old.fetched_at, old.sharing_since
            if _meaning(old) == _meaning(page):
                page.sequence = old.sequence
        else:
            state.stored_bytes += self._share(transaction, site, page, arrival.body)
            if old:
                state.stored_bytes -= self._unshare(transaction, site, old)
        value = pack(page)
        transaction.put(key, value, db=self._pages)
        state.stored_bytes += len(value) - len(old_value)
        state.pages += page.is_good - bool(old and old.is_good)

    def _share(self, transaction: Transaction, site: bytes, page: Page, body: Body) -> int:
        """Returns the bytes that it added."""
        transaction.put(_sharer_key(site, page), page.url.encode(), db=self._sharers)
        value = pack(body)
        return len(value) if transaction.put(site + page.digest, value, db=self._bodies, overwrite=False) else 0

    def _unshare(self, transaction: Transaction, site: bytes, page: Page) -> int:
        """Returns the bytes that it freed."""
        transaction.delete(_sharer_key(site, page), db=self._sharers)
        if any(under(transaction, self._sharers, site + page.digest)):
            return 0
        return len(transaction.pop(site + page.digest, db=self._bodies) or b"")

    def _load_meta(self, transaction: Transaction) -> _Meta:
        return load(transaction, self._meta, _META, _Meta) or _Meta(Counters())

    def _inflate(self, page: Page, value: bytes | None) -> bytes:
        try:
            body = unpack(Body, value or b"")
            content, _ = bodies.inflate(body.codec, body.data, body.size)
        except (ValueError, TypeError, KeyError):
            content = None
        if content is None or bodies.digest_of(content) != page.digest:
            raise StorageError(
                f"The stored body of {page.url} is damaged; restore {self.environment.path} from a copy."
            )
        return content


def _change(transaction: Transaction, table: Table, changes: Mapping[bytes, object]) -> None:
    for key, value in changes.items():
        if value is None:
            transaction.delete(key, db=table)
        else:
            transaction.put(key, value if isinstance(value, bytes) else pack(value), db=table)


def _sharer_key(site: bytes, page: Page) -> bytes:
    return site + page.digest + (_GOOD if page.is_good else _OTHER) + number(page.sharing_since)


def _meaning(page: Page) -> tuple[object, ...]:
    return page.status, page.content_type, page.redirect_to, page.truncated, page.directives
