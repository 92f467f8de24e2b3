"""Which pages an export holds, and what it has gained, changed and lost since a cursor."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crawler.api import page_from
from crawler.report.records import page_record
from crawler.web.directives import REFUSALS
from crawler.web.urls import origin_of
from storage.changes import Deletion, changes
from storage.keys import SHARDS, hash_of, shard_of
from storage.pages import PageStore


@dataclass(frozen=True, slots=True)
class Selection:
    site: str | None = None
    all: bool = False
    purpose: str | None = None

    def objection(self, status: int, wishes: list[str]) -> str | None:
        """Why such a page is left out."""
        if not self.all and not 200 <= status < 300:
            return "redirect" if 300 <= status < 400 else f"http {status}"
        if not self.all and "noindex" in wishes:
            return "noindex"
        return self.refusal(wishes)

    def refusal(self, wishes: list[str]) -> str | None:
        return min(REFUSALS[self.purpose].intersection(wishes), default=None) if self.purpose else None


def positions(pages: PageStore) -> list[int]:
    """Where the shards stand. They are synced, since a power cut would give their last numbers to other changes."""
    reached = pages.positions()
    for shard in pages.all_shards():
        shard.environment.sync()
    return reached


def change_records(
    pages: PageStore, selection: Selection, since: list[int] | None, until: list[int]
) -> Iterator[dict[str, Any]]:
    site_key = hash_of(selection.site) if selection.site else b""
    for index in [shard_of(selection.site)] if selection.site else range(SHARDS):
        start = since[index] if since else None
        for it in changes(pages.shard(index), site_key, start, until[index], selection.objection):
            if isinstance(it, Deletion):
                yield {"change": "deleted", "url": it.url, "site": origin_of(it.url).site, "reason": it.reason}
            else:
                yield {"change": it.change} | page_record(page_from(it.stored))
