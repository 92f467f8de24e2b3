"""The links of an HTML page and of its headers, and what its meta tags ask of robots."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from msgspec import Struct

from crawler.web import charsets, directives, feeds, link_header, markup, media, script_redirects
from crawler.web.headers import refresh_target
from crawler.web.resolved_links import ResolvedLinks
from crawler.web.urls import Base, escape_non_ascii

MAX_LINKS = 50_000
MAX_LINK_CHARS = 2**24  # of all together, since a long base makes every short link long
_FOLLOWED_RELATIONS = {"next", "prev", "canonical", "alternate"}
_FEED_TYPES = {*feeds.MEDIA_TYPES, "application/rdf+xml"}
_MAX_ADVERTISED = 16  # feeds and sitemaps, on one page


class Links(Struct):
    urls: list[str] = []  # normalized, in order
    unendorsed: set[str] = set()  # of those, the ones whose links are all marked ugc or sponsored
    canonical: str | None = None
    refresh: str | None = None  # by a meta tag, a header or a script
    feeds: list[str] = []  # that the page advertises
    sitemaps: list[str] = []
    directives: list[str] = []
    tdm_reservations: list[str] = []  # the values of those meta tags
    nofollow: int = 0  # links that are marked so
    unusable: int = 0  # links that are no http or https URL
    too_many: int = 0
    scores: dict[str, float] | None = None  # by URL, if a plug-in gives any
    refused: set[str] | None = None  # by a plug-in
    max_chars: int = MAX_LINK_CHARS
    _chars: int = 0

    def add(self, base: Base, reference: str | None) -> None:
        self.add_all(map(base.resolve, [reference]) if reference else iter([None]), 1)

    def add_all(self, urls: Iterator[str | None], count: int) -> None:
        """None stands for an unusable link. Those beyond the limits are not drawn from `urls`."""
        for url in islice(urls, max(0, MAX_LINKS - len(self.urls) - self.unusable) * (self._chars < self.max_chars)):
            count -= 1
            if not url:
                self.unusable += 1
                continue
            self.urls.append(url)
            self._chars += len(url)
            if self._chars >= self.max_chars:
                break
        self.too_many += count


def extract(
    utf8: bytes,
    charset: str,
    url: str,
    agent: str,
    types: Collection[str],
    *,
    with_nofollow: bool = False,
    resolved: ResolvedLinks | None = None,
) -> Links:
    found, resolved = Links(), resolved or ResolvedLinks()
    written: list[str] = []
    unendorsed: list[str] = []
    advertised: list[tuple[list[str], str]] = []
    base_reference = refresh = canonical = None
    for tag in markup.scan(utf8):
        if isinstance(tag, str):
            written.append(tag)
            continue
        name, attributes = tag
        if name == "meta":
            content = markup.unescape(attributes.get("content", ""))
            if (meta_name := attributes.get("name", "").strip().lower()) == directives.TDM_RESERVATION:
                found.tdm_reservations.append(content)
            found.directives += directives.from_meta(meta_name, content, agent)
            if attributes.get("http-equiv", "").strip().lower() == "refresh":
                refresh = refresh or refresh_target(content)
        elif name == "base":
            base_reference = attributes.get("href") if base_reference is None else base_reference
        elif "nofollow" in (relations := attributes.get("rel", "").lower()) and not with_nofollow:
            found.nofollow += 1
        elif "ugc" in relations or "sponsored" in relations:
            unendorsed.append(_followed_reference(name, attributes, types))
        else:
            canonical = canonical or (attributes.get("href") if name == "link" and "canonical" in relations else None)
            written.append(_followed_reference(name, attributes, types))
            if name == "link" and "sitemap" in relations.split():
                advertised.append((found.sitemaps, attributes.get("href", "")))
            elif "type" in attributes and _is_feed(relations, attributes["type"]):
                advertised.append((found.feeds, attributes.get("href", "")))

    base = Base(base_url := (base_reference and Base(url).resolve(markup.unescape(base_reference))) or url)
    _add_written(found, resolved, base_url, written, charset)
    if unendorsed:
        endorsed = set(found.urls)
        _add_written(found, resolved, base_url, unendorsed, charset)
        found.unendorsed = set(found.urls) - endorsed
    for urls, reference in advertised[:_MAX_ADVERTISED]:
        urls.extend(filter(None, [reference and base.resolve(in_charset(markup.unescape(reference), charset))]))
    if canonical:
        found.canonical = base.resolve(in_charset(markup.unescape(canonical).partition("#")[0], charset))
    for reference in [refresh] if refresh else script_redirects.references(utf8, url, len(found.urls)):
        found.refresh = found.refresh or base.resolve(in_charset(reference, charset))
    return found


def add_from_headers(
    found: Links, values: list[str], url: str, types: Collection[str], *, with_nofollow: bool = False
) -> None:
    """A Link header counts as a link element does, but no base element applies to it (RFC 8288 section 3.1)."""
    base, known = Base(url), {url, *found.urls}
    for link in link_header.parse(values):
        if "canonical" in link.relations:
            found.canonical = found.canonical or base.resolve(link.reference)
        if not _is_followed(link.parameters, types) or (target := base.resolve(link.reference)) in known:
            continue
        if "nofollow" in link.relations and not with_nofollow:
            found.nofollow += 1
        else:
            found.add(base, link.reference)
            known.add(target or url)


def _add_written(found: Links, resolved: ResolvedLinks, base_url: str, written: list[str], charset: str) -> None:
    distinct = dict.fromkeys([markup.unescape(it).partition("#")[0] for it in written])
    references = [in_charset(it, charset) for it in distinct if it]
    found.add_all(resolved.resolve(base_url, references), len(references))


def _followed_reference(name: str, attributes: Mapping[str, str], types: Collection[str]) -> str:
    if name in ("frame", "iframe"):
        return attributes.get("src", "")
    if name == "link" and not _is_followed(attributes, types):
        return ""
    return attributes.get("href", "")


def _is_feed(relations: str, content_type: str) -> bool:
    kind = content_type.partition(";")[0].strip().lower()
    return kind in _FEED_TYPES and not {"alternate", "feed"}.isdisjoint(relations.split())


def _is_followed(link: Mapping[str, str], types: Collection[str]) -> bool:
    relations = link.get("rel", "").lower().split()
    if _FOLLOWED_RELATIONS.isdisjoint(relations) or "stylesheet" in relations:
        return False
    return "type" not in link or media.is_wanted(media.media_type(link["type"]), types)


def in_charset(reference: str, charset: str) -> str:
    if reference.isascii():
        return reference
    path, mark, query = reference.partition("?")
    return path + mark + escape_non_ascii(charsets.encode_query(query, charset))
