"""What is kept of a site from turn to turn and from visit to visit."""

from msgspec import Struct, field

from storage.frontier.records import QueueEntry
from storage.frontier.wall_state import OpenEvidence, Streak, Wall
from storage.pages.records import Body, Page


class RedirectHop(Struct, array_like=True):
    """A URL that redirected within its site."""

    key: bytes  # in the queue, among the fetched
    entry: QueueEntry
    target: str
    page: Page | None = None  # with its body, to replace a good page unless the redirect proves a cookie check
    body: Body | None = None
    is_permanent: bool = False
    needs_second_request: bool = False  # once its chain has been followed, since a brief wall may have given it


class VisitState(Struct, array_like=True):
    """What a visit carries from one turn to the next. A crash may lose it, at the cost of a few requests."""

    visit: int
    cookies: list[bytes] = []  # that a cookie check has proved to need, as lines of a Netscape cookie file
    redirects: list[RedirectHop] = []
    dryness: dict[str, int] = {}  # unused, but records are stored by position
    sketch: bytearray = bytearray()  # a bit for each passage of text met
    sketched: int = 0
    open_evidence: OpenEvidence = field(default_factory=OpenEvidence)
    since_sample: int = 0  # requests, since the last for a deferred URL
    entry_cookies: list[bytes] = []  # that an entry URL has set, and that nothing has needed so far
    cookies_by_url: dict[str, list[bytes]] = {}  # for the next request of a redirect, or for a second try
    cookie_tries: list[str] = []  # the kinds of answer that have led to a second try with other cookies
    is_sketch_whole: bool = False  # it has had every page of the site


class IssuerSearch(Struct, array_like=True):
    """The search for a certificate that a server has left out of its chain."""

    robots_url: str  # to ask for again afterwards
    words: str  # of the failure that began it
    has_url: bool = False  # False while the server's certificates, which give the URL, are still to be read
    has_retried: bool = False


class RobotsFile(Struct, array_like=True):
    """How far the fetching of one origin's robots.txt or tdmrep.json has come, and what it gave."""

    visit: int
    next_url: str | None  # None once it is settled
    hops: int = 0
    attempts: int = 0
    settled_at: float = 0
    text: bytes = b""  # the last that its owner gave, which may have been in an earlier visit
    failure: list[str] | None = None  # its kind and its words; the origin is then closed
    doubted_since: float = 0  # from when a refusal or a page has stood in place of that text
    issuer_search: IssuerSearch | None = None
    issuer_requests: int = 0  # in all of its searches


class VisitStats(Struct, array_like=True):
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
    recent_waits: list[float] = []  # for the first byte of the latest pages
    has_backlog: bool = False  # it began with URLs that an earlier visit had left, other than deferred ones
    compared: int = 0  # pages that tell how much the site changes
    changed: int = 0  # of those
    moved_to_front: int = 0  # rechecks that a sitemap or a feed moved to the front
    strikes: dict[str, int] = {}  # by URL: workers that died while they asked for it
    put_aside: int = 0  # URLs, for their strikes
    nofollow: int = 0  # links that were left for it
    forbidden: int = 0  # URLs that were left for robots.txt
    began_empty: bool = False  # the site had no stored page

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


class RateLimit(Struct, array_like=True):
    """The pace at which a server takes requests without refusing them, and the evidence for a new one."""

    gap: float = 0
    proven_gap: float = 0  # to return to, while `gap` is a probe
    probes: int = 0  # in a row that were not refused
    accepted_in_a_row: int = 0
    has_failed_probe: bool = False
    raises: int = 0  # since the last probe
    ceiling: float = 0  # for the gap, unless refusals are frequent
    was_frequent: bool = False  # in the last measurement
    # Since a refusal that followed an accepted request:
    seconds: float = 0
    accepted: int = 0
    refused: int = 0
    cycles: int = 0  # each of refusals, and then of accepted requests


class SiteState(Struct, array_like=True):
    stats: VisitStats = field(default_factory=VisitStats)
    next_request_at: float = 0
    crawl_delay: float = 0
    backoff_level: int = 0  # signs of a struggling server, less the good answers since
    moved_seeds: list[str] = []  # where on this site its seeds redirected
    next_position: int = 0  # in the queue
    recheck_before: int = 0  # the position at which this visit began
    queued: int = 0
    pages: int = 0
    stored_bytes: int = 0
    queued_sitemaps: int = 0
    usual_wait: float = 0  # for the first byte of a page
    timed_pages: int = 0
    rules_applied: dict[str, bytes] = {}  # by origin: a digest of its robots.txt
    applying_from: bytes | None = None  # the first stored page that new rules have yet to reach
    traps: dict[str, str] = {}  # unused, but records are stored by position
    rate_limit: RateLimit | None = None
    http1_until: float = 0  # since HTTP/2 has failed
    issuers: list[bytes] = []  # intermediate certificates that its servers do not send, in DER
    has_tried_tdmrep: bool = False
    streak: Streak | None = None
    wall: Wall | None = None
    left_wall_at: float = 0  # a robots.txt from before then may have been the wall's
    failing_since: float = 0  # the end of the first failed turn since its last good answer
    deferred: int = 0  # of the queued URLs
    requests: int = 0  # for pages, over the site's life
    wasted: int = 0  # of those
    visits: int = 0
    check_began: int = 0  # the position at which the latest check did
    owed_to_visit: int = 0  # requests, for those that checks have made while it was due
    refused_by_plugin: int = 0  # URLs that are marked so in the seen set
    queue_bytes: int | None = None  # None until they are counted, which release 0.1 did not do
    journal_entries: int = 0  # in the seen set's journal, repeats included
