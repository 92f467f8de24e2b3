"""What a page says, for an indexer: its title, main text, language, canonical URL and links.

`from_tree` takes time and memory without bound on some markup, so it is for a process that may be killed.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import ElementNode, HTMLTree

from crawler.extract.main_text import main_text
from crawler.extract.tree import select
from crawler.web import markup
from crawler.web.links import MAX_LINK_CHARS, MAX_LINKS, in_charset
from crawler.web.passages import passages
from crawler.web.urls import Base

MAX_LABEL_CHARS = 1000  # of a title, or of a link's text
_TITLE = re.compile(r"<title\b[^<>]*+>([^<]*+)", re.IGNORECASE)
_LANGUAGE = re.compile(r"\s*+([a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9]{1,8}){0,7})\s*+(?:,|\Z)")
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe)\b([^<>]*)/>")


class Link(TypedDict):
    url: str
    text: str
    nofollow: bool


class Contents(TypedDict):
    title: str | None
    text: str
    language: str | None
    canonical: str | None
    links: list[Link]


class _Anchor(NamedTuple):
    reference: str
    relations: str
    text: str = ""


def of_plain_text(text: str) -> Contents:
    return Contents(title=None, text=text, language=None, canonical=None, links=[])


def from_tree(text: str, charset: str, url: str) -> Contents:
    tree = HTMLTree.parse(text)

    def values(selector: str, attribute: str) -> list[str]:
        return [element.getattr(attribute) or "" for element in select(tree, selector)]

    resolver = _Resolver(url, charset, values("base[href]", "href"))
    labels = values("html", "lang") + values("html", "xml:lang")
    labels += values("meta[http-equiv=content-language i]", "content")
    anchors = (
        _Anchor(it["href"], it.getattr("rel") or "", _text_of_link(it)) for it in select(tree, "a[href], area[href]")
    )
    return Contents(
        title=next((_label(title.text or "") for title in select(tree, "title:not(svg *)")), None) or None,
        language=language_in(labels),
        canonical=resolver.first(values("link[rel~=canonical i][href]", "href")),
        links=resolver.links(anchors),
        text=main_text(tree),
    )


def from_scan(text: str, charset: str, url: str) -> Contents:
    """In linear time, and rougher: all of the text, links without theirs, and no language."""
    bases, canonicals, anchors, utf8 = [], [], [], text.encode(errors="replace")
    for name, attributes in markup.tags(utf8):
        if "href" in attributes:
            reference, relations = markup.unescape(attributes["href"]), attributes.get("rel", "")
            if name == "base":
                bases.append(reference)
            elif name in ("a", "area"):
                anchors.append(_Anchor(reference, relations))
            elif name == "link" and "canonical" in relations.lower().split():
                canonicals.append(reference)
    resolver, title = _Resolver(url, charset, bases), _TITLE.search(text)
    return Contents(
        title=(_label(markup.unescape(title[1])) or None) if title else None,
        text=" ".join(markup.unescape(" ".join(passages(utf8))).split()),
        language=None,
        canonical=resolver.first(canonicals),
        links=resolver.links(anchors),
    )


def as_html(xhtml: str) -> str:
    """To an HTML parser, <script/> begins a script that takes the rest of the page."""
    return _SELF_CLOSED.sub(r"<\1\2></\1>", xhtml)


def language_in(labels: Iterable[str]) -> str | None:
    """The first that has the form of a language tag (RFC 5646)."""
    return next((tag[1].replace("_", "-") for tag in map(_LANGUAGE.match, labels) if tag), None)


class _Resolver:
    def __init__(self, url: str, charset: str, bases: list[str]) -> None:
        self._base, self._charset = Base((Base(url).resolve(bases[0]) if bases else None) or url), charset

    def first(self, references: list[str]) -> str | None:
        return next(filter(None, map(self._resolve, references)), None)

    def links(self, anchors: Iterable[_Anchor]) -> list[Link]:
        distinct: dict[tuple[str, str, bool], None] = {}
        chars = 0
        for reference, relations, text in anchors:
            if (reference := reference.partition("#")[0].strip()) and (url := self._resolve(reference)):
                link = url, text, "nofollow" in relations.lower()
                chars += 0 if link in distinct else len(url) + len(text)
                distinct[link] = None
                if len(distinct) >= MAX_LINKS or chars >= MAX_LINK_CHARS:
                    break
        return [Link(url=url, text=text, nofollow=nofollow) for url, text, nofollow in distinct]

    def _resolve(self, reference: str) -> str | None:
        return self._base.resolve(in_charset(reference, self._charset))


def _text_of_link(link: ElementNode) -> str:
    if link.first_element_child is None:
        words = link.text or ""
    else:  # its blocks are to be set apart, and its scripts left out
        words = extract_plain_text(link.inner_html, list_bullets=False, alt_texts=False)
    if not words.strip():
        image = link.query_selector("img[alt]") or link
        words = image.getattr("alt") or link.getattr("aria-label") or link.getattr("title") or ""
    return _label(words)


def _label(words: str) -> str:
    return " ".join(words.split())[:MAX_LABEL_CHARS]
