"""The links of an HTML page, and what its meta tags ask of robots."""

from collections.abc import Collection
from dataclasses import dataclass, field

from crawler.web import charsets, directives, markup, media
from crawler.web.headers import refresh_target
from crawler.web.urls import Base, escape_non_ascii

MAX_LINKS = 50_000
MAX_LINK_CHARS = 2**24  # of all together, since a long base makes every short link long
_FOLLOWED_RELATIONS = {"next", "prev", "canonical", "alternate"}


@dataclass(slots=True)
class Links:
    urls: list[str] = field(default_factory=list)  # normalized, in order
    refresh: str | None = None
    directives: list[str] = field(default_factory=list)
    nofollow: int = 0  # links that are marked so
    unusable: int = 0  # links that are no http or https URL
    too_many: int = 0
    _chars: int = 0

    @property
    def is_full(self) -> bool:
        return len(self.urls) + self.unusable >= MAX_LINKS or self._chars >= MAX_LINK_CHARS

    def add(self, base: Base, reference: str | None) -> None:
        if self.is_full:
            self.too_many += 1
        elif url := reference and base.resolve(reference):
            self.urls.append(url)
            self._chars += len(url)
        else:
            self.unusable += 1


def extract(page: charsets.Text, url: str, agent: str, types: Collection[str], *, with_nofollow: bool = False) -> Links:
    found = Links()
    references: dict[str, None] = {}
    base_reference = refresh = None
    for name, attributes in markup.tags(page.text):
        if name == "meta":
            content = markup.unescape(attributes.get("content", ""))
            found.directives += directives.from_meta(attributes.get("name", ""), content, agent)
            if attributes.get("http-equiv", "").strip().lower() == "refresh":
                refresh = refresh or refresh_target(content)
        elif name == "base":
            base_reference = attributes.get("href") if base_reference is None else base_reference
        elif "nofollow" in attributes.get("rel", "").lower() and not with_nofollow:
            found.nofollow += 1
        elif reference := markup.unescape(_followed_reference(name, attributes, types)).partition("#")[0]:
            if len(references) < MAX_LINKS or reference in references:
                references[reference] = None
            else:
                found.too_many += 1

    base = Base(Base(url).resolve(markup.unescape(base_reference or "")) or url)
    for reference in references:
        found.add(base, in_charset(reference, page.charset))
    found.refresh = refresh and base.resolve(in_charset(refresh, page.charset))
    return found


def _followed_reference(name: str, attributes: dict[str, str], types: Collection[str]) -> str:
    if name in ("frame", "iframe"):
        return attributes.get("src", "")
    if name == "link":
        relations = attributes.get("rel", "").lower().split()
        is_page = "stylesheet" not in relations and media.is_wanted(media.media_type(attributes.get("type")), types)
        if not is_page or _FOLLOWED_RELATIONS.isdisjoint(relations):
            return ""
    return attributes.get("href", "")


def in_charset(reference: str, charset: str) -> str:
    if reference.isascii():
        return reference
    path, mark, query = reference.partition("?")
    return path + mark + escape_non_ascii(charsets.encode_query(query, charset))
