"""Writes one site's batch within a transaction."""

from msgspec.structs import replace

from storage.db.encoding import pack, pack_compressed
from storage.db.environment import Transaction, load, put_all, under
from storage.db.keys import number
from storage.frontier import seen_journal
from storage.frontier.batch import Batch
from storage.frontier.keys import SEEN_JOURNAL
from storage.frontier.site_state import SiteState
from storage.shards.page_writer import PageWriter
from storage.shards.tables import Meta, ShardTables


def write_batch(transaction: Transaction, tables: ShardTables, meta: Meta, batch: Batch, *, packs: bool) -> SiteState:
    """Returns the site's state as it is stored now. The batch stays as it is."""
    site = batch.site_key
    stored = load(transaction, tables.states, site, SiteState) or SiteState()
    state = replace(batch.state, pages=stored.pages, stored_bytes=stored.stored_bytes)  # a purge may lower them
    if batch.revisions:
        writer = PageWriter(transaction, tables, meta, site, state, packs)
        for revision in batch.revisions:
            writer.apply(revision)
    counted = _queue_bytes(transaction, tables, site) if stored.queue_bytes is None else stored.queue_bytes
    state.queue_bytes = counted + _write_queue(transaction, tables, batch)
    _write_seen(transaction, tables, meta, batch)
    state.journal_entries = state.journal_entries + len(batch.seen) if batch.goes_to_journal else 0
    put_all(transaction, tables.robots, batch.robots)
    put_all(transaction, tables.states, batch.states)
    for found in batch.found:
        transaction.put(number(meta.next_sequence()), pack_compressed(found), db=tables.outbox)
    transaction.put(site, pack(state), db=tables.states)
    meta.counters.add(batch.counters)
    meta.counters.pages += state.pages - stored.pages
    return state


def _queue_bytes(transaction: Transaction, tables: ShardTables, site: bytes) -> int:
    return sum(len(value) for _, value in under(transaction, tables.queue, site))


def _write_queue(transaction: Transaction, tables: ShardTables, batch: Batch) -> int:
    """Returns by how many bytes it has grown."""
    cursor, growth = transaction.cursor(tables.queue), 0
    for key, entry in sorted(batch.queue.items()):  # in order, the cursor mostly stays on its disk page
        if entry:
            growth += len(value := pack_compressed(entry)) - len(cursor.replace(key, value) or b"")
        else:
            growth -= len(cursor.pop(key) or b"")
    return growth


def _write_seen(transaction: Transaction, tables: ShardTables, meta: Meta, batch: Batch) -> None:
    prefix = batch.site_key + SEEN_JOURNAL
    if batch.goes_to_journal:
        if batch.seen:
            transaction.put(prefix + number(meta.next_sequence()), seen_journal.record_of(batch.seen), db=tables.states)
        return
    changes = batch.seen_journal | batch.seen
    transaction.cursor(tables.seen).putmulti(
        sorted((key, value) for key, value in changes.items() if value is not None)
    )
    for key in [key for key, value in changes.items() if value is None]:
        transaction.delete(key, db=tables.seen)
    for key, _ in list(under(transaction, tables.states, prefix)) if batch.seen_journal else ():
        transaction.delete(key, db=tables.states)
