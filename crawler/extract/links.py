"""A page's links, each with its text."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypedDict

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import ElementNode, HTMLTree

from crawler.extract.tree import select
from crawler.web.links import MAX_LINK_CHARS, MAX_LINKS, in_charset
from crawler.web.urls import Base

MAX_LABEL_CHARS = 1000  # of a title, or of a link's text
MAX_RELATIONS = 32  # of a link


class Link(TypedDict):
    url: str
    text: str
    nofollow: bool
    rel: list[str]


class Anchor(NamedTuple):
    reference: str
    relations: str
    text: str = ""


class Resolver:
    def __init__(self, url: str, charset: str, bases: list[str]) -> None:
        self._base, self._charset = Base((Base(url).resolve(bases[0]) if bases else None) or url), charset

    def first(self, references: list[str]) -> str | None:
        return next(filter(None, map(self._resolve, references)), None)

    def links(self, anchors: Iterable[Anchor]) -> list[Link]:
        """Anchors that differ only in `rel` give one link, with the relations of them all."""
        distinct: dict[tuple[str, str, bool], Link] = {}
        chars = 0
        for reference, relations, text in anchors:
            if (reference := reference.partition("#")[0].strip()) and (url := self._resolve(reference)):
                nofollow = "nofollow" in (relations := relations.lower())
                if not (link := distinct.get(key := (url, text, nofollow))):
                    link = distinct[key] = Link(url=url, text=text, nofollow=nofollow, rel=[])
                    chars += len(url) + len(text)
                if relations:  # search engines take commas for spaces
                    words = relations[:MAX_LABEL_CHARS].replace(",", " ").split()
                    link["rel"] = list(dict.fromkeys(link["rel"] + words))[:MAX_RELATIONS]
                if len(distinct) >= MAX_LINKS or chars >= MAX_LINK_CHARS:
                    break
        return list(distinct.values())

    def _resolve(self, reference: str) -> str | None:
        return self._base.resolve(in_charset(reference, self._charset))


def anchors_in(tree: HTMLTree) -> Iterator[Anchor]:
    return (Anchor(it["href"], it.getattr("rel") or "", _text_of(it)) for it in select(tree, "a[href], area[href]"))


def label(words: str) -> str:
    return " ".join(words.split())[:MAX_LABEL_CHARS]


def _text_of(link: ElementNode) -> str:
    if link.first_element_child is None:
        words = link.text or ""
    else:  # its blocks are to be set apart, and its scripts left out
        words = extract_plain_text(link.inner_html, list_bullets=False, alt_texts=False)
    if not words.strip():
        image = link.query_selector("img[alt]") or link
        words = image.getattr("alt") or link.getattr("aria-label") or link.getattr("title") or ""
    return label(words)
