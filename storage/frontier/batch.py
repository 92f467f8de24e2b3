"""What one site's visit has changed since its last commit. It is written whole or not at all."""

from typing import Any

from msgspec import Struct, field

from storage.counters import Counters
from storage.frontier.profile import Profile
from storage.frontier.records import FoundLinks, QueueEntry
from storage.frontier.seen_journal import SeenChanges, has_room
from storage.frontier.site_state import RobotsFile, SiteState, VisitState
from storage.pages.records import Revision

ABSENT = object()


class Batch(Struct):
    """Change its tables through `put`. A value of None deletes the key."""

    site_key: bytes
    state: SiteState
    visit_state: VisitState
    revisions: list[Revision] = []
    found: list[FoundLinks] = []
    queue: dict[bytes, QueueEntry | None] = {}
    seen: SeenChanges = {}
    robots: dict[bytes, RobotsFile] = {}
    states: dict[bytes, VisitState | Profile | None] = {}
    seen_journal: SeenChanges = {}  # no change, but the committed ones that the seen set has yet to get
    is_last: bool = False  # of its visit
    unseen: set[bytes] = set()  # no change, but keys that the shard was found to lack
    counters: Counters = field(default_factory=Counters)
    size: int = 0  # roughly, in bytes
    undo: list[tuple[dict[bytes, Any], bytes, object]] = []  # for `SiteSession.savepoint`

    def put(self, table: dict[bytes, Any], key: bytes, value: object) -> None:
        self.undo.append((table, key, table.get(key, ABSENT)))
        table[key] = value

    @property
    def goes_to_journal(self) -> bool:
        return not self.is_last and has_room(self.state, len(self.seen))

    def committed(self, stored: SiteState) -> None:
        if self.goes_to_journal:
            self.seen_journal.update(self.seen)
        else:
            self.seen_journal.clear()
        state = self.state
        state.pages, state.stored_bytes, state.queue_bytes = stored.pages, stored.stored_bytes, stored.queue_bytes
        state.journal_entries = stored.journal_entries
        for it in self.revisions, self.found, self.queue, self.seen, self.robots, self.states, self.unseen, self.undo:
            it.clear()
        self.counters, self.size = Counters(), 0
