"""Shares the slots evenly between checks and visits while both wait, and ends visits' turns to make way for checks.

A check takes seconds and a visit's turn up to ten minutes, so taking turns would leave the checks next to no time.
"""

from math import ceil

from crawler.supervisor.ready_sites import ReadySite, ReadySites

MIN_TURN_SECONDS = 10  # that a visit has, before it makes way for another site's check
MAX_DEBT_SECONDS = 100  # for each slot, which is about the longest that a check takes


class CheckShare:
    def __init__(self, slots: int, now: float) -> None:
        self._slots, self._counted_at = slots, now
        self._most_credit = self._credit = float(slots * MIN_TURN_SECONDS)  # in slot-seconds, that checks have in hand
        self._checks: set[str] = set()  # these four hold sites, from the beginning of their turn to its end
        self._visits: dict[str, tuple[float, list[str]]] = {}  # oldest first: when it began, and its caps
        self._ending: set[str] = set()
        self._untold: set[str] = set()  # of those

    @property
    def has_visits(self) -> bool:
        return bool(self._visits or self._ending)

    @property
    def slots_owed(self) -> int:
        """To checks, beyond those that they hold."""
        return max(0, ceil(self._slots / 2) - len(self._checks)) if self._credit > 0 else 0

    def change_slots(self, slots: int, now: float) -> None:
        self._count(now)
        self._credit *= slots / self._slots
        self._slots, self._most_credit = slots, slots * MIN_TURN_SECONDS

    def began(self, ready: ReadySite, now: float) -> None:
        self._count(now)
        if ready.site.is_check_due:
            self._checks.add(ready.site.name)
        else:
            self._visits[ready.site.name] = now, ready.caps

    def ended(self, site: str, now: float) -> None:
        self._count(now)
        self._visits.pop(site, None)
        for sites in self._checks, self._ending, self._untold:
            sites.discard(site)

    def end_visit(self, site: str) -> None:
        """If that is what its turn is."""
        if self._visits.pop(site, None):
            self._ending.add(site)
            self._untold.add(site)

    def make_way(self, ready_sites: ReadySites, free_slots: int, now: float) -> None:
        """Ends the longest turns, where checks wait for their slots or their caps."""
        self._count(now)
        slots = min(self.slots_owed, ready_sites.ready_checks) - free_slots - len(self._ending)
        caps = ready_sites.caps_that_hold_checks() if self.slots_owed and not self._ending else set()
        for site, (began, its_caps) in list(self._visits.items()) if slots > 0 or caps else ():
            if now >= began + MIN_TURN_SECONDS and (slots > 0 or not caps.isdisjoint(its_caps)):
                self.end_visit(site)
                slots, caps = slots - 1, caps.difference(its_caps)

    def take_turns_to_end(self) -> set[str]:
        """Their visits go on in another turn."""
        untold, self._untold = self._untold, set()
        return untold

    def _count(self, now: float) -> None:
        credit = self._credit + (self._slots - 2 * len(self._checks)) * (now - self._counted_at)
        self._credit, self._counted_at = max(-self._slots * MAX_DEBT_SECONDS, min(credit, self._most_credit)), now
