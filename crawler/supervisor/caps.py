"""Places: a site is visited only while it holds its own, one in its domain and one on each of its addresses."""

from collections import Counter, deque
from collections.abc import Iterable

from crawler.settings.model import Settings

_SITE, _DOMAIN = "site ", "domain "


def site_place(site: str) -> str:
    return _SITE + site


def domain_place(domain: str) -> str:
    return _DOMAIN + domain


class Places:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._taken: Counter[str] = Counter()
        self._resting: deque[tuple[float, str]] = deque()
        self.shut: set[str] = set()  # filled by other machines

    def capacity(self, place: str) -> int:
        if place.startswith(_SITE):
            return 1
        return self._settings.sites_per_domain if place.startswith(_DOMAIN) else self._settings.sites_per_address

    def first_full(self, places: Iterable[str]) -> str | None:
        return next((place for place in places if self._is_full(place)), None)

    def take(self, places: Iterable[str]) -> None:
        self._taken.update(places)

    def give_back(self, places: Iterable[str], now: float) -> None:
        """Without a rest, a string of tiny sites on one address would be fetched with no delay between them."""
        self._resting.extend((now + self._settings.delay, place) for place in places)

    def give_back_unused(self, places: Iterable[str]) -> None:
        self._resting.extendleft((0, place) for place in places)

    def rested(self, now: float) -> list[str]:
        """The places that have just come free."""
        freed = []
        while self._resting and self._resting[0][0] <= now:
            place = self._resting.popleft()[1]
            self._taken[place] -= 1
            if not self._taken[place]:
                del self._taken[place]
            freed.append(place)
        return freed

    def _is_full(self, place: str) -> bool:
        return self._taken[place] >= self.capacity(place) or place in self.shut
