"""Everything that the supervisor and its children say to each other."""

from msgspec import Struct

from crawler.page.http import TunnelState
from crawler.page.plugin_calls import Plugin
from crawler.settings.model import Settings
from crawler.visit.events import Log, PutAside, Tell
from crawler.visit.turn import Assignment, TurnReport
from crawler.web.urls import Origin
from storage.sites.records import SitePace


class Boot(Struct):
    """The first message to each child. When the settings change, a worker is sent the new `Settings` alone."""

    directory: str
    settings: Settings
    own_addresses: list[str]
    dns_port: int
    booted_at: float  # by the crawl's time
    run_began: float
    plugin: Plugin | None = None


class Assign(Struct):
    assignment: Assignment
    drained: list[int]  # how far each shard's outbox has been read, and may be trimmed


class Conditions(Struct):
    """Sent to a worker before its first site, and whenever they change."""

    is_contended: bool = False  # other sites are waiting
    permit_until: float = 0  # no request may leave later, since the sites may soon be another machine's
    max_bandwidth: int | None = None
    proxy_addresses: list[str] = []
    slots: int = 0  # of this worker
    rate: float | None = None
    answer_seconds: int = 0  # for which a server that has connected may be silent, and keep its slot


class BytesGranted(Struct):
    """For a BytesWanted."""

    count: int


class RequestsGranted(Struct):
    """For a RequestsWanted."""

    count: int


class Blame(Struct):
    """For a PendingFailure."""

    case: int
    is_our_fault: bool


class Cancel(Struct):
    """These visits are to send nothing more, and end their turns."""

    sites: list[str]
    drops_answers: bool  # that are under way


class Stop(Struct):
    pass


class Hello(Struct):
    pid: int


class WorkerStats(Struct):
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
    at_plugin: int = 0  # visits that wait for it
    plugin_pid: int = 0
    at_rate: int = 0  # visits that wait for --rate
    busy_share: float = 0  # of its time, which counts the waits for a core and for the disk too
    first_answers: list[float] = []  # the seconds that each took, for the turns that have had theirs since


class PendingFailure(Struct):
    """A request that got no answer, or no whole one. Its worker keeps it back until it is judged."""

    case: int
    host: str | None  # None if the state of DNS says nothing about it
    addresses: list[str]
    began_at: float
    ended_at: float
    tunnel: TunnelState | None = None
    origin: Origin | None = None
    words: str = ""


class TunnelOpened(Struct):
    """The proxy has worked, at that time or later."""

    origin: Origin
    at: float


class SlotChange(Struct):
    """A turn has given its slot up, since its site is silent, or has taken one again."""

    site: str
    is_held: bool


class BytesWanted(Struct):
    """The worker has spent its part of --max-bandwidth."""

    debt: int


class RequestsWanted(Struct):
    """The worker has spent its part of --rate."""


ToSupervisor = (
    Hello
    | WorkerStats
    | PendingFailure
    | TunnelOpened
    | SlotChange
    | BytesWanted
    | RequestsWanted
    | TurnReport
    | PutAside
    | SitePace
    | Log
    | Tell
    | Exception
)
