"""What an export has gained, changed and lost since a cursor."""

from collections.abc import Callable, Iterator
from typing import Any

from crawler.export.page import Page, page_from
from crawler.export.records import page_record
from crawler.export.selection import Selection
from crawler.web.urls import origin_of
from storage.db.keys import hash_of
from storage.shards.changes import Deletion, Span
from storage.shards.damage import Damage
from storage.shards.shard import Shard
from storage.shards.store import PageStore


def positions(pages: PageStore) -> list[int]:
    """Where the shards stand. They are synced, since a power cut would give their last numbers to other changes."""
    reached = pages.positions()
    for shard in pages.all_shards():
        shard.environment.sync()
    return reached


def change_records(
    shard: Shard,
    selection: Selection,
    since: int | None,
    until: int,
    damage: Damage,
    record_of: Callable[[Page], dict[str, Any]] = page_record,
) -> Iterator[dict[str, Any]]:
    span = Span(shard, since, until, selection.exclusion, selection.unique)
    for it in span.changes(hash_of(selection.site) if selection.site else b"", damage):
        if isinstance(it, Deletion):
            yield {"change": "deleted", "url": it.url, "site": origin_of(it.url).site, "reason": it.reason}
        else:
            yield {"change": it.change} | record_of(page_from(it.stored))
