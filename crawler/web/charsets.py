"""Bytes to text in the HTML standard's order, with no guessing: BOM, the header's label, the page's own, UTF-8."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import webencodings

from crawler.web import markup, media

# A browser looks ahead through the first of these, and starts afresh if it meets a meta tag later.
_META_WITHIN_BYTES = (1024, 2**16)
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,200}?encoding\s*+=\s*+["']([\w.:-]++)""")
# Text in which its own label could be read as ASCII is not in these.
_MEANT = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "windows-1252"}


class Text(NamedTuple):
    text: str
    charset: str


def decode(content: bytes, content_type: str | None) -> Text:
    text, used = webencodings.decode(content, _declared(content, content_type))
    return Text(text, used.name)


def charset_of(content: bytes, content_type: str | None) -> str:
    return decode(content[: _META_WITHIN_BYTES[-1]], content_type).charset


def encode_query(query: str, charset: str) -> bytes:
    """A browser sends a link's query in the charset of its page."""
    encoding = webencodings.UTF8 if charset.startswith("utf-16") else charset
    return bytes(webencodings.encode(query, encoding, "xmlcharrefreplace"))


def _declared(content: bytes, content_type: str | None) -> str:
    if encoding := webencodings.lookup(media.charset_label(content_type or "")):
        return str(encoding.name)
    if media.media_type(content_type) in media.HTML_TYPES:
        for encoding in filter(None, map(webencodings.lookup, _own_labels(content))):
            return str(_MEANT.get(encoding.name, encoding.name))
    return "utf-8"


def _own_labels(content: bytes) -> Iterator[str]:
    for head in (content[:size] for size in _META_WITHIN_BYTES):
        for name, attributes in markup.tags(head.decode("latin-1")) if b"charset" in head.lower() else ():
            if name == "meta":
                is_header = attributes.get("http-equiv", "").lower() == "content-type"
                yield attributes.get("charset") or media.charset_label(attributes.get("content", "") * is_header)
    if declaration := _XML_DECLARATION.match(content):
        yield declaration[1].decode()
