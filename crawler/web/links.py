"""The links of an HTML page, and what its meta tags ask of robots."""

from dataclasses import dataclass
from urllib.parse import quote_from_bytes

from crawler.web import charsets, directives, markup
from crawler.web.headers import refresh_target
from crawler.web.urls import Base

MAX_LINKS = 50_000
_FOLLOWED_RELATIONS = {"next", "prev", "canonical"}
_ASCII = bytes(range(128))


@dataclass(frozen=True, slots=True)
class Links:
    urls: list[str]  # normalized, in order
    refresh: str | None
    directives: list[str]
    nofollow: int  # links that are marked so
    unusable: int  # links that are no http or https URL, or are past the limit


def extract(page: charsets.Text, url: str, agent: str) -> Links:
    references: dict[str, None] = {}
    words: list[str] = []
    base_reference = refresh = None
    nofollow = 0
    for name, attributes in markup.tags(page.text):
        if name == "meta":
            content = markup.unescape(attributes.get("content", ""))
            if attributes.get("name", "").strip().lower() in ("robots", agent):
                words += directives.from_meta(content)
            elif attributes.get("http-equiv", "").lower() == "refresh":
                refresh = refresh or refresh_target(content)
        elif name == "base":
            base_reference = attributes.get("href") if base_reference is None else base_reference
        elif "nofollow" in attributes.get("rel", "").lower():
            nofollow += 1
        elif reference := markup.unescape(_followed_reference(name, attributes)).partition("#")[0]:
            references[reference] = None

    base = Base(Base(url).resolve(markup.unescape(base_reference or "")) or url)
    resolved = [base.resolve(_in_charset(reference, page.charset)) for reference in list(references)[:MAX_LINKS]]
    urls = [link for link in resolved if link]
    return Links(urls, refresh and base.resolve(refresh), words, nofollow, len(references) - len(urls))


def _followed_reference(name: str, attributes: dict[str, str]) -> str:
    if name in ("frame", "iframe"):
        return attributes.get("src", "")
    if name == "link":
        relations = attributes.get("rel", "").lower().split()
        is_translation = "alternate" in relations and "hreflang" in attributes
        if not is_translation and _FOLLOWED_RELATIONS.isdisjoint(relations):
            return ""
    return attributes.get("href", "")


def _in_charset(reference: str, charset: str) -> str:
    if reference.isascii():
        return reference
    path, mark, query = reference.partition("?")
    return path + mark + quote_from_bytes(charsets.encode_query(query, charset), safe=_ASCII)
