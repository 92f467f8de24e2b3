"""Finds the few tags that a crawler needs, as the HTML standard's tokenizer would.

It builds no tree, so its time is linear in the text however the markup is nested.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5

_WANTED = ("a", "area", "frame", "iframe", "link", "base", "meta")
_RAW_TEXT = ("script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes")

# Nothing here backtracks. Each repeated group is atomic too, as Python before 3.11.5 loses its place in a plain one.
_SPACE = r"\t\n\f\r "
_NAME = rf"[^{_SPACE}/>][^{_SPACE}/>=]*+"
_VALUE = rf"""(?:"[^"]*+"?+|'[^']*+'?+|[^{_SPACE}>]*+)"""
_ATTRIBUTES = rf"(?>[{_SPACE}/]*+{_NAME}(?>[{_SPACE}]*+=[{_SPACE}]*+{_VALUE})?+)*+[{_SPACE}/]*+"
_PLAIN_ATTRIBUTES = r'(?> [a-z]++="[^"]*+")*+'
# What may follow a "<" that is of no interest. The first three are only short cuts through the commonest tags.
_PASSED_OVER = "|".join(
    (
        r"/[a-z0-9]++>",
        rf"(?:span|div|p|li|code|td|tr|em|dd|dt){_PLAIN_ATTRIBUTES}>",
        rf'a (?>class="[^"]*+" )?+href="#[^"]*+"{_PLAIN_ATTRIBUTES}>',
        rf"(?!(?i:{'|'.join(_WANTED + _RAW_TEXT)})[{_SPACE}/>])/?[a-zA-Z][^{_SPACE}/>]*+{_ATTRIBUTES}>?",
        r"!--(?:-?>|(?s:.*?)(?:--!?>|\Z))",
        r"[!?/][^>]*+>?",
        r"(?![a-zA-Z])",
    )
)
_NEXT_TAG = re.compile(rf"[^<]*+(?><(?:{_PASSED_OVER})[^<]*+)*+<([a-zA-Z]++)({_ATTRIBUTES})>", re.ASCII)
_END_TAG = {name: re.compile(rf"</{name}[{_SPACE}/>]", re.ASCII | re.IGNORECASE) for name in _RAW_TEXT}
_ATTRIBUTE = re.compile(rf"""({_NAME})(?>[{_SPACE}]*+=[{_SPACE}]*+(?:"([^"]*+)"|'([^']*+)'|([^{_SPACE}>]*+)))?+""")
_REFERENCE = re.compile(r"&(?:#[0-9]{1,32};?|#[xX][0-9a-fA-F]{1,32};?|([a-zA-Z0-9]++(?:;|(?!=))))")


def tags(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each wanted start tag with its attributes, but for some links to the page itself. Values are still escaped."""
    position = 0
    while tag := _NEXT_TAG.match(text, position):
        name, position = tag[1].lower(), tag.end()
        if name in _WANTED:
            # Of two attributes with one name, the first counts.
            found = reversed(_ATTRIBUTE.findall(tag[2]))
            yield name, {key.lower(): double or single or bare for key, double, single, bare in found}
        if name in _END_TAG and not tag[2].endswith("/"):  # in XHTML and SVG, <script/> is whole
            end = _END_TAG[name].search(text, position)
            position = end.start() if end else len(text)


def unescape(value: str) -> str:
    """In an attribute, unlike in text, "&copy=3" holds no character reference."""
    return _REFERENCE.sub(_character, value) if "&" in value else value


def _character(reference: re.Match[str]) -> str:
    return html5.get(reference[1], reference[0]) if reference[1] else html.unescape(reference[0])
