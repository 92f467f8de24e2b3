"""What the site queue holds. Records are packed by position: add fields at the end, with a default."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from storage.frontier.scores import highest_first
from storage.frontier.site_state import SiteState

State = Literal["waiting", "visiting", "done", "failed", "blocked", "found"]
Reach = Literal["web", "domain", "seeds"]  # which sites are in scope
Kind = Literal["first", "continued", "revisit", "check"]

STATES: tuple[State, ...] = ("waiting", "visiting", "done", "failed", "blocked", "found")
KINDS: tuple[Kind, ...] = ("first", "continued", "revisit", "check")
SEED_PRIORITY = 100
MAX_PRIORITY = 10**9  # and its negative
LINKER_BYTES = 4
MAX_ENTRY_URLS = 8
HEAD_START_SECONDS = 3600  # for each point of priority
MAX_PASSED_OVER = 4
ORDER_BYTES = 6  # at the end of every schedule key
_AS_SEED = 2**16 - 1  # in place of the number of domains that link to a site


class Seed(Struct, array_like=True):
    url: str
    try_http: bool = False  # it was given without a scheme
    hops: int = 0  # redirects that led here from a seed that the user gave


class NewSeed(Struct):
    site: str
    domain: str
    host: str
    seed: Seed
    typed_ports: list[int] = []  # open to the guard, since the user typed the address


class Watch(Struct, array_like=True):
    """A URL that is checked on its own schedule, outside of its site's visits."""

    seed: Seed
    every: float | None  # None for one check only
    due_at: float = 0
    version: int = 0  # differs after each change by the user
    is_seed: bool = True  # False for an entry of another site's watched feed, to which the URL rules apply
    failures: int = 0  # of one that is for one check only


class Watching(Struct, array_like=True):
    """What a site's record says of its watches."""

    count: int = 0  # of those that repeat
    due_at: float | None = None  # the first of them
    is_due: bool = False  # so its next turn is a check
    timer: bytes = b""  # its key among the timers
    is_unfinished: bool = False  # its last check, which goes on before another begins
    in_line_since: float = 0


class Checked(Struct):
    """What a turn has done for a site's watches."""

    watches: list[Watch]  # each with the time at which it was handed out as its `due_at`
    is_finished: bool
    goes_on: bool = False  # the next turn is a check too, as soon as the site's pace allows
    unanswered: list[str] = []  # the URLs of watches


class Block(Struct, array_like=True):
    key: str  # a site, a site with the start of a path, an address or a network
    kind: Literal["site", "prefix", "network"]
    what: str  # as it is shown
    since: float = 0
    note: str = ""

    @property
    def site(self) -> str:
        return self.key.partition("/")[0]


def keys_over(site: str) -> list[str]:
    """Those of the blocks that would cover all of a site: its root as a prefix, and each domain that it is in."""
    host, colon, port = site.rpartition(":") if ":" in site and not site.endswith("]") else (site, "", "")
    domains = [host] + [host[index + 1 :] for index, character in enumerate(host) if character == "."]
    return [site + "/", *domains, *(domain + colon + port for domain in domains if port)]


class ExtraHosts(Struct, array_like=True):
    """What a visit turned out to need beside the hosts that the site queue knows."""

    alias_host: str | None = None  # the site's own, with or without www.
    other_site: str | None = None  # where a robots.txt redirects to
    other_host: str | None = None

    @property
    def hosts(self) -> list[str]:
        return [host for host in (self.alias_host, self.other_host) if host]


class History(Struct):
    """What the visits have left. It is all that the holder of a site may change."""

    state: State = "waiting"
    due_at: float = 0
    revisit_at: float | None = 0  # when a new visit begins; None while one is under way
    last_visit: int | None = None
    visit_seconds: float | None = None
    mean_response_seconds: float | None = None
    requests: int = 0  # spent of the last visit's budget
    doublings: int = 0  # of --revisit; below zero they are halvings
    last_error: str | None = None
    failures: int = 0  # turns that failed since the last finished visit
    unfinished: bool = False  # the budget ran out
    dns_strikes: int = 0
    interrupted_at: float = 0  # a crash or an outage cut its last turn short, and a request may have gone unrecorded
    crashes: int = 0  # workers in a row that died with it before it got any further
    progress: int = 0  # how far it had got by then
    extra_hosts: ExtraHosts = field(default_factory=ExtraHosts)
    ended_at: float = 0  # when the latest visit first ended; a new seed may take it up again
    is_recrawl: bool = False  # so no good page rests in its next visit
    checks_from: float = 0  # no check begins earlier
    check_failures: int = 0  # in a row
    check_error: str | None = None
    late_seconds: float = 0  # that it took to show life, if its last turn had lost its slot by then

    def shifted(self, seconds: int) -> "History":
        """By a clock that is so far ahead. Zero, which stands for at once or never, stays."""
        return replace(
            self,
            due_at=self.due_at and self.due_at + seconds,
            revisit_at=self.revisit_at and self.revisit_at + seconds,
            last_visit=self.last_visit and self.last_visit + seconds,
            interrupted_at=self.interrupted_at and self.interrupted_at + seconds,
            ended_at=self.ended_at and self.ended_at + seconds,
            checks_from=self.checks_from and self.checks_from + seconds,
        )


