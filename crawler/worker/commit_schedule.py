"""When each site's batch is committed.

A commit writes each disk page that it touches, so the pages of a slow site gather for a while. The sites of one shard
come due together and share a transaction, and the shards take turns, so that no commit holds the worker for long.
"""

from math import floor, inf

from storage.db.keys import SHARDS, shard_of

SHORT_SECONDS, LONG_SECONDS = 1.0, 10.0
ENOUGH_PAGES = 20  # for a commit after the short time
MAX_BYTES = 64 * 2**20  # in one worker; then the next commit is made at once
ENOUGH_BYTES = 4 * 2**20  # of one site; likewise


class CommitSchedule:
    def __init__(self, began: float) -> None:
        self.bytes = 0
        self._began = began  # which differs between workers, so that they do not meet at one shard
        self._sites: dict[str, tuple[float, int]] = {}  # each with its time and its size
        self._by_time: dict[float, set[str]] = {}

    @property
    def due_at(self) -> float:
        return 0 if self.bytes > MAX_BYTES else min(self._by_time, default=inf)

    def note(self, site: str, size: int, pages: int, now: float, *, is_soon: bool = False) -> None:
        """`size` and `pages` are those of its whole batch. A commit is never put off."""
        old_at, old_size = self._sites.get(site) or (inf, 0)
        if size > ENOUGH_BYTES:
            at = min(old_at, now)
        elif is_soon or pages >= ENOUGH_PAGES:
            at = min(old_at, self._next(self._began, SHORT_SECONDS, now))
        elif (at := old_at) == inf:
            at = self._next(self._began + LONG_SECONDS * shard_of(site) / SHARDS, LONG_SECONDS, now)
        if at != old_at:
            self._forget_time(site, old_at)
            self._by_time.setdefault(at, set()).add(site)
        self._sites[site], self.bytes = (at, size), self.bytes + size - old_size

    def first_sites(self) -> list[str]:
        return list(self._by_time[min(self._by_time)])

    def remove(self, site: str) -> None:
        at, size = self._sites.pop(site)
        self._forget_time(site, at)
        self.bytes -= size

    def _forget_time(self, site: str, at: float) -> None:
        if sites := self._by_time.get(at):
            sites.remove(site)
            if not sites:
                del self._by_time[at]

    @staticmethod
    def _next(start: float, period: float, now: float) -> float:
        return start + (floor((now - start) / period) + 1) * period
