"""The fields of `export --text` that an HTML page holds, by name.

`from_tree` takes time and memory without bound on some markup, so it is for a process that may be killed.
"""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

from resiliparse.parse.html import HTMLTree

from crawler.extract import metadata
from crawler.extract.links import Anchor, Resolver, anchors_in, label
from crawler.extract.main_text import main_text
from crawler.extract.tree import select
from crawler.web import markup
from crawler.web.passages import passages

_TITLE = re.compile(r"<title\b[^<>]*+>([^<]*+)", re.IGNORECASE)
_LANGUAGE = re.compile(r"\s*+([a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9]{1,8}){0,7})\s*+(?:,|\Z)")
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe)\b([^<>]*)/>")


def from_tree(text: str, charset: str, url: str, wanted: Collection[str]) -> dict[str, Any]:
    tree = HTMLTree.parse(text)

    def values(selector: str, attribute: str) -> list[str]:
        return [element.getattr(attribute) or "" for element in select(tree, selector)]

    def language() -> str | None:
        labels = values("html", "lang") + values("html", "xml:lang")
        return language_in(labels + values("meta[http-equiv=content-language i]", "content"))

    resolver = Resolver(url, charset, values("base[href]", "href"))
    readers: dict[str, Callable[[], object]] = {
        "title": lambda: next((label(title.text or "") for title in select(tree, "title:not(svg *)")), None) or None,
        "description": lambda: metadata.description(tree),
        "published_at": lambda: metadata.published_at(tree),
        "language": language,
        "canonical": lambda: resolver.first(values("link[rel~=canonical i][href]", "href")),
        "links": lambda: resolver.links(anchors_in(tree)),
        "text": lambda: main_text(tree),  # last, since it alters the tree
    }
    return {name: read() for name, read in readers.items() if name in wanted}


def from_scan(text: str, charset: str, url: str) -> dict[str, Any]:
    """In linear time, and rougher: all of the text, links without theirs, and no language, description or date."""
    bases, canonicals, anchors, utf8 = [], [], [], text.encode(errors="replace")
    for name, attributes in markup.tags(utf8):
        if "href" in attributes:
            reference, relations = markup.unescape(attributes["href"]), attributes.get("rel", "")
            if name == "base":
                bases.append(reference)
            elif name in ("a", "area"):
                anchors.append(Anchor(reference, relations))
            elif name == "link" and "canonical" in relations.lower().split():
                canonicals.append(reference)
    resolver, title = Resolver(url, charset, bases), _TITLE.search(text)
    return {
        "title": (label(markup.unescape(title[1])) or None) if title else None,
        "text": " ".join(markup.unescape(" ".join(passages(utf8))).split()),
        "canonical": resolver.first(canonicals),
        "links": resolver.links(anchors),
    }


def as_html(xhtml: str) -> str:
    """To an HTML parser, <script/> begins a script that takes the rest of the page."""
    return _SELF_CLOSED.sub(r"<\1\2></\1>", xhtml)


def language_in(labels: Iterable[str]) -> str | None:
    """The first that has the form of a language tag (RFC 5646)."""
    return next((tag[1].replace("_", "-") for tag in map(_LANGUAGE.match, labels) if tag), None)
