"""Which pages an export holds."""

from collections.abc import Iterator

from msgspec import Struct

from crawler.web.directives import OPT_OUTS
from storage.db.keys import hash_of, shards_for
from storage.pages.records import Page
from storage.shards.changes import Deletion, Span, Upsert
from storage.shards.damage import Damage
from storage.shards.shard import Shard


class Selection(Struct, frozen=True):
    """The fields are named as the flags of `export`, and a cursor keeps them under these names."""

    site: tuple[str, ...] = ()  # sorted, as is `language`
    all: bool = False
    purpose: str | None = None
    unique: bool = False
    since: int | None = None  # in whole seconds, as records give times
    language: tuple[str, ...] = ()
    dedupe: str | None = None

    @property
    def shards(self) -> list[int]:
        return shards_for(self.site)

    def changes(self, shard: Shard, since: int | None, until: int, damage: Damage) -> Iterator[Upsert | Deletion]:
        """But for `language`."""
        return Span(shard, since, until, self.exclusion, self.unique).changes(set(map(hash_of, self.site)), damage)

    def admits(self, page: Page) -> bool:
        """But for `site` and `unique`, which the store applies, and for the filters that need the text."""
        is_old = self.since is not None and page.fetched_at < self.since
        return not (is_old or self.exclusion(*page.standing))

    def exclusion(self, status: int, directives: list[str], soft_404: bool) -> str | None:
        """Why such a page is left out."""
        if not self.all and not 200 <= status < 300:
            return "redirect" if 300 <= status < 400 else f"http {status}"
        if not self.all and soft_404:
            return "soft 404"
        if not self.all and "noindex" in directives:
            return "noindex"
        return min(OPT_OUTS[self.purpose].intersection(directives), default=None) if self.purpose else None


def rank_among_duplicates(page: Page, canonical: str | None) -> int:
    """The lowest is kept. Each fault is a bit that outweighs the later ones, and the URL's length comes last."""
    is_only_in_all = page.soft_404 or "noindex" in page.all_directives
    faults = is_only_in_all, page.truncated, canonical not in (None, page.url), canonical is None, "?" in page.url
    return sum(fault << (31 - place) for place, fault in enumerate(faults)) + len(page.url)
