"""The caps on visits at once: one for a site, and a few for a domain or an address. A cap is named by a string."""

from collections import Counter, deque
from collections.abc import Iterable
from math import inf

from crawler.settings.model import Settings

_SITE, _DOMAIN = "site ", "domain "


def site_cap(site: str) -> str:
    return _SITE + site


def domain_cap(domain: str) -> str:
    return _DOMAIN + domain


class Caps:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._taken: Counter[str] = Counter()
        self._resting: deque[tuple[float, str]] = deque()  # with the time since when
        self.full_elsewhere: set[str] = set()  # filled by other machines

    def capacity(self, cap: str) -> int:
        if cap.startswith(_SITE):
            return 1
        return self.settings.sites_per_domain if cap.startswith(_DOMAIN) else self.settings.sites_per_address

    def first_full(self, caps: Iterable[str]) -> str | None:
        return next((cap for cap in caps if self._taken[cap] >= self.capacity(cap) or cap in self.full_elsewhere), None)

    def take(self, caps: Iterable[str]) -> None:
        self._taken.update(caps)

    def give_back(self, caps: Iterable[str], now: float) -> None:
        """Without a rest, a string of tiny sites on one address would be fetched with no delay between them."""
        self._resting.extend((now, cap) for cap in caps)

    def give_back_unused(self, caps: Iterable[str]) -> None:
        self._resting.extendleft((-inf, cap) for cap in caps)

    def rested(self, now: float) -> list[str]:
        """The caps that have just gained room."""
        freed = []
        while self._resting and self._resting[0][0] + self.settings.delay <= now:
            cap = self._resting.popleft()[1]
            self._taken[cap] -= 1
            if not self._taken[cap]:
                del self._taken[cap]
            freed.append(cap)
        return freed
