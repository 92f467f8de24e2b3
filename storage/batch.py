"""What one site's visit has changed since its last commit. It is written whole or not at all."""

from dataclasses import dataclass, field

from storage.records import Body, Counters, Entry, Found, Memory, Page, RobotsFile, SiteState


@dataclass(slots=True)
class Arrival:
    page: Page
    body: Body
    spares_good_page: bool = False  # neither a passing error nor a short body replaces a whole 2xx page
    mends_body: bool = False  # the stored one is damaged

    @property
    def url(self) -> str:
        return self.page.url


@dataclass(slots=True)
class NewSignals:
    url: str
    signals: list[str]


@dataclass(slots=True)
class Removal:
    url: str
    reason: str


Revision = Arrival | NewSignals | Removal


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
