"""Reads a sitemap or an index of sitemaps as it arrives: XML or text, gzipped or not. A feed goes to `feeds.py`.

It scans for `loc` and `lastmod` and is no XML parser. So it expands no entity, and one bad character costs one URL.
"""

import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Literal

import webencodings

from crawler.web import charsets, feeds, markup
from crawler.web.domains import registered_domain
from crawler.web.links import Links
from crawler.web.urls import MAX_URL_CHARS, Base, normalize, origin_of

MAX_BYTES = 50 * 2**20  # once inflated. The protocol's other limit, 50,000 URLs, is that of a page's links.
_MAX_LINK_CHARS = 3 * MAX_BYTES  # since a byte beyond ASCII takes three once it is escaped
_STEP_BYTES = 2**16
_GZIP_MAGIC, _GZIP_WINDOW = b"\x1f\x8b", 31
_MAX_GZIP_MEMBERS = 100_000
_LONGEST_ENTRY = 2 * MAX_URL_CHARS
_ROOT_WITHIN_CHARS = 2**20
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ROOT = re.compile(r"<((?>[\w-]{1,40}+:)?+)(urlset|sitemapindex)[\s>]", re.IGNORECASE)
_ELEMENT = r"<{0}(loc|lastmod|url|sitemap)(?>\s[^<>]*+)?+>\s*+(<!\[CDATA\[)?+([^<]*+)(?=<)"
_DAY_CHARS = len("2031-05-01")
_LINE = re.compile(r"[\r\n][ \t]*+()()((?:https?://|[\w.:-]++/)[^\r\n\t<]*+)(?=[\r\n\t<])", re.IGNORECASE)
_YEAR_OR_MONTH = re.compile(r"([0-9]{4})(?:-(0[1-9]|1[0-2]))?")
_PROLOG = r"(?>\s++|<\?[^>]*+>|<!--.*?-->|<!doctype\s++(?!html)(?>[^>\[]++|\[[^\]]*+\])*+>)*+"
_OPENING = re.compile(rf"{_PROLOG}(?:({feeds.ROOT.pattern})|{_ROOT.pattern})", re.IGNORECASE | re.DOTALL)
_OPENING_BYTES = 4096
_HTML_DOCTYPE = re.compile(rb"\s*+(?:<\?xml[^>]*+>\s*+)?<!doctype\s++html", re.IGNORECASE)
_SCHEME = re.compile(r"https?:", re.IGNORECASE)
_HOST_FIRST = re.compile(r"[\w-]++\.[\w.-]++(?::[0-9]++)?+(?=[/?]|\Z)")


class Reader:
    """Call `add` until it says no or the file ends, then `close`."""

    def __init__(self, url: str) -> None:
        self.is_index = self.is_feed = False
        self.feed_entries: list[feeds.Entry] = []  # once it is closed
        self._bytes: bytearray | None = bytearray()  # while it may be a feed
        self.is_cut = False
        self.modified: dict[str, float] = {}  # by URL, the latest moment that its lastmod may mean
        self._open_url: str | None = None  # these two of the entry that is being read
        self._open_lastmod: float | None = None
        self._url, self._base, self._links = url, Base(url), Links(max_chars=_MAX_LINK_CHARS)
        self._layers = [_Gunzip(), _Gunzip()]  # a .gz file may come in a Content-Encoding as well
        self._decoder = webencodings.IncrementalDecoder(webencodings.UTF8)
        self._entry = _LINE
        self._text, self._scanned = "\n", 0

    @property
    def kind(self) -> Literal["sitemap", "index", "feed", "text"] | None:
        """Once it is closed."""
        if self._entry is not _LINE:
            return "index" if self.is_index else "sitemap"
        return "feed" if self.is_feed else "text" if self._links.urls else None

    def add(self, data: bytes) -> bool:
        """False once a limit is passed."""
        outer, inner = self._layers
        for piece in (piece for middle in outer.inflate(data) for piece in inner.inflate(middle)):
            if self._bytes is not None:
                self._bytes += piece
            self._text += "" if self.is_feed else self._decoder.decode(piece)
            if len(self._text) > 2 * _LONGEST_ENTRY:
                self._scan(_LONGEST_ENTRY)
            if self._is_full:
                break
        self.is_cut = self._is_full or outer.is_cut or inner.is_cut
        return not self.is_cut

    def close(self, *, is_whole: bool, content_type: str | None = None) -> Links:
        """A feed's links are in `feed_entries` instead."""
        if is_whole and not self.is_cut:  # else its last line is the stump of a URL
            self._text += "\n"
        self._scan(0)
        if self.is_feed and self._bytes:
            text = charsets.read(bytes(self._bytes), content_type).text
            self.feed_entries = feeds.entries(text[: text.rfind(">") + 1], self._url)
        return self._links

    @property
    def _is_full(self) -> bool:
        return bool(self._links.too_many) or len(self._bytes or b"") > feeds.MAX_BYTES

    def _scan(self, spared: int) -> None:
        """Leaves the last characters, where an entry may not have arrived whole."""
        is_in_comment = self._text.rfind("<!--") > self._text.rfind("-->")
        text = _COMMENT.sub("", self._text) + ("<!--" + self._text[-2:]) * is_in_comment
        if self._entry is not _LINE or self._scanned >= _ROOT_WITHIN_CHARS:
            self._bytes = None
        elif (root := _ROOT.search(text)) and not feeds.ROOT.search(text, 0, root.start()):
            self.is_index = root[2].lower() == "sitemapindex"
            # Only in the root's namespace: <image:loc> names no page.
            self._entry = re.compile(_ELEMENT.format(root[1]), re.IGNORECASE)
        elif feeds.ROOT.search(text):
            self.is_feed, self._text = True, ""
            return
        end = max(0, len(text) - spared)
        for entry in self._entry.finditer(text):
            if entry.start() >= end:
                break
            is_escaped = self._entry is not _LINE and not entry[2]
            value = markup.unescape(entry[3]) if is_escaped else entry[3].partition("]]>")[0]
            self._take(entry[1].lower(), value.strip())
        self._text, self._scanned = text[end:], self._scanned + end

    def _take(self, element: str, value: str) -> None:
        if element in ("url", "sitemap"):
            self._open_url = self._open_lastmod = None
        if element == "lastmod":
            self._open_lastmod = _latest_moment(value)
        elif value or element == "loc":  # an entry may hold its URL without a loc
            self._take_url(with_scheme(value, self._url), is_loc=element == "loc")
        if self._open_url and self._open_lastmod is not None:
            self.modified[self._open_url] = self._open_lastmod
            self._open_url = self._open_lastmod = None

    def _take_url(self, reference: str, *, is_loc: bool) -> None:
        is_url = bool(_SCHEME.match(reference)) or reference.startswith("/")
        if is_url or is_loc:  # other text is no link, not even an unusable one
            known = len(self._links.urls)
            self._links.add(self._base, reference if is_url else None)
            self._open_url = self._links.urls[-1] if len(self._links.urls) > known else None


