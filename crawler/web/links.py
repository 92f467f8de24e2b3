"""The links of an HTML page, and what its meta tags ask of robots."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from crawler.web import charsets, directives, markup, media
from crawler.web.headers import refresh_target
from crawler.web.urls import Base, escape_non_ascii

MAX_LINKS = 50_000
MAX_LINK_CHARS = 2**24  # of all together, since a long base makes every short link long
_FOLLOWED_RELATIONS = {"next", "prev", "canonical", "alternate"}


class Links(Struct):
    urls: list[str] = []  # normalized, in order
    refresh: str | None = None
    directives: list[str] = []
    nofollow: int = 0  # links that are marked so
    unusable: int = 0  # links that are no http or https URL
    too_many: int = 0
    _chars: int = 0

    def add(self, base: Base, reference: str | None) -> None:
        if len(self.urls) + self.unusable >= MAX_LINKS or self._chars >= MAX_LINK_CHARS:
            self.too_many += 1
        elif url := reference and base.resolve(reference):
            self.urls.append(url)
            self._chars += len(url)
        else:
            self.unusable += 1


def extract(
    utf8: bytes, charset: str, url: str, agent: str, types: Collection[str], *, with_nofollow: bool = False
) -> Links:
    found = Links()
    written: list[str] = []
    base_reference = refresh = None
    for tag in markup.scan(utf8):
        if isinstance(tag, str):
            written.append(tag)
            continue
        name, attributes = tag
        if name == "meta":
            content = markup.unescape(attributes.get("content", ""))
            found.directives += directives.from_meta(attributes.get("name", ""), content, agent)
            if attributes.get("http-equiv", "").strip().lower() == "refresh":
                refresh = refresh or refresh_target(content)
        elif name == "base":
            base_reference = attributes.get("href") if base_reference is None else base_reference
        elif "nofollow" in attributes.get("rel", "").lower() and not with_nofollow:
            found.nofollow += 1
        else:
            written.append(_followed_reference(name, attributes, types))

    base = Base((base_reference and Base(url).resolve(markup.unescape(base_reference))) or url)
    for reference in dict.fromkeys([markup.unescape(reference).partition("#")[0] for reference in written]):
        if reference:
            found.add(base, in_charset(reference, charset))
    found.refresh = refresh and base.resolve(in_charset(refresh, charset))
    return found


def _followed_reference(name: str, attributes: Mapping[str, str], types: Collection[str]) -> str:
    if name in ("frame", "iframe"):
        return attributes.get("src", "")
    if name == "link":
        relations = attributes.get("rel", "").lower().split()
        if _FOLLOWED_RELATIONS.isdisjoint(relations) or "stylesheet" in relations:
            return ""
        if "type" in attributes and not media.is_wanted(media.media_type(attributes["type"]), types):
            return ""
    return attributes.get("href", "")


def in_charset(reference: str, charset: str) -> str:
    if reference.isascii():
        return reference
    path, mark, query = reference.partition("?")
    return path + mark + escape_non_ascii(charsets.encode_query(query, charset))
