"""One of a site's URL queues, taken in key order with only its head in memory."""

import heapq

from storage.frontier.batch import Batch
from storage.frontier.committed import Committed
from storage.frontier.records import Queued, QueueEntry

HEAD_ENTRIES = 64  # at least. Thousands of sites may each hold several times as many.
_BATCH_SHARE = 16  # a refill looks through the whole batch, so it takes more entries where that is large
_MAX_GROWTH = 4


class UrlQueue:
    """Each entry up to the horizon is in the heap, taken or skipped. The others are in the shard or the batch."""

    def __init__(self, shard: Committed, batch: Batch, prefix: bytes, end: bytes, start: bytes = b"") -> None:
        """Its keys begin with the prefix. What follows that lies above `start`, and up to `end`."""
        self._shard, self._batch, self._prefix = shard, batch, prefix
        self._start, self._end = prefix + start, prefix + end
        self._heap: list[Queued] = []
        self._taken: set[bytes] = set()
        self._horizon, self._head_entries = self._start, HEAD_ENTRIES

    def peek(self) -> Queued | None:
        while not self._heap and self._horizon < self._end:
            self._refill()
        return self._heap[0] if self._heap else None

    def take(self) -> Queued | None:
        """The entry stays stored until it is removed, so a crash loses nothing."""
        if not self.peek():
            return None
        self._taken.add(self._heap[0].key)
        return heapq.heappop(self._heap)

    def is_taken(self, key: bytes) -> bool:
        return key in self._taken

    def take_out(self, key: bytes) -> None:
        """Marks an entry as taken, out of its turn."""
        self._taken.add(key)
        self._drop_from_heap(key)

    def entry_at(self, key: bytes) -> QueueEntry | None:
        return self._batch.queue[key] if key in self._batch.queue else self._shard.entry(key)

    def put(self, queued: Queued) -> None:
        self._taken.discard(queued.key)
        self._batch.put(self._batch.queue, queued.key, queued.entry)
        if queued.key <= self._horizon:
            heapq.heappush(self._heap, queued)
            if len(self._heap) > _MAX_GROWTH * self._head_entries:
                self._heap = sorted(self._heap)[: self._head_entries]
                self._horizon = self._heap[-1].key

    def remove(self, queued: Queued) -> None:
        if queued.key not in self._taken:
            self._drop_from_heap(queued.key)
        self._taken.discard(queued.key)
        self._batch.put(self._batch.queue, queued.key, None)

    def skip(self, queued: Queued) -> None:
        """Leaves a taken entry for a later turn, and keeps nothing of it. It may come up again in this one."""
        self._taken.discard(queued.key)

    def reload(self) -> None:
        self._heap, self._horizon = [], self._start

    def withdraw(self, key: bytes) -> Queued | None:
        """Removes an entry from wherever it waits. None if it is taken, or beyond this queue's end."""
        if key in self._taken or not self._start < key <= self._end:
            return None
        entry = self.entry_at(key)
        self._batch.put(self._batch.queue, key, None)
        self._drop_from_heap(key)
        return Queued(key, entry) if entry else None

    def _drop_from_heap(self, key: bytes) -> None:
        if key <= self._horizon:
            self._heap = sorted(queued for queued in self._heap if queued.key != key)

    def _refill(self) -> None:
        self._head_entries = max(HEAD_ENTRIES, len(self._batch.queue) // _BATCH_SHARE)
        stored = self._shard.queued(self._prefix, self._horizon, self._head_entries)
        reach = min(stored[-1][0], self._end) if len(stored) == self._head_entries else self._end
        merged = (dict(stored) | self._batch.queue).items()
        in_reach = (Queued(key, entry) for key, entry in merged if entry and self._horizon < key <= reach)
        self._heap = sorted(queued for queued in in_reach if queued.key not in self._taken)
        self._horizon = reach
