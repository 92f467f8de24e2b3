"""Saves what a damaged shard knows of its sites, and makes their URL queues and seen sets anew.

Only a queued URL is marked as seen, and only one with a page or an error counts as fetched. So the next visit fetches a
lost page from the queue, or finds it again by a link. Sitemaps and feeds are forgotten, so that it reads them whole.
"""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from storage.db.encoding import pack, pack_compressed, unpack
from storage.db.environment import Table, Transaction, load
from storage.db.keys import HASH_BYTES, SHARDS, hash_of, number
from storage.frontier.keys import DEFERRED, DEFERRED_RANK, FETCHED, LEVELS, NEW, PROFILE, PROVISIONAL, TEXT, WAITING
from storage.frontier.profile import Profile
from storage.frontier.records import FoundLinks, QueueEntry, TextOwner, Urgency
from storage.frontier.site_state import RobotsFile, SiteState
from storage.pages.records import Page, Tombstone
from storage.repair.pages import REASON, IsOfSite
from storage.repair.salvage import Salvage, write_each
from storage.shards.shard import Shard
from storage.shards.store import UNKNOWN_POSITION

Row = tuple[bytes, bytes]
_ENTRY_KEY_BYTES = range(HASH_BYTES + 9, HASH_BYTES + 26)


class FrontierRepair:
    def __init__(self, salvage: Salvage, shard: Shard, index: int, is_of_site: IsOfSite) -> None:
        self._salvage, self._shard, self._tables = salvage, shard, shard.tables
        self._index, self._is_of_site = index, is_of_site
        self._write_each = partial(write_each, shard.environment)

    def save_sites(self) -> None:
        """Before the pages. A state holds the site's pace, so even an old one is better than none."""
        salvage, tables = self._salvage, self._tables
        states = salvage.all("states", lambda key: len(key) == HASH_BYTES, self._state)
        self._write_each(states, self._keep_latest_state)
        self._copy("states", tables.states, lambda key, value: key[HASH_BYTES:] == PROFILE and unpack(Profile, value))
        self._copy("robots", tables.robots, lambda _, value: unpack(RobotsFile, value))
        self._copy("seen", tables.seen, lambda _, value: value[:1] == TEXT and unpack(TextOwner, value[1:]))
        found = salvage.current("outbox", lambda key, value: (key, value) if _is_found_links(key, value) else None)
        self._write_each(found, lambda transaction, row: transaction.put(*row, db=tables.outbox))

    def save_queues(self, is_entry_url: Callable[[str], bool]) -> None:
        """After the pages. One whose entry is lost has lost its depth, and counts as linked from an entry URL."""
        environment, tables = self._shard.environment, self._tables
        self._write_each(self._salvage.all("queue", _is_entry_key, self._entry), self._enqueue)
        pages = ((key, unpack(Page, value)) for key, value in environment.scan(tables.pages))
        gone = ((key, unpack(Tombstone, value)) for key, value in environment.scan(tables.gone))
        lost = ((key, it) for key, it in gone if it.marks[-1].removed_for == REASON)
        for records in pages, lost:
            unseen = ((key[:HASH_BYTES], it.url) for key, it in records if self._shard.seen(key) is None)
            entries = ((site + FETCHED, QueueEntry(url, int(not is_entry_url(url)))) for site, url in unseen)
            self._write_each(entries, self._enqueue)

    def _state(self, key: bytes, value: bytes) -> tuple[bytes, SiteState | None] | None:
        """The table's other records count as read."""
        if key[0] % SHARDS != self._index:
            return None
        return key, unpack(SiteState, value) if len(key) == HASH_BYTES else None

    def _keep_latest_state(self, transaction: Transaction, keyed: tuple[bytes, SiteState | None]) -> None:
        key, state = keyed
        kept = load(transaction, self._tables.states, key, SiteState)
        if state and not (kept and (kept.visits, kept.requests) >= (state.visits, state.requests)):
            state = replace(state, pages=0, stored_bytes=0, queued=0, deferred=0, queued_sitemaps=0, streak=None)
            state.queue_bytes = state.journal_entries = 0
            transaction.put(key, pack(state), db=self._tables.states)

    def _copy(self, name: str, table: Table, verifies: Callable[[bytes, bytes], object]) -> None:
        def parse(key: bytes, value: bytes) -> Row | None:
            return (key, value) if key[0] % SHARDS == self._index and verifies(key, value) else None

        self._write_each(self._salvage.current(name, parse), lambda transaction, row: transaction.put(*row, db=table))

    def _entry(self, key: bytes, value: bytes) -> tuple[bytes, QueueEntry] | None:
        entry = unpack(QueueEntry, value)
        return (key, entry) if entry.is_sitemap or self._is_of_site(entry.url, key[:HASH_BYTES]) else None

    def _enqueue(self, transaction: Transaction, keyed: tuple[bytes, QueueEntry]) -> None:
        """Under a new position, with its rank or level."""
        (key, entry), tables = keyed, self._tables
        site, queue, place = key[:HASH_BYTES], key[HASH_BYTES : HASH_BYTES + 1], key[HASH_BYTES + 1 :]
        if entry.is_sitemap or transaction.get(url_key := site + hash_of(entry.url), db=tables.seen) is not None:
            return
        state = load(transaction, tables.states, site, SiteState) or SiteState()
        state.next_position, state.visits = state.next_position + 1, max(state.visits, entry.checked_in)
        if transaction.get(url_key, db=tables.pages) or (queue == FETCHED and entry.error):
            has_level = queue == FETCHED and place and (1 <= place[0] <= LEVELS or place[:1] == DEFERRED)
            queue, position = FETCHED, (place[:1] if has_level else b"") + number(state.next_position)
            mark = position
        else:
            rank = int.from_bytes(place[:2]) if queue == NEW else max(0, min(entry.depth, DEFERRED_RANK - 1))
            queue, position = NEW, rank.to_bytes(2) + number(state.next_position)
            mark = (PROVISIONAL if entry.source else WAITING) + position
            state.queued, state.deferred = state.queued + 1, state.deferred + (rank >= DEFERRED_RANK)
        transaction.put(
            site + queue + position, value := pack_compressed(replace(entry, urgency=Urgency.NONE)), db=tables.queue
        )
        state.queue_bytes = (state.queue_bytes or 0) + len(value)
        transaction.put(url_key, mark, db=tables.seen)
        transaction.put(site, pack(state), db=tables.states)


def _is_entry_key(key: bytes) -> bool:
    return len(key) in _ENTRY_KEY_BYTES and key[HASH_BYTES : HASH_BYTES + 1] in (NEW, FETCHED)


def _is_found_links(key: bytes, value: bytes) -> bool:
    return int.from_bytes(key) < UNKNOWN_POSITION and bool(unpack(FoundLinks, value).urls)
