"""Deletes stored pages, a few at a time, so that a running crawl's commits never wait long."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import islice

from msgspec import Struct

from storage.counters import Skip
from storage.db.encoding import pack
from storage.db.environment import SCAN_BATCH, Transaction, load
from storage.db.keys import HASH_BYTES, SHARDS, hash_of, shard_of
from storage.frontier.site_state import SiteState
from storage.pages.records import Page, Removal
from storage.shards.damage import Damage
from storage.shards.page_writer import PageWriter
from storage.shards.repack import drop_removed_pages
from storage.shards.shard import Shard
from storage.shards.store import PageStore
from storage.shards.tables import META, load_meta


class Purge(Struct, frozen=True):
    pages: PageStore
    sites: list[str] | None  # to look through; None for all
    is_to_delete: Callable[[Page], object]
    reason: str = str(Skip.BLOCKED)  # for the list of changes
    damage: Damage | None = None  # if it is to go on past a damaged shard

    def count(self) -> int:
        count = 0
        for index, prefix in self._stretches():
            with self.damage or nullcontext():
                count += sum(1 for _ in self._to_delete(self.pages.shard(index), prefix))
        return count

    def carry_out(self) -> Iterator[list[str]]:
        """Yields the URLs of each batch before it is deleted. A step that only packs other pages again has none."""
        for index, prefix in self._stretches():
            with self.damage or nullcontext():
                to_delete = self._to_delete(shard := self.pages.shard(index), prefix)
                while batch := list(islice(to_delete, SCAN_BATCH)):
                    yield [url for _, url in batch]
                    shard.environment.write(partial(remove_pages, shard, batch, self.reason))
                yield from ([] for _ in drop_removed_pages(shard, prefix))
        self.pages.sync()

    def _stretches(self) -> Iterator[tuple[int, bytes]]:
        if self.sites is None:
            return ((index, b"") for index in range(SHARDS))
        return ((shard_of(site), hash_of(site)) for site in self.sites)

    def _to_delete(self, shard: Shard, prefix: bytes) -> Iterator[tuple[bytes, str]]:
        return ((key[:HASH_BYTES], page.url) for key, page in shard.page_records(prefix) if self.is_to_delete(page))


def remove_pages(shard: Shard, batch: list[tuple[bytes, str]], reason: str, transaction: Transaction) -> None:
    tables = shard.tables
    meta = load_meta(transaction, tables)
    for site, url in batch:
        state = load(transaction, tables.states, site, SiteState) or SiteState()
        meta.counters.pages -= state.pages
        PageWriter(transaction, tables, meta, site, state).apply(Removal(url, reason))
        meta.counters.pages += state.pages
        state.streak = None  # which may hold bodies too
        transaction.put(site, pack(state), db=tables.states)
    transaction.put(META, pack(meta), db=tables.meta)
