"""The sites that the supervisor holds between the site queue and a worker, and which of them goes next.

Only a few sites may wait here under any one cap. The rest are parked in the site queue, so that 100,000 sites on
one address neither fill the memory nor hide the site behind them. A site of a higher priority takes the place of
one that waits.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from math import inf
from typing import Literal

from msgspec import Struct

from crawler.rules.address_guard import Pin
from crawler.settings.model import Settings
from crawler.supervisor.caps import Caps, domain_cap, site_cap
from storage.sites.records import KINDS, SEED_PRIORITY, Kind, RoundRobin, Site

WAITING_PER_VISIT = 8  # sites that may wait, for each that a cap admits
COMPARED_WITH_NEWCOMER = 64  # the latest of those, since a high cap lets thousands wait
MIN_READY = 16
RESOLVED_AHEAD = 256  # sites being resolved, beyond one for each slot
MAX_RESOLVING = 2000  # at four questions each, just under what the DNS cache takes on at once
CAPS_REFILLED_AT_ONCE = 32
STALE_SECONDS = 3600  # then a site's addresses are looked up again


class ReadySite(Struct):
    site: Site
    caps: list[str] = []
    pins: list[Pin] = []
    stage: Literal["resolving", "ready", "capped"] = "resolving"
    was_parked: bool = False
    resolved_at: float = float("inf")

    @property
    def line(self) -> tuple[Kind | None, int]:
        """Enough sites are kept ready of each kind, and of those that were parked."""
        return (None, 0) if self.was_parked else (self.site.kind, self.site.priority)


class ReadySites:
    def __init__(self, settings: Settings) -> None:
        self.stages: Counter[str] = Counter()
        self.ready_checks = 0
        self.slots = settings.slots
        self._lines: Counter[tuple[Kind | None, int]] = Counter()  # of the ready sites
        self.caps = Caps(settings)
        self._sites: dict[str, ReadySite] = {}
        self._ready: dict[Kind, list[tuple[tuple[int, int], str]]] = {kind: [] for kind in KINDS}
        self._round_robin = RoundRobin()
        self._capped: dict[str, list[ReadySite]] = {}
        self._waiting: dict[str, dict[str, ReadySite]] = {}  # by the caps that they need, and by name
        # Each with the highest priority that was parked there. The one refilled longest ago stands first.
        self._parked_caps: dict[str, int] = {}
        self._to_park: list[tuple[Site, str]] = []

    @property
    def is_empty(self) -> bool:
        return not (self._sites or self._parked_caps or self._to_park)

    @property
    def wanted(self) -> int:
        """How many more sites to take from the site queue now."""
        return max(0, min(RESOLVED_AHEAD + self.slots, MAX_RESOLVING) - self.stages["resolving"])

    def floors(self) -> dict[Kind, int]:
        """For each kind of which enough are ready, the priority that another must exceed to be worth taking."""
        floors: dict[Kind, int] = {}
        ahead: Counter[Kind] = Counter()
        for kind, priority in sorted(self._lines, key=lambda line: -line[1]):
            if kind:
                ahead[kind] += self._lines[kind, priority]
                if ahead[kind] >= self._enough:
                    floors.setdefault(kind, priority)
        return floors

    def arrive(self, site: Site, unparked_by: str | None = None) -> bool:
        """True if the site stays, and is to be resolved."""
        ready = self._sites[site.name] = ReadySite(site, was_parked=bool(unparked_by))
        self._count(ready, 1)
        return self._wait_for_caps(ready, [domain_cap(site.domain), *filter(None, [unparked_by])])

    def resolved(self, name: str, pins: list[Pin], now: float) -> None:
        ready = self._sites[name]
        ready.pins, ready.resolved_at = pins, now
        addresses = [cap for pin in pins for cap in pin.caps]
        sites = map(site_cap, ready.site.contacted)
        if self._wait_for_caps(ready, [domain_cap(ready.site.domain), *addresses, *sites]):
            self._make_ready(ready)

    def update(self, site: Site) -> None:
        """Takes note of a waiting site's new rank."""
        if ready := self._sites.get(site.name):
            self._count(ready, -1)
            has_moved, ready.site = (site.kind, site.rank) != (ready.site.kind, ready.site.rank), site
            self._count(ready, 1)
            if has_moved and ready.stage == "ready":
                self._make_ready(ready)

    def remove(self, name: str) -> ReadySite:
        ready = self._sites.pop(name)
        self._count(ready, -1)
        self._stop_waiting(ready)
        return ready

    def remove_all(self) -> list[Site]:
        self._capped.clear()
        return [self.remove(name).site for name in list(self._sites)]

    def remove_stale(self, now: float) -> list[Site]:
        return [ready.site for ready in self.remove_resolved(lambda it: now > it.resolved_at + STALE_SECONDS)]

    def remove_resolved(self, must_go: Callable[[ReadySite], object]) -> list[ReadySite]:
        names = [name for name, ready in self._sites.items() if ready.stage != "resolving" and must_go(ready)]
        removed = [self.remove(name) for name in names]
        if removed:
            for kind, heap in self._ready.items():
                heap[:] = sorted(entry for entry in heap if self._is_current(kind, *entry))
            for capped in self._capped.values():
                capped[:] = [ready for ready in capped if ready.site.name in self._sites]
        return removed

    def admit(self, most: int, now: float, checks_first: int = 0) -> list[ReadySite]:
        """The best sites whose caps have room. They count towards those until they are given back.

        So many checks go before the visits, and the others after them.
        """
        self._release_capped(self.caps.rested(now))
        admitted: list[ReadySite] = []
        while len(admitted) < most and (ready := self._pop_best(prefers_check=checks_first > 0)):
            if full := self.caps.first_full(ready.caps):
                self._set_stage(ready, "capped")
                self._capped.setdefault(full, []).append(ready)
            else:
                self.caps.take(ready.caps)
                self._round_robin.took(ready.site.kind, (kind for kind, heap in self._ready.items() if heap))
                admitted.append(self.remove(ready.site.name))
                checks_first -= ready.site.is_check_due
        return admitted

    def put_back(self, ready: ReadySite, cap: str) -> None:
        """It was admitted, but other machines have filled the cap. None is admitted there until `reopen`."""
        self.caps.give_back_unused(ready.caps)
        self.caps.full_elsewhere.add(cap)
        self._sites[ready.site.name] = ready
        self._start_waiting(ready)
        self._count(ready, 1)
        self._make_ready(ready)

    def caps_that_hold_checks(self) -> set[str]:
        return {cap for cap, capped in self._capped.items() if any(it.site.is_check_due for it in capped)}

    def reopen(self, caps: list[str]) -> None:
        self.caps.full_elsewhere.difference_update(caps)
        self._release_capped(caps)

    def change_settings(self, settings: Settings) -> None:
        self.caps.settings = settings
        self._release_capped(list(self._capped))

    def parked(self, caps: Iterable[str]) -> None:
        """By an earlier run or another machine, so their priority is a guess."""
        for cap in caps:
            self._parked_caps.setdefault(cap, SEED_PRIORITY)

    def take_overflow(self) -> list[tuple[str, str]]:
        """The sites to park, each with the cap under which too many wait."""
        overflow, self._to_park = self._to_park, []
        for site, cap in overflow:
            self._parked_caps[cap] = max(site.priority, self._parked_caps.get(cap, site.priority))
        return [(site.name, cap) for site, cap in overflow]

    def caps_to_refill(self, most_sites: int) -> dict[str, int]:
        """Caps with parked sites and few waiting ones, and how many sites each wants back."""
        wanted = {}
        for cap in list(islice(self._parked_caps, CAPS_REFILLED_AT_ONCE)):
            if most_sites <= 0 or self._lines[None, 0] >= self._enough:
                break
            self._parked_caps[cap] = self._parked_caps.pop(cap)
            if (waiting := len(self._waiting.get(cap, ()))) <= self._waiting_limit(cap) // 2:
                wanted[cap] = min(most_sites, self._waiting_limit(cap) - waiting)
                most_sites -= wanted[cap]
        return wanted

    def emptied(self, cap: str) -> None:
        del self._parked_caps[cap]

    @property
    def _enough(self) -> int:
        return max(MIN_READY, self.slots)

    def _release_capped(self, caps: list[str]) -> None:
        for cap in caps:
            for waiting in self._capped.pop(cap, ()):
                self._make_ready(waiting)

    def _waiting_limit(self, cap: str) -> int:
        return WAITING_PER_VISIT * self.caps.capacity(cap)

    def _wait_for_caps(self, ready: ReadySite, caps: list[str]) -> bool:
        self._stop_waiting(ready)
        ready.caps = list(dict.fromkeys(caps))
        self._start_waiting(ready)
        for cap in ready.caps:
            if self._has_too_many(cap, ready) and (loser := self._one_to_park(cap, ready)):
                self._park(loser, cap)
                if loser is ready:
                    return False
        return True

    def _park(self, ready: ReadySite, cap: str) -> None:
        self._to_park.append((self.remove(ready.site.name).site, cap))
        for full in self._capped.keys() & ready.caps if ready.stage == "capped" else ():
            self._capped[full] = [it for it in self._capped[full] if it is not ready]

    def _has_too_many(self, cap: str, ready: ReadySite) -> bool:
        """A newcomer may not pass its parked equals, or a steady stream of them would keep those out for good."""
        would_pass = not ready.was_parked and ready.site.priority <= self._parked_caps.get(cap, -inf)
        return would_pass or len(self._waiting[cap]) > self._waiting_limit(cap)

    def _one_to_park(self, cap: str, newcomer: ReadySite) -> ReadySite | None:
        """The last of those that it outranks, or else itself. None if they must stay, and there is still some room."""
        waiting = list(islice(reversed(self._waiting[cap].values()), COMPARED_WITH_NEWCOMER))
        if not (lower := [it for it in waiting if _outranks(newcomer.site, it.site)]):
            return newcomer
        # The resolver still needs a site that it has, and the last of a kind of visit must get its turn.
        kinds = Counter(it.site.kind for it in waiting)
        if movable := [it for it in lower if it.stage != "resolving" and kinds[it.site.kind] > 1]:
            return max(movable, key=lambda it: (-it.site.priority, it.site.rank))
        return newcomer if len(self._waiting[cap]) > 2 * self._waiting_limit(cap) else None

    def _count(self, ready: ReadySite, step: int) -> None:
        self.stages[ready.stage] += step
        if ready.stage == "ready":
            self.ready_checks += step * ready.site.is_check_due
            self._lines[ready.line] += step
            if not self._lines[ready.line]:
                del self._lines[ready.line]

    def _start_waiting(self, ready: ReadySite) -> None:
        for cap in ready.caps:
            self._waiting.setdefault(cap, {})[ready.site.name] = ready

    def _stop_waiting(self, ready: ReadySite) -> None:
        for cap in ready.caps:
            del self._waiting[cap][ready.site.name]
            if not self._waiting[cap]:
                del self._waiting[cap]

    def _set_stage(self, ready: ReadySite, stage: Literal["ready", "capped"]) -> None:
        self._count(ready, -1)
        ready.stage = stage
        self._count(ready, 1)

    def _make_ready(self, ready: ReadySite) -> None:
        self._set_stage(ready, "ready")
        heapq.heappush(self._ready[ready.site.kind], (ready.site.rank, ready.site.name))

    def _pop_best(self, *, prefers_check: bool) -> ReadySite | None:
        for kind, heap in self._ready.items():
            while heap and not self._is_current(kind, *heap[0]):
                heapq.heappop(heap)
        priorities = {kind: self._sites[heap[0][1]].site.priority for kind, heap in self._ready.items() if heap}
        preferred = {kind: it for kind, it in priorities.items() if (kind == "check") == prefers_check}
        priorities = preferred or priorities
        return self._sites[heapq.heappop(self._ready[self._round_robin.choose(priorities)])[1]] if priorities else None

    def _is_current(self, kind: Kind, rank: tuple[int, int], name: str) -> bool:
        ready = self._sites.get(name)
        return ready is not None and (ready.stage, ready.site.kind, ready.site.rank) == ("ready", kind, rank)


def _outranks(site: Site, other: Site) -> bool:
    return site.priority > other.priority and (site.kind != other.kind or site.rank < other.rank)
