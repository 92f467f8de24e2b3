"""Everything that the supervisor and its children say to each other."""

from dataclasses import dataclass

from crawler.policy.turn import Assignment, TurnReport
from crawler.settings.model import Settings


@dataclass(slots=True)
class Boot:
    directory: str
    settings: Settings
    own_addresses: list[str]
    dns_port: int


@dataclass(slots=True)
class Assign:
    assignment: Assignment
    drained: list[int]  # how far each shard's outbox has been read, and may be trimmed


@dataclass(slots=True)
class Contended:
    """Whether other sites are waiting."""

    is_contended: bool


@dataclass(slots=True)
class Stop:
    pass


@dataclass(slots=True)
class Hello:
    pid: int


@dataclass(slots=True)
class Pulse:
    """A child's heartbeat. The first five count what happened since its last."""

    pages: int = 0
    cpu_seconds: float = 0
    commit_seconds: float = 0
    dns_queries: int = 0
    dns_hits: int = 0
    pacing: int = 0
    fetching: int = 0


@dataclass(slots=True)
class Log:
    text: str


@dataclass(slots=True)
class Fatal:
    """The crawl cannot go on."""

    sentence: str


Message = Boot | Assign | Contended | Stop | Hello | Pulse | TurnReport | Log | Fatal
