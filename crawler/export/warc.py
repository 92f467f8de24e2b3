"""Pages as WARC 1.1. A record holds the body as `get` gives it, under headers that are true of those bytes."""

import re
from collections.abc import Iterable, Iterator
from http.client import responses
from io import BytesIO
from typing import Any

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from crawler.export.compression import Compression
from crawler.export.job import Export
from crawler.export.page import Page
from crawler.text import printable, timestamp
from crawler.version import VERSION
from crawler.web.urls import escape_non_ascii

SET_ASIDE = "X-Crawler-"  # before the name of a header that was true only on the wire
_OF_THE_WIRE = {"content-encoding", "transfer-encoding", "content-length", "trailer"}
_CHECKSUMS = {"content-md5", "digest", "content-digest", "repr-digest"}
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")  # RFC 9110 section 5.6.2
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")  # RFC 9110 section 5.5 lets a space stand for these


def chunks(export: Export, compression: Compression, filename: str | None) -> Iterator[bytes]:
    writer = WARCWriter(None, gzip=False, warc_version="1.1")
    info = writer.create_warcinfo_record(
        filename and printable(filename),
        {
            "software": f"sitewalk/{VERSION}",
            "format": "WARC File Format 1.1",
            "robots": "obey",
            "description": f"Bodies are decoded. Headers that described their transfer begin with {SET_ASIDE}",
        },
    )
    info_id = info.rec_headers["WARC-Record-ID"]
    yield from compression.pack_each([_serialized(writer, info)])
    yield from export.encoded(lambda shard: compression.pack_each(_responses(shard.pages(), info_id)))


def _responses(pages: Iterable[Page], info_id: str) -> Iterator[bytes]:
    writer = WARCWriter(None, gzip=False, warc_version="1.1")
    for page in pages:
        fields = {
            "WARC-Type": "response",
            "WARC-Date": timestamp(page.fetched_at.timestamp()),
            "WARC-Warcinfo-ID": info_id,
            "WARC-IP-Address": page.address,
            "WARC-Truncated": "unspecified" if page.truncated else "",  # the store does not keep the reason
        }
        status = f"{page.status} {responses.get(page.status, 'Unknown')}"
        record = writer.create_warc_record(
            page.url,
            "response",
            BytesIO(page.body),
            len(page.body),
            warc_headers_dict={name: value for name, value in fields.items() if value},
            http_headers=StatusAndHeaders(status, _headers(page), "HTTP/1.1"),
        )
        yield _serialized(writer, record)


def _headers(page: Page) -> list[tuple[str, str]]:
    headers = [(name, _in_ascii(value)) for name, value in page.headers if _TOKEN.fullmatch(name)]
    length = str(len(page.body))
    is_altered = page.truncated or any(name.lower() == "content-encoding" for name, _ in headers)
    untrue = _OF_THE_WIRE | _CHECKSUMS if is_altered else _OF_THE_WIRE
    return [
        (SET_ASIDE + name if name.lower() in untrue else name, value)
        for name, value in headers
        if (name.lower(), value) != ("content-length", length)
    ] + [("Content-Length", length)]


def _in_ascii(value: str) -> str:
    """pywb cannot replay raw UTF-8, and warcio would escape all of such a value, a URL's own punctuation included."""
    value = _CONTROL.sub(" ", value)
    return value if value.isascii() else escape_non_ascii(value.encode("latin-1"))


def _serialized(writer: Any, record: Any) -> bytes:
    writer.out = buffer = BytesIO()
    writer.write_record(record)
    return buffer.getvalue()
