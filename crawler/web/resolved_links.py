"""The links that one site's pages have had. Most are a menu's or a footer's, and need not be resolved again."""

from collections.abc import Iterable, Iterator

from crawler.web.urls import Base, origin_of

MAX_LINKS = 1024  # then it starts empty again
_MAX_CHARS = 400  # of a key and its URL
_FROM_THE_ROOT = "/", "https://", "http://"


class ResolvedLinks:
    def __init__(self) -> None:
        self._urls: dict[str, str] = {}  # by reference, after as much of its base as it depends on

    def resolve(self, base_url: str, references: Iterable[str]) -> Iterator[str | None]:
        """As `Base.resolve` does for each."""
        base, known, own_path = Base(base_url), self._urls, base_url.partition("?")[0]
        root, directory = origin_of(base_url).text + " ", own_path.rpartition("/")[0] + "/ "
        if len(known) > MAX_LINKS:
            known.clear()
        for reference in references:
            key = (root if reference.startswith(_FROM_THE_ROOT) else directory) + reference
            if (url := known.get(key)) is None and (url := base.resolve(reference)):
                # A reference without a path depends on the whole of its base.
                is_shared = url.partition("?")[0] != own_path
                if is_shared and len(key) + len(url) < _MAX_CHARS and len(known) <= MAX_LINKS:
                    known[key] = url
            yield url
