"""Pages as WARC 1.1. A record holds the body as `get` gives it, under headers that are true of those bytes."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from http.client import responses
from io import BytesIO
from uuid import uuid4

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from crawler.export.compression import Compression
from crawler.export.encoder import Encoder
from crawler.export.page import Page
from crawler.export.request import Export
from crawler.export.shard_export import ShardExport
from crawler.text import printable, timestamp
from crawler.version import VERSION
from crawler.web.urls import escape_non_ascii

SET_ASIDE = "X-Crawler-"  # before the name of a header that was true only on the wire
_OF_THE_WIRE = {"content-encoding", "transfer-encoding", "content-length", "trailer"}
_CHECKSUMS = {"content-md5", "digest", "content-digest", "repr-digest"}
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")  # RFC 9110 section 5.6.2
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")  # RFC 9110 section 5.5 lets a space stand for these


class Warc(Encoder):
    description = f"Bodies are decoded. Headers that described their transfer begin with {SET_ASIDE}"

    def __init__(self, export: Export, compression: Compression) -> None:
        super().__init__(export, compression)
        self.writer = WARCWriter(None, gzip=False, warc_version="1.1")
        # A record is made before its file is known, so it can name the warcinfo only if there is just one.
        self._info_id = "" if export.max_file_bytes else f"<{uuid4().urn}>"

    def encode(self, shard: ShardExport) -> Iterable[bytes]:
        return self.compression.pack_each(map(self._serialized, self.records(shard)))

    def file(self, blocks: Iterable[bytes], filename: str | None) -> Iterator[bytes]:
        info = self.writer.create_warcinfo_record(
            filename and printable(filename),
            {
                "software": f"sitewalk/{VERSION}",
                "format": "WARC File Format 1.1",
                "robots": "obey",
                "description": self.description,
            },
        )
        if self._info_id:
            info.rec_headers.replace_header("WARC-Record-ID", self._info_id)
        yield from self.compression.pack_each([self._serialized(info)])
        yield from blocks

    def records(self, shard: ShardExport) -> Iterator[object]:
        for page in shard.pages():
            fields = self.fields("response", page.fetched_at, page.truncated, {"WARC-IP-Address": page.address})
            status = f"{page.status} {responses.get(page.status, 'Unknown')}"
            yield self.writer.create_warc_record(
                page.url,
                "response",
                BytesIO(page.body),
                len(page.body),
                warc_headers_dict=fields,
                http_headers=StatusAndHeaders(status, _headers(page), "HTTP/1.1"),
            )

    def fields(self, kind: str, fetched_at: datetime, truncated: bool, more: dict[str, str]) -> dict[str, str]:
        """Of a page's record, without the empty ones."""
        fields = {
            "WARC-Type": kind,
            "WARC-Date": timestamp(fetched_at.timestamp()),
            **more,
            "WARC-Truncated": "unspecified" if truncated else "",  # the store does not keep the reason
            "WARC-Warcinfo-ID": self._info_id,
        }
        return {name: value for name, value in fields.items() if value}

    def _serialized(self, record: object) -> bytes:
        self.writer.out = buffer = BytesIO()
        self.writer.write_record(record)
        return buffer.getvalue()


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
