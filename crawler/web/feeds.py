"""The entries of an RSS 0.9, 1.0 or 2.0 feed, or of an Atom feed (RFC 4287).

Like `sitemaps.py`, it scans and is no XML parser: real feeds have bare ampersands, unclosed tags and raw HTML.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from crawler.web import markup
from crawler.web.urls import Base

MAX_BYTES = 10 * 2**20  # the rest is left, and a feed has its latest entries first
MAX_ENTRIES = 5000
MEDIA_TYPES = "application/rss+xml", "application/atom+xml"
ROOT = re.compile(r"<(?:[\w-]{1,40}+:)?+(?:rss|feed|rdf)[\s>]", re.IGNORECASE)
# A comment, a CDATA section, or a tag with the text that follows it.
_TOKEN = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z)"
    r"|(/?)(?:([\w.-]{1,40}+):)?+([\w.-]{1,40}+)((?>[^<>\"]++|\"[^\"<]*+\"|\")*+)>"
    r"\s*+(?:<!\[CDATA\[(.*?)(?:\]\]>|\Z)|([^<]*+)))",
    re.DOTALL,
)
_ENTRIES = ("item", "entry")
_CONTAINERS = ("source", "author", "content", "summary", "description", "image")  # of other links
_DATES = ("updated", "modified", "pubdate", "date", "published", "issued")
_PAGE_TYPES = ("", "text/html", "application/xhtml+xml")
_ABSOLUTE = re.compile(r"https?://", re.IGNORECASE)
_ZONE_WITH_COLON = re.compile(r"(?<= [+-][0-9]{2}):(?=[0-9]{2}$)")
_MAX_DATE_CHARS = 100
_DAY_CHARS = len("2031-05-01")


class Entry(NamedTuple):
    url: str
    changed_at: float | None  # the latest moment that its dates may mean
    identity: str  # it differs for each new entry, and for each new version of one


class _Element(NamedTuple):
    prefix: str
    name: str
    attributes: dict[str, str]
    text: str
    base: Base


def entries(text: str, url: str) -> list[Entry]:
    """Those that name a page, in order."""
    found = []
    for elements in _elements_by_entry(text, Base(url)):
        if page := next(filter(None, _urls(elements)), None):
            dates = [it.text for it in elements if it.name in _DATES]
            ids = [it.text for it in elements if it.name in ("guid", "id")]
            changed_at = max((it for it in map(_moment, dates) if it is not None), default=None)
            found.append(Entry(page, changed_at, " ".join([page, *ids, *dates])))
            if len(found) == MAX_ENTRIES:
                break
    return found


def _elements_by_entry(text: str, feed_base: Base) -> Iterator[list[_Element]]:
    """Each list begins with the entry's own element. What lies within a container is left out."""
    elements: list[_Element] = []
    container = ""
    for token in _TOKEN.finditer(text):
        if not token[3]:
            continue
        is_end, name, is_empty = bool(token[1]), token[3].lower(), token[4].rstrip().endswith("/")
        is_extension = bool(elements) and (token[2] or "").lower() != elements[0].prefix
        if name in _ENTRIES and not is_extension:
            if elements:
                yield elements
            elements, container = [] if is_end else [_element(token, feed_base)], ""
        elif not elements:
            feed_base = _element(token, feed_base).base if name in ("feed", "rss", "channel") else feed_base
        elif container:
            container = "" if is_end and name == container else container
        elif name == "encoded" or (name in _CONTAINERS and not is_extension):
            container = "" if is_end or is_empty else name
        elif not is_end and name in (*_DATES, "link", "origlink", "guid", "id"):
            elements.append(_element(token, elements[0].base))
    if elements:
        yield elements


def _element(token: re.Match[str], base: Base) -> _Element:
    attributes = {key: markup.unescape(value).strip() for key, value in markup.attributes_in(token[4]).items()}
    if (reference := attributes.get("xml:base")) and (url := base.resolve(reference)):
        base = Base(url)
    text = markup.unescape(token[6]) if token[5] is None else token[5].replace("&amp;", "&")
    return _Element((token[2] or "").lower(), token[3].lower(), attributes, text.strip(), base)


def _urls(elements: list[_Element]) -> Iterator[str | None]:
    """The likeliest first. A feed service puts its own redirect in the link, and the page in origLink."""
    links = sorted((it for it in elements if it.name == "link"), key=lambda it: it.prefix != elements[0].prefix)
    for it in [it for it in elements if it.name == "origlink"] + links:
        is_page = it.attributes.get("rel", "alternate").lower() in ("alternate", "")
        is_page &= it.attributes.get("type", "").partition(";")[0].lower() in _PAGE_TYPES
        if is_page and (written := it.attributes.get("href") or it.text):
            yield it.base.resolve("//" * written.startswith("www.") + written)
    for it in links:  # a page of another type, or one whose type is wrong
        if it.attributes.get("rel", "alternate") == "alternate" and (reference := it.attributes.get("href")):
            yield it.base.resolve(reference)
    for it in elements:
        name = it.attributes.get("rdf:about") or (it.text if it.name in ("guid", "id") else "")
        if _ABSOLUTE.match(name) and it.attributes.get("ispermalink", "").lower() != "false":
            yield it.base.resolve(name)


def _moment(date: str) -> float | None:
    """RSS asks for the form of RFC 822 and Atom for that of RFC 3339, and each is found in both."""
    date = date[:_MAX_DATE_CHARS]
    try:
        if date[:4].isdecimal():
            moment, span = datetime.fromisoformat(date.upper()), 86_400 if len(date) <= _DAY_CHARS else 1
        else:
            moment, span = parsedate_to_datetime(_ZONE_WITH_COLON.sub("", date)), 1
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + span
    except (ValueError, OverflowError):
        return None
