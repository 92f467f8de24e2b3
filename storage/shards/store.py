"""The page store: a fixed number of shards, so that a page is found from its site and URL alone."""

from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext

from storage.counters import Counters
from storage.db.compaction import size_of
from storage.db.environment import require_data_file
from storage.db.keys import SHARDS, hash_of, page_key, shard_of, shards_for
from storage.directory import CrawlDirectory
from storage.frontier.site_state import SiteState
from storage.pages.records import Page, StoredPage
from storage.shards.damage import Damage
from storage.shards.read_ahead import LEAST_SHARE, reading_ahead, room_for_each
from storage.shards.shard import Shard

UNKNOWN_POSITION = 2**62  # of a damaged shard. It lies beyond any that a cursor can have.


class PageStore:
    def __init__(self, directory: CrawlDirectory, *, writable: bool, lock: bool = True) -> None:
        self.directory, self._writable, self._lock = directory, writable, lock
        self._shards: dict[int, Shard] = {}
        if writable:
            directory.mark_as_current_format()

    def close(self) -> None:
        while self._shards:
            self._shards.popitem()[1].environment.close()

    def shard(self, index: int) -> Shard:
        if index not in self._shards:
            if self._writable and self.directory.is_made:
                require_data_file(self.directory.shard(index))
            self._shards[index] = Shard(self.directory.shard(index), writable=self._writable, lock=self._lock)
        return self._shards[index]

    def all_shards(self) -> list[Shard]:
        return [self.shard(index) for index in range(SHARDS)]

    def get(self, site: str, url: str) -> StoredPage | None:
        return self.shard(shard_of(site)).page(page_key(site, url))

    def page_record(self, site: str, url: str) -> Page | None:
        return self.shard(shard_of(site)).page_record(page_key(site, url))

    def scan(self, site: str | None, wanted: Callable[[Page], bool], *, unique: bool = False) -> Iterator[StoredPage]:
        """Raises for any damage, after the last page that is whole."""
        damage, sites = Damage(), [site] if site else []
        for index in shards_for(sites):
            is_worth_it = self.is_worth_reading_ahead(index, sites)
            ahead = reading_ahead([self.directory.shard(index)], room_for_each(1)) if is_worth_it else nullcontext()
            with damage, ahead:
                yield from self.shard(index).scan(site, wanted, damage, unique)
        damage.report()

    def is_worth_reading_ahead(self, index: int, sites: Collection[str], since: int = 0) -> bool:
        """For a reader of these sites or, if there are none, of all; and of the changes after `since`."""
        share = 0.0
        with Damage():  # the reader will meet it itself
            share = 1 - since / max(1, self.shard(index).sequence())
            if sites:
                states = filter(None, (self.state(site) for site in sites if shard_of(site) == index))
                share *= sum(it.stored_bytes for it in states) / size_of(self.directory.shard(index))
        return share >= LEAST_SHARE

    def state(self, site: str) -> SiteState | None:
        return self.shard(shard_of(site)).state(hash_of(site))

    def delay_site(self, site: str, until: float) -> None:
        """Moves the next request to a site, which nobody may be visiting."""

        def delay(state: SiteState) -> None:
            state.next_request_at = max(state.next_request_at, until)

        self.shard(shard_of(site)).change_state(hash_of(site), delay)

    def note_failing(self, site: str, since: float) -> None:
        """Nobody may be visiting it."""

        def note(state: SiteState) -> None:
            state.failing_since = since

        self.shard(shard_of(site)).change_state(hash_of(site), note)

    def positions(self) -> list[int]:
        return [shard.sequence() for shard in self.all_shards()]

    def known_positions(self) -> list[int]:
        """As `positions`, with UNKNOWN_POSITION for a shard that is too damaged to tell."""
        positions = [UNKNOWN_POSITION] * SHARDS
        for index in range(SHARDS):
            with Damage():
                positions[index] = self.shard(index).sequence()
        return positions

    def lasting_positions(self) -> list[int]:
        """For a cursor. Without the sync, a power cut could give the shards' last numbers to other changes."""
        positions = self.known_positions()
        self.sync()
        return positions

    def sync(self) -> None:
        for index in range(SHARDS):
            with Damage():  # nothing has been written to one that cannot be opened
                self.shard(index).environment.sync()

    def counters(self, damage: Damage | None = None) -> Counters:
        """With `damage`, of the shards that can be read."""
        total = Counters()
        for index in range(SHARDS):
            with damage or nullcontext():
                total.add(self.shard(index).counters())
        return total
