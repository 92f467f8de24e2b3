"""One site's part of its shard, as a visit sees it: what is stored, overlaid with what awaits the next commit."""

from storage.batch import Arrival, Batch
from storage.keys import hash_of, number
from storage.lane import Lane, Queued
from storage.records import Entry, Found, RobotsFile, SiteState, Tally
from storage.shard import Shard

_FRESH, _FETCHED = b"\0", b"\1"
_MAX_DEPTH = 0xFFFF
_RECORD_OVERHEAD = 300


class Ledger:
    """A URL that is seen stands in exactly one lane: `fresh` by depth, or `fetched` with the oldest first."""

    def __init__(self, shard: Shard, site: str, visit: int) -> None:
        self._shard, self._site = shard, hash_of(site)
        self.state = shard.state(self._site) or SiteState()
        if self.state.tally.visit != visit:
            self.state.tally, self.state.recheck_before = Tally(visit), self.state.next_position
        self.batch = Batch(self._site, self.state)
        fresh, fetched = self._site + _FRESH, self._site + _FETCHED
        self.fresh = Lane(shard, self.batch, fresh, end=fetched)
        self.rechecks = Lane(shard, self.batch, fetched, end=fetched + number(self.state.recheck_before))

    def has_seen(self, url: str) -> bool:
        key = self._site + hash_of(url)
        pending = self.batch.seen.get(key)
        return self._shard.has_seen(key) if pending is None else pending

    def enqueue(self, entry: Entry) -> None:
        self.batch.seen[self._site + hash_of(entry.url)] = True
        self.batch.size += _RECORD_OVERHEAD + len(entry.url)
        self.state.queued += 1
        key = self._site + _FRESH + min(entry.depth, _MAX_DEPTH).to_bytes(2) + self._next_position()
        self.fresh.put(Queued(key, entry))

    def is_fresh(self, queued: Queued) -> bool:
        return queued.key.startswith(self._site + _FRESH)

    def lane_of(self, queued: Queued) -> Lane:
        return self.fresh if self.is_fresh(queued) else self.rechecks

    def put_back(self, queued: Queued) -> None:
        self.lane_of(queued).put(queued)

    def keep_for_later(self, queued: Queued) -> None:
        """Saves the entry, which this ledger will not hand out again."""
        self.batch.queue[queued.key] = queued.entry

    def mark_fetched(self, queued: Queued) -> None:
        """Moves the URL behind all that a later visit will recheck."""
        self._remove(queued)
        entry = Entry(queued.entry.url, queued.entry.depth, queued.entry.is_seed, queued.entry.hops)
        self.rechecks.put(Queued(self._site + _FETCHED + self._next_position(), entry))

    def forget(self, queued: Queued) -> None:
        """A later link may queue it again."""
        self._remove(queued)
        self.batch.seen[self._site + hash_of(queued.entry.url)] = False

    def store(self, arrival: Arrival) -> None:
        self.batch.arrivals.append(arrival)
        self.batch.size += _RECORD_OVERHEAD + len(arrival.body.data)

    def report(self, found: Found) -> None:
        self.batch.found.append(found)
        self.batch.size += _RECORD_OVERHEAD + sum(map(len, found.urls))

    def robots_file(self, origin: str) -> RobotsFile | None:
        key = self._site + hash_of(origin)
        return self.batch.robots.get(key) or self._shard.robots_file(key)

    def keep_robots_file(self, origin: str, robots_file: RobotsFile) -> None:
        self.batch.robots[self._site + hash_of(origin)] = robots_file
        self.batch.size += len(robots_file.text)

    def _remove(self, queued: Queued) -> None:
        if self.is_fresh(queued):
            self.state.queued -= 1
            self.fresh.remove(queued)
        else:
            self.rechecks.remove(queued)

    def _next_position(self) -> bytes:
        self.state.next_position += 1
        return number(self.state.next_position)
