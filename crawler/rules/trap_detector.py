"""Leaves endless families of URLs by what they yield.

A page is fruitful if it has a passage that this visit has not met. A pattern of URLs runs dry after many barren
pages in a row. A link is refused only if it stood on a barren page, and its pattern and that page's family are dry.
So whatever a fruitful page, a seed or a sitemap names is fetched, however little it says.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from crawler.web import url_patterns
from crawler.web.passages import Gists, passages
from crawler.web.url_patterns import GROWING, Pattern, Suspicion
from storage.frontier.records import QueueEntry
from storage.frontier.site_state import SiteState, VisitState

BARREN_PAGES = 1000  # in a row, of one pattern or of the whole site
BARREN_SUSPECT_PAGES = 60
SUSPECT_DEPTH = 20  # a site's menus are not this deep, only its chains
MAX_PATTERNS = 1000
MAX_REFUSALS = 32  # patterns
SKETCH_BITS = 2**17
MAX_SKETCHED = 40_000  # then it starts empty again, before too many new passages pass for old ones
PASSAGES_AFTER_NEWS = 100  # new ones; the rest of the page is not read
_DRY = BARREN_PAGES * BARREN_SUSPECT_PAGES
_WHOLE_SITE = ""


class Traps:
    def __init__(self, state: SiteState, visit_state: VisitState) -> None:
        self._state, self._visit_state = state, visit_state

    def weigh(self, entry: QueueEntry, utf8: bytes, links: list[QueueEntry]) -> list[QueueEntry]:
        """Judges a page, and marks those of its links that are provisional with the pattern that they depend on."""
        regrows = url_patterns.regrows(entry.url, [link.url for link in links])
        pattern = GROWING if regrows else _pattern_of(entry)
        source = "" if self._is_fruitful(entry, pattern, utf8) else pattern.family
        narrows, below = url_patterns.narrowing(entry.url), url_patterns.directory_of(entry.url) + "/"

        def marked(link: QueueEntry) -> QueueEntry:
            if narrows(link.url):  # even a fruitful page has more facets than things to show
                return replace(link, source=_pattern_of(link).name)
            is_growing = regrows and url_patterns.directory_of(link.url).startswith(below)
            return replace(link, source=source, is_growing=is_growing) if source or is_growing else link

        return list(map(marked, links))

    def refuse(self, entry: QueueEntry) -> bool:
        if not entry.source:
            return False
        if self._is_dry(entry.source) and self._is_dry((pattern := _pattern_of(entry)).name):
            self._note_refusal(entry.url, pattern.family)
        elif self._is_dry(_WHOLE_SITE):
            self._note_refusal(entry.url, _WHOLE_SITE)
        else:
            return False
        return True

    def _note_refusal(self, url: str, dry_family: str) -> None:
        """For `why`."""
        name = url_patterns.pattern_of(url).name
        self._state.traps.pop(name, None)
        self._state.traps[name] = dry_family
        if len(self._state.traps) > MAX_REFUSALS:
            del self._state.traps[next(iter(self._state.traps))]

    def _is_fruitful(self, entry: QueueEntry, pattern: Pattern, utf8: bytes) -> bool:
        """If so, the pattern that led to the page gets the credit too."""
        visit_state = self._visit_state
        if not visit_state.sketch or visit_state.sketched > MAX_SKETCHED:
            visit_state.sketch, visit_state.sketched = bytearray(SKETCH_BITS // 8), 0
        suspicion = max(pattern.suspicion, Suspicion.SUSPECT if entry.depth > SUSPECT_DEPTH else Suspicion.NONE)
        if self._has_news(utf8, Gists(entry.url, suspicion), suspicion):
            for name in pattern.family, pattern.name, entry.source, _WHOLE_SITE:
                self._visit_state.dryness.pop(name, None)
            return True
        for name in dict.fromkeys([pattern.family, pattern.name]):
            self._dry(name, _DRY // (BARREN_SUSPECT_PAGES if suspicion else BARREN_PAGES))
        self._dry(_WHOLE_SITE, _DRY // BARREN_PAGES)
        return False

    def _is_dry(self, name: str) -> bool:
        return self._visit_state.dryness.get(name, 0) >= _DRY

    def _dry(self, name: str, by: int) -> None:
        dryness = self._visit_state.dryness
        dryness[name] = dryness.pop(name, 0) + by
        if len(dryness) > MAX_PATTERNS:
            del dryness[next(iter(dryness))]  # the one met longest ago

    def _has_news(self, utf8: bytes, gists: Gists, suspicion: Suspicion) -> bool:
        """It reads on after the first, so that a later page cannot pass the same off as new."""
        unmet = self._unmet(passages(utf8))
        has_news = any(self._news_in(passage, gists) for passage in unmet)
        for passage in islice(unmet, PASSAGES_AFTER_NEWS):
            if suspicion:  # gists are dear, and elsewhere it is enough to know the passage when it is quoted
                self._news_in(passage, gists)
        return has_news

    def _news_in(self, passage: str, gists: Gists) -> list[str]:
        return list(self._unmet(f"<{gist}" for gist in gists.of(passage)))

    def _unmet(self, texts: Iterable[str]) -> Iterator[str]:
        """Each counts as met once it is yielded. One bit stands for all texts with its hash."""
        visit_state, sketch = self._visit_state, self._visit_state.sketch
        for text in texts:
            index = xxh3_64_intdigest(text.encode()) % SKETCH_BITS
            if not sketch[index >> 3] & (bit := 1 << (index & 7)):
                sketch[index >> 3] |= bit
                visit_state.sketched += 1
                yield text


def _pattern_of(entry: QueueEntry) -> Pattern:
    return GROWING if entry.is_growing else url_patterns.pattern_of(entry.url)
