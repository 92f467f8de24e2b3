"""What a page says, for an indexer: its title, main text, language, canonical URL and links.

`from_tree` takes time and memory without bound on some markup, so it is for a process that may be killed.
Resiliparse is used rather than trafilatura as it keeps headings and is faster; bench/extractors.py compares them.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import ElementNode, HTMLTree

from crawler.web import markup
from crawler.web.links import MAX_LINK_CHARS, MAX_LINKS, in_charset
from crawler.web.passages import passages
from crawler.web.urls import Base

MAX_LABEL_CHARS = 1000  # of a title, or of a link's text
_MAIN = "main:not([hidden]), [role=main]:not([hidden], main *)"
_FURNITURE = [
    *("nav", "[role=navigation]", "[role=search]", "[role=banner]", "[role=contentinfo]"),
    *("[hidden]", "[style*='display:none']", "[style*='display: none']"),
    *("body > footer", ".navheader", ".navfooter", ".docnav", ".headerlink"),  # the classes of DocBook and Sphinx
]
# The extractor would take these for a column beside the text, and for a menu.
_BOX_IN_THE_TEXT = ":is(.section, .chapter) .sidebar"
_LIST_OF_PARAGRAPHS = "ul:has(> li > p)"
_LEAST_MAIN_SHARE = 0.1  # below this the guess has missed, as it does on a page of links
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
        return [element.getattr(attribute) or "" for element in _select(tree, selector)]

    resolver = _Resolver(url, charset, values("base[href]", "href"))
    labels = values("html", "lang") + values("html", "xml:lang")
    labels += values("meta[http-equiv=content-language i]", "content")
    anchors = (
        _Anchor(it["href"], it.getattr("rel") or "", _text_of_link(it)) for it in _select(tree, "a[href], area[href]")
    )
    return Contents(
        title=next((_label(title.text or "") for title in _select(tree, "title:not(svg *)")), None) or None,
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


def main_text(tree: HTMLTree) -> str:
    """What the page marks as main, else what the extractor takes for that, else all there is. It alters the tree."""
    marked = _select(tree, _MAIN)
    if len(marked) == 1 and (text := _text(marked[0].outer_html)):
        return text
    whole = _text(tree)
    for box in _select(tree, _BOX_IN_THE_TEXT):
        box.delattr("class")
    for prose in _select(tree, _LIST_OF_PARAGRAPHS):
        prose.replace_with(*prose.child_nodes.values())
    guess = _text(tree, is_guessing=True)
    if len(guess) >= _LEAST_MAIN_SHARE * len(whole) and guess:
        return guess
    return whole or extract_plain_text(tree, list_bullets=False, noscript=True, skip_elements=["svg"]).strip()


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


def _select(tree: HTMLTree, selector: str) -> list[ElementNode]:
    # Iterating over the library's own list takes time with the square of its length.
    return tree.document.query_selector_all(selector).values() if tree.document else []


def _text(page: HTMLTree | str, *, is_guessing: bool = False) -> str:
    return extract_plain_text(
        page, main_content=is_guessing, skip_elements=_FURNITURE, list_bullets=False, alt_texts=False
    ).strip()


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
