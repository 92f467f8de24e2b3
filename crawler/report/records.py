"""Pages and sites as JSON Lines."""

import base64
import re
from dataclasses import fields
from typing import Any

import orjson

from crawler.api import Page, Site
from crawler.web import charsets, media

# JSON allows these raw, but a terminal obeys some, and line splitters break at others: U+007F to U+009F, U+2028 and
# U+2029. Each pattern goes with its rarest byte in UTF-8, since looking for one byte is many times faster.
_UNSAFE = {
    0x7F: re.compile(rb"\x7f"),
    0xC2: re.compile(rb"\xc2[\x80-\x9f]"),
    0xA8: re.compile(rb"\xe2\x80\xa8"),
    0xA9: re.compile(rb"\xe2\x80\xa9"),
}
_PAGE_FIELDS = [field.name for field in fields(Page) if field.name != "body"]
_SITE_FIELDS = [field.name for field in fields(Site)]
_STYLE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS | orjson.OPT_OMIT_MICROSECONDS | orjson.OPT_UTC_Z


def page_record(page: Page) -> dict[str, Any]:
    if media.is_text(media.media_type(page.content_type, page.body)):
        text, charset = charsets.decode(page.body, page.content_type)
        return record_without_body(page) | {"charset": charset, "body": text}
    return record_without_body(page) | {"charset": None, "body_base64": base64.b64encode(page.body).decode()}


def record_without_body(page: Page) -> dict[str, Any]:
    return _record(page, _PAGE_FIELDS)


def site_record(site: Site) -> dict[str, Any]:
    return _record(site, _SITE_FIELDS)


def json_line(record: dict[str, Any]) -> bytes:
    line = orjson.dumps(record, option=_STYLE)
    for byte, pattern in _UNSAFE.items():
        if byte in line:
            line = pattern.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), line)
    return line


def _record(item: Page | Site, names: list[str]) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names}
