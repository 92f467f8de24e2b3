"""A page as a list of blocks of text, and the elements that hold them.

The tree is read from its serialization, where every element is closed and every `<` and `>` of a text or a value
is escaped. That is quicker than visiting its nodes from Python, at several microseconds each.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from resiliparse.parse.html import HTMLTree

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
CELLS = frozenset({"td", "th"})
_ITEMS = frozenset({"li", "dt", "dd"})

_NOT_READ = """
    script, style, template, svg, iframe, noembed, noframes, title, video, audio, canvas, datalist, rt, rp, annotation,
    .sr-only, .screen-reader-text, .visually-hidden, .headerlink, .mw-editsection,
    :is(span, a):is([hidden], [style*='display:none'], [style*='display: none'])
"""
_INLINE = """
    a br hr span img b i strong em code abbr acronym bdi bdo big cite data del dfn font ins kbd mark nobr picture q ruby
    rb s samp small strike sub sup time tt u var relative-time
    math semantics mrow mi mn mo msub msup msubsup mfrac msqrt mtext mstyle
    area base basefont bgsound col embed frame input keygen link meta param source track wbr
"""
_INLINE_TAGS = frozenset(slash + tag for tag in _INLINE.split() for slash in ("", "/"))
_COMMENT = re.compile(r"<(?:!--.*?--|\?[^>]*+)>", re.DOTALL)
_LINE_BREAK = "\0"  # the parser leaves none in a text


@dataclass(slots=True, eq=False)
class Element:
    """It holds blocks[start:end]."""

    tag: str
    attributes: str  # as serialized
    start: int
    end: int
    children: list["Element"]

    def holds(self, other: "Element") -> bool:
        return self.start <= other.start and other.end <= self.end


@dataclass(slots=True)
class Block:
    """Sizes are in bytes of UTF-8, so that a Chinese or Japanese character counts for about as much as it says."""

    text: str
    size: int
    link_size: int
    tag: str  # of that element, or of the heading that it is in
    parent: Element  # of the element that has the text


def read_blocks(tree: HTMLTree) -> tuple[list[Block], list[Element]]:
    """The elements are those that hold text, each after its children, so <body> is the last. It alters the tree."""
    blocks: list[Block] = []
    elements: list[Element] = []
    unclosed = [Element("", "", 0, 0, [])] * 2
    texts: list[str] = []
    link_texts: list[str] = []
    is_link, pre_depth = False, 0
    for piece in _COMMENT.sub("", _serialize(tree)).split(">")[:-1]:
        text, _, markup = piece.partition("<")  # at the first: the name of a tag or an attribute may have more
        if text and (texts or pre_depth or not text.isspace()):
            texts.append(text)
            if is_link:
                link_texts.append(text)
        tag, _, attributes = markup.partition(" ")
        if tag in _INLINE_TAGS or "st1:" in tag:  # Word marks names and dates so
            if tag == "a":
                is_link = not pre_depth and 'href="' in attributes
                if is_link and link_texts and link_texts[-1] is texts[-1]:
                    texts.append(" ")  # a style sheet sets adjoining links apart
                    link_texts.append(" ")
            elif tag == "/a":
                is_link = False
            elif tag == "br" or tag == "hr":
                texts.append("\n" if pre_depth else _LINE_BREAK)
        elif pre_depth and (pre_depth := pre_depth + (tag == "pre") - (tag == "/pre")):
            if texts and not texts[-1].endswith("\n"):
                texts.append("\n")  # highlighters give each line an element
        else:
            if texts:
                if words := _preformatted(texts) if tag == "/pre" else _collapsed(texts):
                    size = len(words.encode())
                    link_size = size if link_texts == texts else _size(link_texts)
                    parent = unclosed[-2]
                    tag_of_block = parent.tag if parent.tag in HEADINGS else unclosed[-1].tag
                    blocks.append(Block(words, size, link_size, tag_of_block, parent))
                texts, link_texts = [], []
            if tag[0] != "/":
                unclosed.append(Element(tag, attributes, len(blocks), 0, []))
                pre_depth = 1 if tag == "pre" else 0
            elif (element := unclosed.pop()).start < len(blocks):
                element.end = len(blocks)
                unclosed[-1].children.append(element)
                elements.append(element)
    return blocks, elements


def join_blocks(blocks: Iterable[Block]) -> str:
    """A tab between the cells of a row, a line for each row or list item, and an empty line between paragraphs."""
    parts: list[str] = []
    previous = None
    for block in blocks:
        if previous:
            if previous.tag in CELLS and block.tag in CELLS:
                parts.append("\t" if previous.parent is block.parent else "\n")
            else:
                parts.append("\n" if previous.tag in _ITEMS and block.tag in _ITEMS else "\n\n")
        parts.append(block.text)
        previous = block
    return "".join(parts)


def _serialize(tree: HTMLTree) -> str:
    if not (tree.document and (body := tree.body)):
        return ""
    for element in body.query_selector_all(f"xmp, plaintext, {_NOT_READ}").values():
        if element.tag in ("xmp", "plaintext"):  # their text would be serialized without escapes
            pre = tree.document.create_element("pre")
            pre.text = element.text or ""
            element.replace_with(pre)
        else:
            element.remove()
    return body.outer_html


def _size(texts: list[str]) -> int:
    return len(_collapsed(texts).encode()) if texts else 0


def _collapsed(texts: list[str]) -> str:
    text = _unescaped("".join(texts))
    if _LINE_BREAK not in text:
        return " ".join(text.split())
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split(_LINE_BREAK))))


def _preformatted(texts: list[str]) -> str:
    return _unescaped("".join(texts)).rstrip().lstrip("\n")


def _unescaped(text: str) -> str:
    if "&" not in text:
        return text
    return text.replace("&nbsp;", " ").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
