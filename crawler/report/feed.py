"""What an export has gained, changed and lost since a cursor."""

from collections.abc import Callable, Iterator
from typing import Any

from crawler.api import Page, page_from
from crawler.report.records import page_record
from crawler.selection import Selection
from crawler.web.urls import origin_of
from storage.changes import Deletion, Span
from storage.damage import Damage
from storage.keys import hash_of
from storage.pages import PageStore
from storage.shard import Shard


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
    span = Span(shard, since, until, selection.objection, selection.unique)
    for it in span.changes(hash_of(selection.site) if selection.site else b"", damage):
        if isinstance(it, Deletion):
            yield {"change": "deleted", "url": it.url, "site": origin_of(it.url).site, "reason": it.reason}
        else:
            yield {"change": it.change} | record_of(page_from(it.stored))
