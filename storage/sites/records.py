"""What the site queue holds. Records are packed by position: add fields at the end, with a default."""

from dataclasses import dataclass, field
from typing import Literal

State = Literal["waiting", "visiting", "done", "failed", "blocked", "found"]
Reach = Literal["web", "domain", "seeds"]  # which sites are in scope
Kind = Literal["first", "continued", "revisit"]

STATES: tuple[State, ...] = ("waiting", "visiting", "done", "failed", "blocked", "found")
KINDS: tuple[Kind, ...] = ("first", "continued", "revisit")
SEED_PRIORITY = 100
LINKER_BYTES = 4


@dataclass(slots=True)
class Seed:
    url: str
    try_http: bool = False  # it was given without a scheme
    hops: int = 0  # redirects that led here from a seed that the user gave


@dataclass(slots=True)
class NewSeed:
    site: str
    domain: str
    host: str
    seed: Seed
    typed_ports: list[int] = field(default_factory=list)  # open to the guard, since the user typed the address


@dataclass(slots=True)
class Needs:
    """What a visit turned out to need beside the hosts that the site queue knows."""

    twin_host: str | None = None  # the site's own, with or without www.
    other_site: str | None = None  # where a robots.txt redirects to
    other_host: str | None = None

    @property
    def hosts(self) -> list[str]:
        return [host for host in (self.twin_host, self.other_host) if host]


@dataclass(slots=True)
class History:
    """What the visits have left. It is all that the holder of a site may change."""

    state: State = "waiting"
    due_at: float = 0
    revisit_at: float | None = 0  # when a new visit begins; None while one is under way
    last_visit: float | None = None
    visit_seconds: float | None = None
    mean_response_seconds: float | None = None
    last_error: str | None = None
    requests: int = 0  # spent of the last visit's budget
    unfinished: bool = False  # that budget ran out
    failures: int = 0  # turns that failed since the last finished visit
    crashes: int = 0
    dns_strikes: int = 0
    interrupted: bool = False  # its last request may have gone unrecorded
    needs: Needs = field(default_factory=Needs)


@dataclass(slots=True)
class Site:
    name: str
    domain: str
    order: int  # of arrival
    priority: int = 0
    is_seed: bool = False
    in_scope: bool = True
    hosts: list[str] = field(default_factory=list)
    typed_ports: list[int] = field(default_factory=list)
    entry_urls: list[str] = field(default_factory=list)
    linkers: bytes = b""  # hashes of the domains that link here
    visit: int = 0  # the number of the latest
    woken: bool = False  # it gained a seed while it was held
    history: History = field(default_factory=History)
    slot: bytes = b""  # its key in the schedule

    @property
    def state(self) -> State:
        return self.history.state if self.in_scope else "found"

    @property
    def linked_from(self) -> int:
        return len(self.linkers) // LINKER_BYTES

    @property
    def kind(self) -> Kind:
        if self.history.last_visit is None:
            return "first"
        return "continued" if self.history.revisit_at is None else "revisit"

    @property
    def rank(self) -> tuple[int, int, int]:
        """Among due sites of one kind, the lowest goes first."""
        if self.kind != "first":
            return -self.priority, int(self.history.due_at * 1000), self.order
        return -self.priority, -(2**31) if self.is_seed else -self.linked_from, self.order


class Turns:
    """Chooses a kind of visit: the highest priority first, and among equals each in turn, so that none starves."""

    def __init__(self) -> None:
        self._kinds = list(KINDS)

    def choose(self, best_priority: dict[Kind, int]) -> Kind:
        kind = max((kind for kind in self._kinds if kind in best_priority), key=best_priority.__getitem__)
        self._kinds.remove(kind)
        self._kinds.append(kind)
        return kind
