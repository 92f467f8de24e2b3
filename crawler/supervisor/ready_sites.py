"""The sites that the supervisor holds between the site queue and a worker, and which of them goes next.

Only a few sites may wait here for any one place. The rest are parked in the site queue, so that 100,000 sites on
one address neither fill the memory nor hide the site behind them.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from crawler.rules.address_guard import Pin, address_place
from crawler.settings.model import Settings
from crawler.supervisor.caps import Places, domain_place, site_place
from storage.sites.records import KINDS, Kind, Site, Turns

CROWD_PER_PLACE = 8  # sites that may wait, for each that a place admits
MIN_READY = 16
LOOKAHEAD = 256  # sites being resolved, beyond one for each slot
MAX_RESOLVING = 2000  # at four questions each, just under what the DNS cache takes on at once
PLACES_FED_AT_ONCE = 32
STALE_SECONDS = 3600  # then a site's addresses are looked up again


@dataclass(slots=True)
class Guest:
    site: Site
    places: list[str] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    stage: Literal["resolving", "ready", "blocked"] = "resolving"
    was_parked: bool = False
    resolved_at: float = float("inf")

    @property
    def line(self) -> tuple[Kind | None, int]:
        """The lobby keeps enough ready sites of each kind, and of those that were parked."""
        return (None, 0) if self.was_parked else (self.site.kind, self.site.priority)


class Lobby:
    def __init__(self, settings: Settings) -> None:
        self.stages: Counter[str] = Counter()
        self._slots, self._enough = settings.slots, max(MIN_READY, settings.slots)
        self._lines: Counter[tuple[Kind | None, int]] = Counter()  # of the ready guests
        self._places = Places(settings)
        self._guests: dict[str, Guest] = {}
        self._ready: dict[Kind, list[tuple[tuple[int, int], str]]] = {kind: [] for kind in KINDS}
        self._turns = Turns()
        self._blocked: dict[str, list[Guest]] = {}
        self._crowd: Counter[str] = Counter()  # the guests that need each place
        self._parked_places: dict[str, None] = {}  # the one fed longest ago stands first
        self._to_park: list[tuple[str, str]] = []

    @property
    def is_empty(self) -> bool:
        return not (self._guests or self._parked_places or self._to_park)

    @property
    def room(self) -> int:
        """How many more sites to take from the site queue now."""
        return max(0, min(LOOKAHEAD + self._slots, MAX_RESOLVING) - self.stages["resolving"])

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

    def arrive(self, site: Site, recalled_by: str | None = None) -> bool:
        """True if the site stays, and is to be resolved."""
        guest = self._guests[site.name] = Guest(site, was_parked=bool(recalled_by))
        self._count(guest, 1)
        return self._join_crowds(guest, [domain_place(site.domain), *filter(None, [recalled_by])])

    def resolved(self, name: str, pins: list[Pin], now: float) -> None:
        guest = self._guests[name]
        guest.pins, guest.resolved_at = pins, now
        addresses = [address_place(address) for pin in pins for address in pin.addresses]
        sites = [site_place(site) for site in (name, guest.site.history.needs.other_site) if site]
        if self._join_crowds(guest, [domain_place(guest.site.domain), *addresses, *sites]):
            self._make_ready(guest)

    def update(self, site: Site) -> None:
        """Takes note of a waiting site's new rank."""
        if guest := self._guests.get(site.name):
            self._count(guest, -1)
            has_moved, guest.site = site.rank != guest.site.rank, site
            self._count(guest, 1)
            if has_moved and guest.stage == "ready":
                self._make_ready(guest)

    def remove(self, name: str) -> Guest:
        guest = self._guests.pop(name)
        self._count(guest, -1)
        self._leave_crowds(guest)
        return guest

    def remove_all(self) -> list[Site]:
        self._blocked.clear()
        return [self.remove(name).site for name in list(self._guests)]

    def remove_stale(self, now: float) -> list[Site]:
        return [guest.site for guest in self.remove_resolved(lambda it: now > it.resolved_at + STALE_SECONDS)]

    def remove_resolved(self, must_go: Callable[[Guest], object]) -> list[Guest]:
        names = [name for name, guest in self._guests.items() if guest.stage != "resolving" and must_go(guest)]
        removed = [self.remove(name) for name in names]
        if removed:
            for kind, heap in self._ready.items():
                heap[:] = sorted(entry for entry in heap if self._is_current(kind, *entry))
            for guests in self._blocked.values():
                guests[:] = [guest for guest in guests if guest.site.name in self._guests]
        return removed

    def admit(self, most: int, now: float) -> list[Guest]:
        """The best sites whose places are free. They hold them until `departed`."""
        self._unblock(self._places.rested(now))
        admitted: list[Guest] = []
        while len(admitted) < most and (guest := self._pop_best()):
            if full := self._places.first_full(guest.places):
                self._set_stage(guest, "blocked")
                self._blocked.setdefault(full, []).append(guest)
            else:
                self._places.take(guest.places)
                self._turns.took(guest.site.kind, (kind for kind, heap in self._ready.items() if heap))
                admitted.append(self.remove(guest.site.name))
        return admitted

    def departed(self, guest: Guest, now: float) -> None:
        self._places.give_back(guest.places, now)

    def turn_back(self, guest: Guest, place: str) -> None:
        """It was admitted, but other machines have filled the place. None is admitted there until `reopen`."""
        self._places.give_back_unused(guest.places)
        self._places.shut.add(place)
        self._guests[guest.site.name] = guest
        self._crowd.update(guest.places)
        self._count(guest, 1)
        self._make_ready(guest)

    @property
    def shut_places(self) -> list[str]:
        return list(self._places.shut)

    def reopen(self, places: list[str]) -> None:
        self._places.shut.difference_update(places)
        self._unblock(places)

    def parked(self, places: Iterable[str]) -> None:
        self._parked_places |= dict.fromkeys(places)

    def take_overflow(self) -> list[tuple[str, str]]:
        """The sites to park, each with the place that is too crowded for it."""
        overflow, self._to_park = self._to_park, []
        self.parked(place for _, place in overflow)
        return overflow

    def hungry_places(self, most_sites: int) -> dict[str, int]:
        """Places with parked sites and a thin crowd, and how many sites each wants back."""
        wanted = {}
        for place in list(islice(self._parked_places, PLACES_FED_AT_ONCE)):
            if most_sites <= 0 or self._lines[None, 0] >= self._enough:
                break
            self._parked_places[place] = self._parked_places.pop(place)
            if self._crowd[place] <= self._crowd_limit(place) // 2:
                wanted[place] = min(most_sites, self._crowd_limit(place) - self._crowd[place])
                most_sites -= wanted[place]
        return wanted

    def emptied(self, place: str) -> None:
        del self._parked_places[place]

    def _unblock(self, places: list[str]) -> None:
        for place in places:
            for waiting in self._blocked.pop(place, ()):
                self._make_ready(waiting)

    def _crowd_limit(self, place: str) -> int:
        return CROWD_PER_PLACE * self._places.capacity(place)

    def _join_crowds(self, guest: Guest, places: list[str]) -> bool:
        self._leave_crowds(guest)
        guest.places = list(dict.fromkeys(places))
        self._crowd.update(guest.places)
        crowded = next((place for place in guest.places if self._is_crowded(place, guest)), None)
        if crowded:
            self.remove(guest.site.name)
            self._to_park.append((guest.site.name, crowded))
        return not crowded

    def _is_crowded(self, place: str, guest: Guest) -> bool:
        """A newcomer may not pass the parked sites, or a steady stream of them would keep those out for good."""
        return self._crowd[place] > self._crowd_limit(place) or (place in self._parked_places and not guest.was_parked)

    def _count(self, guest: Guest, step: int) -> None:
        self.stages[guest.stage] += step
        if guest.stage == "ready":
            self._lines[guest.line] += step
            if not self._lines[guest.line]:
                del self._lines[guest.line]

    def _leave_crowds(self, guest: Guest) -> None:
        for place in guest.places:
            self._crowd[place] -= 1
            if not self._crowd[place]:
                del self._crowd[place]

    def _set_stage(self, guest: Guest, stage: Literal["ready", "blocked"]) -> None:
        self._count(guest, -1)
        guest.stage = stage
        self._count(guest, 1)

    def _make_ready(self, guest: Guest) -> None:
        self._set_stage(guest, "ready")
        heapq.heappush(self._ready[guest.site.kind], (guest.site.rank, guest.site.name))

    def _pop_best(self) -> Guest | None:
        for kind, heap in self._ready.items():
            while heap and not self._is_current(kind, *heap[0]):
                heapq.heappop(heap)
        priorities = {kind: self._guests[heap[0][1]].site.priority for kind, heap in self._ready.items() if heap}
        return self._guests[heapq.heappop(self._ready[self._turns.choose(priorities)])[1]] if priorities else None

    def _is_current(self, kind: Kind, rank: tuple[int, int], name: str) -> bool:
        guest = self._guests.get(name)
        return guest is not None and (guest.stage, guest.site.kind, guest.site.rank) == ("ready", kind, rank)
