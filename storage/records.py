"""What a shard of the page store holds. Records are packed by position: add fields at the end, with a default."""

from dataclasses import dataclass, field

MAX_MARKS = 8


@dataclass(slots=True)
class Mark:
    """From this sequence number on, all that decides whether a page is in an export."""

    sequence: int
    status: int
    wishes: list[str]
    removed_for: str = ""


@dataclass(slots=True)
class Page:
    url: str
    status: int
    content_type: str | None
    address: str
    headers: list[list[str]]
    fetched_at: float
    checked_at: float
    digest: bytes
    redirect_to: str | None = None
    truncated: bool = False
    directives: list[str] = field(default_factory=list)  # its own
    signals: list[str] = field(default_factory=list)  # the uses that robots.txt refuses for it
    sequence: int = 0  # of its last change, within the shard
    sharing_since: int = 0  # the sequence at which it took this body
    marks: list[Mark] = field(default_factory=list)  # the latest
    nudged: int = 0  # the sequence at which the page before it with this body last left, or changed its wishes

    @property
    def is_good(self) -> bool:
        return 200 <= self.status < 300

    @property
    def wishes(self) -> list[str]:
        return self.directives + [signal for signal in self.signals if signal not in self.directives]

    @property
    def sequences(self) -> set[int]:
        """Under which the feed of changes lists it."""
        return self.own_sequences | ({self.nudged} if self.nudged else set())

    @property
    def own_sequences(self) -> set[int]:
        return {self.sequence, *(mark.sequence for mark in self.marks)}


@dataclass(slots=True)
class Gone:
    """What is left of a removed page, for the feed of changes."""

    url: str
    marks: list[Mark]

    @property
    def sequences(self) -> set[int]:
        return {mark.sequence for mark in self.marks}

    own_sequences = sequences


@dataclass(slots=True)
class Body:
    codec: str
    data: bytes
    size: int  # once inflated


@dataclass(slots=True)
class Entry:
    """A URL in its site's queue."""

    url: str
    depth: int = 0
    is_seed: bool = False  # or where a seed's redirects led
    hops: int = 0  # redirects that led here
    attempts: int = 0
    try_http: bool = False  # it was given without a scheme
    not_before: float = 0  # for a retry
    is_sitemap: bool = False  # its depth is then its nesting
    is_repeat: bool = False  # it is asked for again, with a new cookie or without conditions
    source: str = ""  # the pattern of the barren page that linked to it
    is_growing: bool = False  # it lies below a page that is served everywhere with the same relative links
    misses: int = 0  # visits in a row at which it gave 404 or 410
    error: str = ""  # why its last fetch left no page


@dataclass(slots=True)
class Bounce:
    """A URL that redirected within its site."""

    key: bytes  # in the queue, among the fetched
    entry: Entry
    target: str
    page: Page | None = None  # with its body, to replace a good page unless the redirect proves to be a gate
    body: Body | None = None


@dataclass(slots=True)
class Memory:
    """What a visit carries from one turn to the next. A crash may lose it, at the cost of a few requests."""

    visit: int
    cookies: list[bytes] = field(default_factory=list)  # as lines of a Netscape cookie file
    bounces: list[Bounce] = field(default_factory=list)
    dryness: dict[str, int] = field(default_factory=dict)  # by pattern of URLs
    sketch: bytearray = field(default_factory=bytearray)  # a bit for each passage of text met
    sketched: int = 0


@dataclass(slots=True)
class RobotsFile:
    """How far the fetching of one origin's robots.txt has come, and what it gave."""

    visit: int
    next_url: str | None  # None once it is settled
    hops: int = 0
    attempts: int = 0
    settled_at: float = 0
    text: bytes = b""
    failure: list[str] | None = None  # its kind and its words; the origin is then closed


@dataclass(slots=True)
class Tally:
    """One visit so far, over all its turns."""

    visit: int = 0
    first_fetches: int = 0
    rechecks: int = 0
    answered: int = 0  # with 2xx or 3xx
    responses: int = 0
    response_seconds: float = 0
    seconds: float = 0
    last_error: str | None = None
    crawl_delay: float = 0  # the longest that an origin of the site asks for
    sitemaps: int = 0  # requests for them
    idle_sitemaps: int = 0  # of those, the ones that queued no page
    recent_waits: list[float] = field(default_factory=list)  # for the first byte of the latest pages
    has_backlog: bool = False  # it began with URLs that an earlier visit had left
    compared: int = 0  # pages that tell how much the site changes
    changed: int = 0  # of those
    hastened: int = 0  # rechecks that a sitemap's lastmod moved to the front
    strikes: dict[str, int] = field(default_factory=dict)  # by URL: workers that died while they asked for it
    put_aside: int = 0  # URLs, for their strikes

    def count_compared(self, *, has_changed: bool) -> None:
        self.compared += 1
        self.changed += has_changed

    @property
    def progress(self) -> int:
        return self.requests + self.sitemaps + self.responses + self.put_aside

    @property
    def requests(self) -> int:
        """Spent of the visit's budget."""
        return self.first_fetches + self.rechecks


@dataclass(slots=True)
class SiteState:
    tally: Tally = field(default_factory=Tally)
    next_request_at: float = 0
    crawl_delay: float = 0
    strain: int = 0  # signs of a struggling server, less the good answers since
    moved_seeds: list[str] = field(default_factory=list)  # where on this site its seeds redirected
    next_position: int = 0  # in the queue
    recheck_before: int = 0  # the position at which this visit began
    queued: int = 0
    pages: int = 0
    stored_bytes: int = 0
    queued_sitemaps: int = 0
    usual_wait: float = 0  # for the first byte of a page
    timed_pages: int = 0
    rules_applied: dict[str, bytes] = field(default_factory=dict)  # by origin: a digest of its robots.txt
    applying_from: bytes | None = None  # the first stored page that new rules have yet to reach
    traps: dict[str, str] = field(default_factory=dict)  # by pattern of refused URLs: the pattern that had run dry


@dataclass(slots=True)
class Found:
    """Links to another site, on their way to the site queue."""

    site: str
    domain: str
    hosts: list[str]
    urls: list[str]
    from_domain: str
    seed_hops: int = 0  # above 0 if a seed's redirects led there


@dataclass(slots=True)
class Counters:
    pages: int = 0
    errors: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)

    def add(self, other: "Counters") -> None:
        self.pages += other.pages
        for ours, theirs in (self.errors, other.errors), (self.skipped, other.skipped):
            for reason, count in theirs.items():
                ours[reason] = ours.get(reason, 0) + count

    def count_error(self, reason: str) -> None:
        self.errors[reason] = self.errors.get(reason, 0) + 1

    def count_skipped(self, reason: str, count: int = 1) -> None:
        if count:
            self.skipped[str(reason)] = self.skipped.get(reason, 0) + count
