"""Everything that the supervisor and its children say to each other."""

from dataclasses import dataclass

from crawler.settings.model import Settings
from crawler.visit.events import Log, PutAside
from crawler.visit.turn import Assignment, TurnReport
from storage.sites.records import SitePace


@dataclass(slots=True)
class Boot:
    """The first message to each child."""

    directory: str
    settings: Settings
    own_addresses: list[str]
    dns_port: int
    booted_at: float  # by the crawl's time
    run_began: float


@dataclass(slots=True)
class Assign:
    assignment: Assignment
    drained: list[int]  # how far each shard's outbox has been read, and may be trimmed


@dataclass(slots=True)
class Permit:
    """In a shared crawl no request may leave after this time, since the sites may soon be another machine's."""

    until: float


@dataclass(slots=True)
class Contended:
    """Whether other sites are waiting."""

    is_contended: bool


@dataclass(slots=True)
class Verdict:
    """On a PendingFailure."""

    case: int
    is_our_fault: bool


@dataclass(slots=True)
class Cancel:
    """These visits are to send nothing more, and end their turns."""

    sites: list[str]
    drops_answers: bool  # that are under way


@dataclass(slots=True)
class Stop:
    pass


@dataclass(slots=True)
class Hello:
    pid: int


@dataclass(slots=True)
class WorkerStats:
    """A child's heartbeat. The first eight count what happened since its last."""

    pages: int = 0
    cpu_seconds: float = 0
    commit_seconds: float = 0
    commit_bytes: int = 0
    dns_queries: int = 0
    dns_hits: int = 0
    requests: int = 0
    received_bytes: int = 0
    pacing: int = 0
    fetching: int = 0
    heard_from: str = ""  # the address that answered last
    heard_at: float = 0


@dataclass(slots=True)
class PendingFailure:
    """A request that got no answer, or no whole one. Its worker keeps it back until it is judged."""

    case: int
    host: str | None  # None if the state of DNS says nothing about it
    addresses: list[str]
    began_at: float
    ended_at: float


ToChild = Boot | Assign | Permit | Contended | Verdict | Cancel | Stop
ToSupervisor = Hello | WorkerStats | PendingFailure | TurnReport | PutAside | SitePace | Log | Exception
Message = ToChild | ToSupervisor
