"""What an export has gained, changed and lost since a cursor."""

from collections.abc import Callable, Iterator
from typing import Any

from crawler.api import Page, page_from
from crawler.report.records import page_record
from crawler.selection import Selection
from crawler.web.urls import origin_of
from storage.changes import Deletion, Span
from storage.damage import Damage
from storage.keys import SHARDS, hash_of, shard_of
from storage.pages import PageStore


def positions(pages: PageStore) -> list[int]:
    """Where the shards stand. They are synced, since a power cut would give their last numbers to other changes."""
    reached = pages.positions()
    for shard in pages.all_shards():
        shard.environment.sync()
    return reached


def change_records(
    pages: PageStore,
    selection: Selection,
    since: list[int] | None,
    until: list[int],
    record_of: Callable[[Page], dict[str, Any]] = page_record,
) -> Iterator[dict[str, Any]]:
    """Raises DamagedBody, after the last change that can be read."""
    site_key, damage = hash_of(selection.site) if selection.site else b"", Damage()
    for index in [shard_of(selection.site)] if selection.site else range(SHARDS):
        start = since[index] if since else None
        span = Span(pages.shard(index), start, until[index], selection.objection, selection.unique)
        for it in span.changes(site_key, damage):
            if isinstance(it, Deletion):
                yield {"change": "deleted", "url": it.url, "site": origin_of(it.url).site, "reason": it.reason}
            else:
                yield {"change": it.change} | record_of(page_from(it.stored))
    damage.report()
