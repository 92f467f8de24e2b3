"""The tables of one shard of the page store."""

from typing import NamedTuple

from msgspec import DecodeError, Struct, field

from storage.counters import Counters
from storage.db.encoding import unpack
from storage.db.environment import Table, Transaction, load, under
from storage.db.keys import HASH_BYTES, hash_of, number
from storage.frontier.keys import SEEN_JOURNAL
from storage.frontier.seen_journal import SeenChanges, changes_in
from storage.pages.records import Page

META = b"meta"
GOOD, OTHER = b"\0", b"\1"
BODY_KEY_BYTES = HASH_BYTES + 16
_BY_HASH = b"#"


class ShardTables(NamedTuple):
    pages: Table  # site, URL: Page
    gone: Table  # site, URL: Tombstone
    changes: Table  # sequence: the key of a Page or a Tombstone
    bodies: Table  # site, digest: Body, which may have a second row (see pages/body_rows.py)
    body_refs: Table  # site, digest, 2xx or not, sequence: see `body_ref`. A body lives while it has one.
    queue: Table  # site, which queue, position: QueueEntry
    seen: Table  # site, URL: its position among the fetched, or one of the values in frontier/keys.py
    states: Table  # site: SiteState. The site's other records have the keys in frontier/keys.py.
    robots: Table  # site, origin: RobotsFile
    outbox: Table  # sequence: FoundLinks
    meta: Table


TABLE_NAMES = tuple("sharers" if name == "body_refs" else name for name in ShardTables._fields)  # as format 2 has them


class Meta(Struct, array_like=True):
    counters: Counters = field(default_factory=Counters)
    sequence: int = 0
    checkpoint: int = 0  # a sequence up to which tombstones will be dropped
    checkpoint_at: float = 0
    trimmed_to: int = 0  # the list of changes has no tombstone's deletion up to here
    last_dropped: int = 0  # the latest deletion whose tombstone is dropped

    def next_sequence(self) -> int:
        self.sequence += 1
        return self.sequence


def load_meta(transaction: Transaction, tables: ShardTables) -> Meta:
    """It is the table's only record. A look-up would take one with a damaged key for that of an empty shard."""
    for key, value in under(transaction, tables.meta, b""):
        if key != META:
            raise DecodeError("not the key of a shard's counts")
        return unpack(Meta, value)
    return Meta()


def body_ref_key(site: bytes, page: Page) -> bytes:
    return site + page.digest + (GOOD if page.is_good else OTHER) + number(page.body_since)


def body_ref(page: Page) -> bytes:
    return _BY_HASH + hash_of(page.url)


def url_hash_in(ref: bytes) -> bytes:
    """Format 2 has the URL itself there."""
    return ref[1:] if ref.startswith(_BY_HASH) else hash_of(ref.decode())


def first_user(transaction: Transaction, tables: ShardTables, prefix: bytes) -> bytes | None:
    """The key of the first page among the body refs under the prefix."""
    return next((prefix[:HASH_BYTES] + url_hash_in(it) for _, it in under(transaction, tables.body_refs, prefix)), None)


def seen_journal_of(transaction: Transaction, tables: ShardTables, site: bytes) -> SeenChanges:
    return changes_in(site, (record for _, record in under(transaction, tables.states, site + SEEN_JOURNAL)))


def next_duplicate(
    transaction: Transaction, tables: ShardTables, site: bytes, page: Page, *, later: bool
) -> Page | None:
    """Of the 2xx pages with this page's body, the one that took it just after or just before."""
    cursor, own_key = transaction.cursor(tables.body_refs), body_ref_key(site, page)
    if later:
        cursor.set_range(own_key + b"\0")
    elif cursor.set_range(own_key):
        cursor.prev()
    else:
        cursor.last()
    if not cursor.key().startswith(site + page.digest + GOOD):
        return None
    return load(transaction, tables.pages, site + url_hash_in(cursor.value()), Page)