def kind_of(url: str, media_type: str, content: bytes) -> Literal["sitemap", "feed"] | None:
    """For an answer that was asked for as a page. The first bytes are enough, and they beat the type."""
    if media_type == "text/html" and _HTML_DOCTYPE.match(content, 0, _OPENING_BYTES):
        return None  # as for most pages
    head = next(_Gunzip().inflate(content[:_OPENING_BYTES]), b"")[:_OPENING_BYTES]
    text = webencodings.decode(head, webencodings.UTF8)[0]
    if root := _OPENING.match(text):
        is_other_rdf = "rdf" in root[0][root.start(1) :].lower() and "/rss/" not in text and "netscape" not in text
        return "sitemap" if not root[1] else None if is_other_rdf else "feed"
    if media_type in feeds.MEDIA_TYPES:
        return "feed"
    return "sitemap" if "sitemap" in url.rpartition("/")[2].lower() and _SCHEME.match(text.lstrip()) else None


def with_scheme(reference: str, url: str) -> str:
    """Completes "example.org/page" in the file at `url`. A host must be plain to see, as "index.php/page" has none."""
    host = _HOST_FIRST.match(reference)
    scheme = url.partition(":")[0]
    if not host or not (root := normalize(f"{scheme}://{host[0]}/")):
        return reference
    named, own = origin_of(root).host, origin_of(url).host
    is_host = named.startswith("www.") or registered_domain(named) == registered_domain(own)
    return f"{scheme}://{reference}" if is_host else reference


def _latest_moment(lastmod: str) -> float | None:
    """A year, a month or a day without a time means its end."""
    try:
        if period := _YEAR_OR_MONTH.fullmatch(lastmod):
            year, month = int(period[1]), int(period[2] or 12)
            moment = datetime(year + month // 12, month % 12 + 1, 1)
        else:
            moment = datetime.fromisoformat(lastmod) + timedelta(days=len(lastmod) <= _DAY_CHARS)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


class _Gunzip:
    """Inflates what is gzip, whatever its headers say, and lets anything else through. Damage ends the file."""

    def __init__(self) -> None:
        self.is_cut = False
        self._head: bytes | None = b""  # until it is long enough to tell
        self._stream: zlib._Decompress | None = None
        self._bytes = self._members = 0

    def inflate(self, data: bytes) -> Iterator[bytes]:
        if self._head is not None:
            data = self._head = self._head + data
            if len(data) < len(_GZIP_MAGIC):
                return
            self._head = None
            self._stream = zlib.decompressobj(_GZIP_WINDOW) if data.startswith(_GZIP_MAGIC) else None
        for piece in self._pieces(data) if not self.is_cut else ():
            self._bytes += len(piece)
            yield piece
            if self._bytes > MAX_BYTES or self._members > _MAX_GZIP_MEMBERS:
                self.is_cut = True
                return

    def _pieces(self, data: bytes) -> Iterator[bytes]:
        if self._stream is None:
            yield from (data[start : start + _STEP_BYTES] for start in range(0, len(data), _STEP_BYTES))
            return
        piece = b""
        while data or len(piece) == _STEP_BYTES:
            try:
                piece = self._stream.decompress(data, _STEP_BYTES)
            except zlib.error:
                self.is_cut = True
                return
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            if self._stream.eof:  # another member may follow (RFC 1952 section 2.2)
                self._stream, self._members = zlib.decompressobj(_GZIP_WINDOW), self._members + 1
            yield piece
