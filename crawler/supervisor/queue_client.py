"""How the scheduler reaches the site queue, whose answers may come later. `cluster/client.py` is the shared one's."""

from collections.abc import Callable, Iterable
from math import inf
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from crawler.process import clock
from crawler.rules.scope import REACH
from crawler.settings.model import Settings
from crawler.supervisor.ready_sites import ReadySite
from storage.counters import Counters
from storage.live import Live
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.own_settings import OwnSettings
from storage.sites.queue import Turn
from storage.sites.queue_settings import QueueSettings
from storage.sites.records import Block, Site, SitePace

if TYPE_CHECKING:  # it needs the extra
    from storage.sites.postgres.leased_queue import LeasedQueue

Result = TypeVar("Result")
Then = Callable[[Result, float], object]  # is handed an answer, and the time at which it is delivered


class Lease(NamedTuple):
    """This machine's right to visit the sites that it holds. On one machine it never ends."""

    until: float = inf  # by when every request must have left
    blocks_version: int = 0
    trouble: str | None = None  # why the queue cannot be reached
    is_shared: bool = False
    is_backlogged: bool = False  # found sites reach the queue more slowly than turns end
    others_are_idle: bool = False  # while this machine has no free slot


class Begun(NamedTuple):
    turns: list[Turn]
    refused: dict[str, str]  # sites, each with a cap that other machines have filled
    paces: dict[str, SitePace]  # that other machines have learnt


class Returned(Struct):
    """What the scheduler has to give back to the queue."""

    visited: list[Site] = []
    unvisited: list[Site] = []
    counters: Counters = field(default_factory=Counters)
    paces: list[SitePace] = []


class QueueClient(Protocol):
    """`queue`, `begin` and `caps_with_room` may block, so they are used only through `call`."""

    @property
    def queue(self) -> "LocalSiteQueue | LeasedQueue": ...

    def begin(self, admitted: list[ReadySite], now: float) -> Begun: ...

    def caps_with_room(self, caps: list[str]) -> list[str]: ...

    def call(self, kind: str, work: Callable[[], Result], then: Then[Result], now: float) -> None:
        """Calls are answered in order."""

    def is_pending(self, kind: str) -> bool: ...

    def wait_for(self, kind: str, deadline: float) -> bool:
        """False if the time is up, or the queue is away."""

    def poll(self, live: Live, free_slots: int, is_idle: bool, now: float) -> Lease:
        """Delivers the answers that have come, and renews the lease. Other machines are told the arguments."""

    def blocks(self) -> Iterable[Block]: ...

    def change_settings(self, settings: Settings) -> None: ...

    def release(self, returned: Returned, drained: list[int], now: float) -> None: ...

    def next_due(self, credited_at: float, now: float) -> float | None:
        """When the first site is due. `credited_at` is when found sites last reached the queue."""

    def leave(self, deadline: float) -> None: ...


class LocalClient:
    """The queue in the crawl directory, which answers at once."""

    def __init__(self, queue: LocalSiteQueue) -> None:
        self.queue, self.blocks = queue, queue.blocks

    def begin(self, admitted: list[ReadySite], now: float) -> Begun:
        return Begun(self.queue.begin([ready.site.name for ready in admitted], now), {}, {})

    def caps_with_room(self, caps: list[str]) -> list[str]:
        return caps

    def call(self, kind: str, work: Callable[[], Result], then: Then[Result], now: float) -> None:
        then(work(), now)

    def is_pending(self, kind: str) -> bool:
        return False

    def wait_for(self, kind: str, deadline: float) -> bool:
        return clock.now() < deadline

    def poll(self, live: Live, free_slots: int, is_idle: bool, now: float) -> Lease:
        return Lease(blocks_version=self.queue.blocks_version())

    def change_settings(self, settings: Settings) -> None:
        self.queue.adopt(replace(queue_settings_of(settings), recrawl=False))

    def release(self, returned: Returned, drained: list[int], now: float) -> None:
        self.queue.release(returned.visited + returned.unvisited, returned.counters)

    def next_due(self, credited_at: float, now: float) -> float | None:
        return self.queue.next_due()

    def leave(self, deadline: float) -> None:
        """The directory's lock is all that it holds."""


def queue_settings_of(settings: Settings) -> QueueSettings:
    budgets, revisits = settings.of_sites("pages_per_visit"), settings.of_sites("revisit")
    return QueueSettings(
        REACH[settings.scope],
        settings.pages_per_visit,
        settings.max_subdomains,
        settings.recrawl,
        settings.pages_per_link,
        settings.revisit,
        frozenset(OwnSettings(site, budgets.get(site), revisits.get(site)) for site in budgets | revisits),
    )


def ignore(answer: object, now: float) -> None:
    pass
