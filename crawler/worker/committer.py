"""Writes the visits' batches to their shards, about once a second."""

from collections import defaultdict

from crawler.disk_space import DiskLimits
from crawler.process import clock
from storage.db.keys import SHARDS, shard_of
from storage.errors import DiskFull
from storage.frontier.batch import Batch
from storage.shards.store import PageStore

COMMIT_SECONDS = 1.0
COMMIT_BYTES = 4 * 2**20
_UNCHECKED_BYTES = 2**16  # so small a commit fits into what is kept spare


class Committer:
    def __init__(self, pages: PageStore, limits: DiskLimits) -> None:
        self.drained = [0] * SHARDS
        self.due_at = float("inf")
        self.seconds_spent, self.bytes_written = 0.0, 0
        self._pages, self.limits = pages, limits
        self._changed: dict[str, tuple[Batch, int]] = {}  # by site, with the size it was last seen at
        self._bytes = 0

    def note(self, site: str, batch: Batch, now: float) -> None:
        self._bytes += batch.size - self._changed.get(site, (batch, 0))[1]
        self._changed[site] = batch, batch.size
        self.due_at = min(self.due_at, now if self._bytes > COMMIT_BYTES else now + COMMIT_SECONDS)

    def commit_all(self) -> None:
        self.commit(list(self._changed))

    def commit(self, sites: list[str]) -> None:
        began = clock.now()
        if self._bytes > _UNCHECKED_BYTES:
            self._require_room(began)
        by_shard: dict[int, list[Batch]] = defaultdict(list)
        for site in self._changed.keys() & sites:
            batch, size = self._changed.pop(site)
            self._bytes -= size
            self.bytes_written += size
            by_shard[shard_of(site)].append(batch)
        for index, batches in by_shard.items():
            self._pages.shard(index).commit(batches, self.drained[index])
        if not self._changed:
            self.due_at = float("inf")
        self.seconds_spent += clock.now() - began

    def _require_room(self, now: float) -> None:
        try:
            self.limits.require_room(self._bytes, now)
        except DiskFull:
            for site, (batch, _) in self._changed.items():  # the pages will come again; a pause would not
                self._pages.delay_site(site, batch.state.next_request_at)
            raise