class SiteTotals(NamedTuple):
    """What a machine of a shared crawl had of a site when its last turn ended."""

    pages: int
    stored_bytes: int
    queued: int
    requests: int = 0
    wasted: int = 0

    @classmethod
    def of(cls, state: SiteState | None) -> "SiteTotals | None":
        """None if the server has never answered it, so that any machine will do next time."""
        return cls.in_state(state) if state and (state.stored_bytes or state.stats.responses) else None

    @classmethod
    def in_state(cls, state: SiteState | None) -> "SiteTotals":
        state = state or SiteState()
        return cls(
            state.pages, state.stored_bytes + (state.queue_bytes or 0), state.queued, state.requests, state.wasted
        )


class SitePace(Struct):
    """What a site has asked for beyond --delay, on its way between the machines of a shared crawl."""

    site: str
    ready_at: float
    crawl_delay: float


class Site(Struct):
    name: str
    domain: str
    order: int  # of arrival
    priority: int = 0
    seed: Seed | None = None  # its first
    in_scope: bool = True
    hosts: list[str] = []
    typed_ports: list[int] = []
    entry_urls: list[str] = []
    linkers: bytes = b""  # hashes of the domains that link here
    visit: int = 0  # the number of the latest
    recrawl: int = 0  # the number of the latest --recrawl that has reached it
    woken: bool = False  # it gained a seed while it was held
    history: History = field(default_factory=History)
    schedule_key: bytes = b""  # its key in the schedule
    blocked_by: str = ""  # the key of a block
    machine: int = 0  # in a shared crawl, the one that has its pages and URL queue
    totals: SiteTotals | None = None
    watching: Watching | None = None
    checked: Checked | None = None  # on its way back to the queue, and never stored
    score: float | None = None  # the highest that a plug-in has given a link to it

    @property
    def is_check_due(self) -> bool:
        return self.watching is not None and self.watching.is_due

    def is_only_for_check(self, now: float) -> bool:
        """Of its next turn. A visit that only waits for the site's pace has its share of that too."""
        history = self.history
        is_visit_due = history.due_at <= now or (history.revisit_at is None and not history.failures)
        return self.is_check_due and not is_visit_due

    @property
    def state(self) -> State:
        return "blocked" if self.blocked_by else self.history.state if self.in_scope else "found"

    @property
    def contacted(self) -> list[str]:
        """The sites that its next turn may ask: itself, and one that has its robots.txt or a sitemap."""
        return [name for name in (self.name, self.history.extra_hosts.other_site) if name]

    @property
    def linked_from(self) -> int:
        return len(self.linkers) // LINKER_BYTES

    def budget(self, per_visit: int, per_link: int | None) -> int:
        """A site that only its own domain links to, or only links that earn no credit, counts as having one link."""
        return min(per_visit, per_link * max(1, self.linked_from)) if per_link and not self.seed else per_visit

    @property
    def kind(self) -> Kind:
        if self.is_check_due:
            return "check"
        if self.history.last_visit is None:
            return "first"
        return "continued" if self.history.revisit_at is None else "revisit"

    @property
    def rank(self) -> tuple[int, int]:
        """Among due sites of one kind, the lowest goes first."""
        if by_score := self.score_key:
            links = _AS_SEED - 1 if (self.score or 0) > 0 else 0  # before all unscored found sites, or behind them
            return first_rank(self.priority, links), int.from_bytes(by_score + self.order.to_bytes(ORDER_BYTES))
        if self.kind == "first":
            return first_rank(self.priority, None if self.seed else self.linked_from), self.order
        # Sites that come due again and again would starve all of a lower priority, so it is only a head start.
        due_at = self.watching.in_line_since if self.watching and self.watching.is_due else self.history.due_at
        return int((due_at - self.priority * HEAD_START_SECONDS) * 1000), self.order

    @property
    def score_key(self) -> bytes:
        """What stands between its rank and its order in a schedule key. It sorts behind any order."""
        if not self.score or self.seed or self.kind != "first":
            return b""
        return b"\xff" + highest_first(self.score) + (_AS_SEED - self.linked_from).to_bytes(2)


def first_rank(priority: int, linked_from: int | None) -> int:
    """Within a priority, seeds (None) stand before found sites."""
    return -(priority * 2**16 + (_AS_SEED if linked_from is None else linked_from))


class RoundRobin:
    """Chooses a kind of visit: by priority, and among equals each in turn. None is passed over for long."""

    def __init__(self) -> None:
        self._passed_over = dict.fromkeys(KINDS, 0)

    def choose(self, best_priority: dict[Kind, int]) -> Kind:
        longest = max(best_priority, key=self._passed_over.__getitem__)
        if self._passed_over[longest] >= MAX_PASSED_OVER:
            return longest
        return max(best_priority, key=lambda kind: (best_priority[kind], self._passed_over[kind]))

    def took(self, kind: Kind, waiting: Iterable[Kind]) -> None:
        for other in waiting:
            self._passed_over[other] += 1
        self._passed_over[kind] = 0
