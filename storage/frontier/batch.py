"""What one site's visit has changed since its last commit. It is written whole or not at all."""

from dataclasses import dataclass, field

from storage.counters import Counters
from storage.frontier.records import Entry, Found
from storage.frontier.site_state import Memory, RobotsFile, SiteState
from storage.pages.revisions import Revision


@dataclass(slots=True)
class Batch:
    site_key: bytes
    state: SiteState
    revisions: list[Revision] = field(default_factory=list)
    queue: dict[bytes, Entry | None] = field(default_factory=dict)  # None removes
    seen: dict[bytes, bytes | None] = field(default_factory=dict)  # likewise
    unseen: set[bytes] = field(default_factory=set)  # no change, but keys that the shard was found to lack
    robots: dict[bytes, RobotsFile] = field(default_factory=dict)
    found: list[Found] = field(default_factory=list)
    memory: dict[bytes, Memory | None] = field(default_factory=dict)  # likewise
    counters: Counters = field(default_factory=Counters)
    size: int = 0  # roughly, in bytes

    def clear(self) -> None:
        for changes in self.revisions, self.queue, self.seen, self.unseen, self.robots, self.found, self.memory:
            changes.clear()
        self.counters, self.size = Counters(), 0
