"""Bytes to text in the HTML standard's order, with no guessing: BOM, the header's label, a meta tag, UTF-8."""

from typing import NamedTuple

import webencodings

from crawler.web import markup
from crawler.web.media import charset_label, is_html

_PRESCAN_BYTES = 1024


class Text(NamedTuple):
    text: str
    charset: str


def decode(content: bytes, content_type: str | None) -> Text:
    encoding = webencodings.lookup(charset_label(content_type or ""))
    if encoding is None and is_html(content_type):
        encoding = _declared_in_meta(content)
    text, used = webencodings.decode(content, encoding or webencodings.UTF8)
    return Text(text, used.name)


def encode_query(query: str, charset: str) -> bytes:
    """A browser sends a link's query in the charset of its page."""
    encoding = webencodings.UTF8 if charset.startswith("utf-16") else charset
    return bytes(webencodings.encode(query, encoding, "xmlcharrefreplace"))


def _declared_in_meta(content: bytes) -> webencodings.Encoding | None:
    for name, attributes in markup.tags(content[:_PRESCAN_BYTES].decode("latin-1")):
        is_header = attributes.get("http-equiv", "").lower() == "content-type"
        label = attributes.get("charset") or charset_label(attributes.get("content", "") if is_header else "")
        if name == "meta" and (encoding := webencodings.lookup(label)):
            # Text in which the tag could be read as ASCII is not UTF-16.
            return webencodings.UTF8 if encoding.name.startswith("utf-16") else encoding
    return None
