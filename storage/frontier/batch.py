"""What one site's visit has changed since its last commit. It is written whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct, field

from storage.counters import Counters
from storage.db.encoding import pack, unpack
from storage.frontier.records import FoundLinks, QueueEntry
from storage.frontier.site_state import RobotsFile, SiteState, VisitState
from storage.pages.revisions import Revision

_ABSENT = object()


class Batch(Struct):
    """Change its tables through `put`. A value of None deletes the key."""

    site_key: bytes
    state: SiteState
    visit_state: VisitState
    revisions: list[Revision] = []
    found: list[FoundLinks] = []
    queue: dict[bytes, QueueEntry | None] = {}
    seen: dict[bytes, bytes | None] = {}
    robots: dict[bytes, RobotsFile] = {}
    states: dict[bytes, VisitState | None] = {}
    unseen: set[bytes] = set()  # no change, but keys that the shard was found to lack
    counters: Counters = field(default_factory=Counters)
    size: int = 0  # roughly, in bytes
    _undo: list[tuple[dict[bytes, Any], bytes, object]] = []

    def put(self, table: dict[bytes, Any], key: bytes, value: object) -> None:
        self._undo.append((table, key, table.get(key, _ABSENT)))
        table[key] = value

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises, all that it changed is undone. So keep no reference to a field of the two states."""
        records = self.state, self.visit_state, self.counters
        packed, revisions, found, size = list(map(pack, records)), len(self.revisions), len(self.found), self.size
        self._undo.clear()
        try:
            yield
        except Exception:
            for table, key, old in reversed(self._undo):
                table[key] = old
                if old is _ABSENT:
                    del table[key]
            for record, data in zip(records, packed, strict=True):
                before = unpack(type(record), data)
                for name in record.__struct_fields__:
                    setattr(record, name, getattr(before, name))
            self.revisions, self.found, self.size = self.revisions[:revisions], self.found[:found], size
            raise

    def clear(self) -> None:
        for it in self.revisions, self.found, self.queue, self.seen, self.robots, self.states, self.unseen, self._undo:
            it.clear()
        self.counters, self.size = Counters(), 0
