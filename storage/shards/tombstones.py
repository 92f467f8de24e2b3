"""Bounds a shard's tombstones, by dropping the oldest. A cursor from before a dropped one is refused.

Tombstones carry no time. So a shard that has too many notes its sequence number, and once that checkpoint is old
enough, walks its list of changes up to there. The walk never goes back, and each commit takes it a little further.
"""

from itertools import islice

from storage.db.environment import Transaction, load, under
from storage.db.keys import number
from storage.pages.records import Tombstone
from storage.shards.tables import Meta, ShardTables

MAX_TOMBSTONES = 100_000
MIN_DAYS = 90  # for which each is kept, however many there are
ROWS_PER_COMMIT = 512


def trim_tombstones(transaction: Transaction, tables: ShardTables, meta: Meta, now: float) -> None:
    if (excess := transaction.stat(tables.gone)["entries"] - MAX_TOMBSTONES) <= 0:
        return
    if meta.trimmed_to >= meta.checkpoint or now < meta.checkpoint_at:  # the clock may have been set back
        meta.checkpoint, meta.checkpoint_at = meta.sequence, now
    if now < meta.checkpoint_at + MIN_DAYS * 86_400:
        return
    rows = list(islice(under(transaction, tables.changes, b"", number(meta.trimmed_to + 1)), ROWS_PER_COMMIT))
    for row, key in rows:
        if not excess:
            return
        meta.trimmed_to = min(sequence := int.from_bytes(row), meta.checkpoint)
        if sequence > meta.checkpoint:
            return
        if (gone := load(transaction, tables.gone, key, Tombstone)) and sequence == max(gone.sequences):
            transaction.delete(key, db=tables.gone)
            for listed in gone.sequences:
                transaction.delete(number(listed), db=tables.changes)
            meta.last_dropped, excess = max(meta.last_dropped, sequence), excess - 1
