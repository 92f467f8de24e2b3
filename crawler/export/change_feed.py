"""The changes of a crawl, as programs read them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal

from crawler.export.page import Page, page_from
from crawler.export.selection import Selection
from storage.shards.changes import Deletion
from storage.shards.damage import Damage
from storage.shards.store import PageStore


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    kind: Literal["new", "changed", "deleted"]
    url: str
    page: Page | None = None  # unless it is deleted
    reason: str | None = None  # if it is deleted


class _NotAllRead(Exception):
    """Keeps the cursor where it is."""


@contextmanager
def changes_since(cursor_name: str, store: PageStore, selection: Selection) -> Iterator[Iterator[Change]]:
    from crawler.export import cursor  # spares `get`, `sites` and `why` its import

    path, until, is_all_read = cursor.path_of(cursor_name, store.directory), store.lasting_positions(), False

    def read(since: list[int] | None) -> Iterator[Change]:
        nonlocal is_all_read
        damage = Damage()
        for index in selection.shards:
            start = since[index] if since else None
            with damage:
                store.shard(index).sequence()  # raises if that is why its position is unknown
                for it in selection.changes(store.shard(index), start, until[index], damage):
                    if isinstance(it, Deletion):
                        yield Change(kind="deleted", url=it.url, reason=it.reason)
                    else:
                        yield Change(kind=it.change, url=it.stored.page.url, page=page_from(it.stored))
        damage.report()
        is_all_read = True

    with suppress(_NotAllRead), cursor.advancing(path, store.directory, selection, until) as since:
        yield read(since)
        if not is_all_read:
            raise _NotAllRead
