"""The page store: a fixed number of shards, so that a page is found from its site and URL alone."""

from collections.abc import Callable, Iterator

from storage.damage import Damage
from storage.directory import CrawlDirectory
from storage.keys import HASH_BYTES, SHARDS, hash_of, shard_of
from storage.packing import unpack
from storage.records import Counters, Page, SiteState
from storage.shard import Shard, StoredPage


class PageStore:
    def __init__(self, directory: CrawlDirectory, *, writable: bool, lock: bool = True) -> None:
        self.directory, self._writable, self._lock = directory, writable, lock
        self._shards: dict[int, Shard] = {}

    def close(self) -> None:
        while self._shards:
            self._shards.popitem()[1].environment.close()

    def shard(self, index: int) -> Shard:
        if index not in self._shards:
            self._shards[index] = Shard(self.directory.shard(index), writable=self._writable, lock=self._lock)
        return self._shards[index]

    def all_shards(self) -> list[Shard]:
        return [self.shard(index) for index in range(SHARDS)]

    def get(self, site: str, url: str) -> StoredPage | None:
        return self.shard(shard_of(site)).page(hash_of(site) + hash_of(url))

    def scan(
        self,
        site: str | None,
        wanted: Callable[[Page], bool],
        *,
        unique: bool = False,
        passed_over: Callable[[Page], None] = lambda _: None,
    ) -> Iterator[StoredPage]:
        """With `unique`, the first wanted page of each body. Raises DamagedBody, after the last page that is whole."""
        damage = Damage()
        for shard in [self.shard(shard_of(site))] if site else self.all_shards():
            for key, value in shard.environment.scan(shard.tables.pages, hash_of(site) if site else b""):
                stored = None
                with damage:
                    if not wanted(page := unpack(Page, value)):
                        passed_over(page)
                    # Looking back only as far as the nearest wanted twin keeps a body with many pages linear.
                    elif not (unique and any(map(wanted, shard.twins(key[:HASH_BYTES], page, later=False)))):
                        stored = shard.page(key)
                if stored and wanted(stored.page):  # a running crawl may have changed it between the two reads
                    yield stored
        damage.report()

    def state(self, site: str) -> SiteState | None:
        return self.shard(shard_of(site)).state(hash_of(site))

    def put_off(self, site: str, until: float) -> None:
        """Moves the next request to a site, which nobody may be visiting."""
        self.shard(shard_of(site)).put_off(hash_of(site), until)

    def positions(self) -> list[int]:
        return [shard.sequence() for shard in self.all_shards()]

    def counters(self) -> Counters:
        total = Counters()
        for shard in self.all_shards():
            total.add(shard.counters())
        return total
