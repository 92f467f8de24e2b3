"""All that the supervisor asks of a site queue, in LMDB or in PostgreSQL. Each call is one transaction."""

from collections.abc import Mapping
from typing import Protocol

from storage.counters import Counters
from storage.frontier.records import FoundLinks
from storage.sites.records import Kind, Seed, Site, State


class SiteCounts(Protocol):
    def counts(self) -> dict[State, int]: ...

    def counters(self) -> Counters:
        """Of the sites and links that never reached a worker of this machine."""


class SiteQueue(Protocol):
    machine: int  # this one's number in a shared crawl, else 0

    def claim(self, most: int, now: float, above: Mapping[Kind, int]) -> list[Site]:
        """The best due sites, held until released or parked. Of a kind in `above`, only those of higher priority."""

    def begin(self, names: list[str], now: float) -> list[tuple[Site, list[Seed]]]:
        """Marks held sites as being visited, and returns them as they are now."""

    def renew(self, now: float) -> list[Site]:
        """To be called each second. Returns sites whose priority was changed while they were held."""

    def recover(self, now: float) -> bool:
        """Frees the sites that the caller held when it last failed. False if there were none."""

    def release(self, sites: list[Site], counters: Counters) -> None:
        """Takes held sites back, each with its new history and any block that was found on its addresses."""

    def park(self, names_and_caps: list[tuple[str, str]]) -> None:
        """Sets held sites aside until their crowded address or domain asks for more."""

    def unpark(self, wanted_by_cap: dict[str, int]) -> dict[str, list[Site] | None]:
        """The best parked sites of each place, held again. None for a place at which no site was parked."""

    def parked_caps(self) -> list[str]: ...

    def credit(self, found: list[FoundLinks], drained: list[int]) -> list[Site]:
        """Adds or credits sites, and notes how far each outbox is drained. Returns the held sites that changed."""

    def drained(self) -> list[int]: ...
