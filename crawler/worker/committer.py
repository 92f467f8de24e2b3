"""Writes the visits' batches to their shards."""

import time
from collections import defaultdict

from crawler.disk_space import DiskLimits
from crawler.process import clock, heap
from crawler.visit.events import Commit
from crawler.worker.commit_schedule import CommitSchedule
from crawler.worker.cpu_shortage import CpuShortage
from storage.db.keys import SHARDS, shard_of
from storage.errors import DiskFull
from storage.frontier.batch import Batch
from storage.shards.store import PageStore

_UNCHECKED_BYTES = 2**16  # so small a commit fits into what is kept spare
_TRIM_SECONDS = 0.5


class Committer:
    def __init__(self, pages: PageStore, limits: DiskLimits, now: float) -> None:
        self.drained = [0] * SHARDS
        self.schedule, self.cpu_shortage = CommitSchedule(now), CpuShortage(now)
        self.seconds_spent, self.bytes_written = 0.0, 0
        self._pages, self.limits = pages, limits
        self._batches: dict[str, Batch] = {}  # by site
        self._trim_at = now

    def note(self, site: str, commit: Commit, now: float) -> None:
        batch = self._batches[site] = commit.batch
        self.schedule.note(site, batch.size, len(batch.revisions), now, is_soon=commit.is_soon)

    def commit_due(self) -> None:
        """Only the first of them, so that the worker sees to its sockets in between."""
        if clock.now() >= self.schedule.due_at:
            self.commit(self.schedule.first_sites())

    def commit(self, sites: list[str]) -> None:
        began, cpu_before = clock.now(), time.thread_time()
        if self.schedule.bytes > _UNCHECKED_BYTES:
            self._require_room(began)
        packs = not self.cpu_shortage.is_short_of_cpu(began)
        by_shard: dict[int, list[Batch]] = defaultdict(list)
        for site in sites:
            self.schedule.remove(site)
            by_shard[shard_of(site)].append(batch := self._batches.pop(site))
            self.bytes_written += batch.size
        for index, batches in by_shard.items():
            self._pages.shard(index).commit(batches, self.drained[index], packs=packs)
        if packs and began >= self._trim_at:  # zstd leaves megabytes free, in each of maybe hundreds of workers
            self._trim_at = began + _TRIM_SECONDS
            heap.give_back_free_memory()
        self.seconds_spent += (seconds := clock.now() - began)
        self.cpu_shortage.waited(seconds - (time.thread_time() - cpu_before))

    def _require_room(self, now: float) -> None:
        """For all that this worker has yet to write."""
        try:
            self.limits.require_room(self.schedule.bytes, now)
        except DiskFull:
            for site, batch in self._batches.items():  # the pages will come again; a pause would not
                self._pages.delay_site(site, batch.state.next_request_at)
            raise
