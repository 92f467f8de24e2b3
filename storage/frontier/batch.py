"""What one site's visit has changed since its last commit. It is written whole or not at all."""

from dataclasses import dataclass, field

from storage.counters import Counters
from storage.frontier.records import FoundLinks, QueueEntry
from storage.frontier.site_state import RobotsFile, SiteState, VisitState
from storage.pages.revisions import Revision


@dataclass(slots=True)
class Batch:
    site_key: bytes
    state: SiteState
    revisions: list[Revision] = field(default_factory=list)
    queue: dict[bytes, QueueEntry | None] = field(default_factory=dict)  # None removes
    seen: dict[bytes, bytes | None] = field(default_factory=dict)  # likewise
    unseen: set[bytes] = field(default_factory=set)  # no change, but keys that the shard was found to lack
    robots: dict[bytes, RobotsFile] = field(default_factory=dict)
    found: list[FoundLinks] = field(default_factory=list)
    visit_state: dict[bytes, VisitState | None] = field(default_factory=dict)  # likewise
    counters: Counters = field(default_factory=Counters)
    size: int = 0  # roughly, in bytes

    def clear(self) -> None:
        for changes in self.revisions, self.queue, self.seen, self.unseen, self.robots, self.found, self.visit_state:
            changes.clear()
        self.counters, self.size = Counters(), 0
