"""What a page declares about itself: its description, and when it was published."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from resiliparse.parse.html import ElementNode, HTMLTree

from crawler.extract.dates import parse_date
from crawler.extract.tree import select
from crawler.web import markup

MAX_DESCRIPTION_CHARS = 1000
MAX_DISAGREEMENT = timedelta(days=1)  # pages often give one moment twice, and once in the wrong zone
MAX_DATES = 200  # of one kind; a page that has more is a list
MAX_OWN_DATES = 10  # in the body, outside its asides
MAX_ANCESTORS, MAX_CLASS_CHARS = 40, 500  # these bound the cost of a date's surroundings
MAX_BYLINE_CHARS = 200  # a time among more words is one that the text speaks of

_Item = dict[str, Any]  # of JSON-LD

_DESCRIPTION_NAMES = ("description", "og:description", "twitter:description", "dc.description", "dcterms.description")
# A space is any punctuation or none, as every variant is in use. A plain "date" is often that of the last change.
_PUBLICATION_NAME = re.compile(
    r"(og )?(article )?pub(lish|lished|lication)? (date|time|at)|(article|date) published|dc(terms)? (date )?issued"
    r"|citation (publication )?date|(parsely pub|sailthru) date|cxenseparse (recs )?publishtime".replace(" ", "[-_.:]?")
)

# Types of schema.org. What others declare is about a comment, a review, a video, the publisher and so on.
_POST = re.compile(r"(Article|Posting|Report|Recipe|HowTo|Question)$", re.IGNORECASE)
_PAGE = re.compile(r"Page$", re.IGNORECASE)
_LIST = re.compile(r"(Collection|SearchResults|Profile)Page$", re.IGNORECASE)
_PRODUCT = re.compile(r"Product$", re.IGNORECASE)
_JSON_START = re.compile(r"\{|(?<!CDATA)\[\s*+\{")  # some wrap it in CDATA or a comment
_JSON = json.JSONDecoder(strict=False)  # line ends in strings are common
_TAG = re.compile(r"</?[a-zA-Z][^<>]*+>")  # shops copy their HTML into it
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")

# Words in classes and ids.
_ASIDE = re.compile(
    r"comment(?!ary)|(?<!p)review|related|recommend|teaser|recent|latest|popular|(?<![a-z])event|(?<!\S)sidebar(?!\S)"
)
_TOPIC = re.compile(r"(?<!\S)(category|tag|has|with|no)-\S*+")  # "tag-reviews" is no review, "has-comments" no comment
_PUBLISHED = re.compile(r"(?<![a-z-])(dt-)?published(?![a-z-])|entry-date")  # of hAtom, microformats2 and WordPress
_BYLINE = re.compile(r"publish|post|byline|author|meta|date|article|entry")
_MODIFIED = re.compile(
    r"updat|modif|changed|edited|revis|reviewed|aktualis|geändert|mise? à jour|actualiz|atualiz|aggiorn|обновл|更新"
)


def description(tree: HTMLTree) -> str | None:
    return next(filter(None, map(_tidy, _descriptions(tree))), None)


def published_at(tree: HTMLTree) -> datetime | None:
    """In UTC. None if the page declares no date of its own, or contradicts itself."""
    moment = published_locally(tree)
    return _aware(moment).astimezone(UTC) if moment else None


def published_locally(tree: HTMLTree) -> datetime | None:
    """In the zone that the page names, if any."""
    items = _json_ld(tree)
    moments = _dates(_in_meta_tags(tree))
    if not any(_is(item, _LIST) for item in items):
        moments += _of_posts([item for item in items if _is(item, _POST)])
        moments = moments or _dates(item.get("datePublished") for item in items if _is(item, _PAGE))
        moments = moments or _in_body(tree)
    if not moments:
        return None
    best = max(moments, key=lambda it: (bool(it.hour or it.minute), it.tzinfo is not None, bool(it.utcoffset())))
    agree = all(it.date() == best.date() or abs(_aware(it) - _aware(best)) < MAX_DISAGREEMENT for it in moments)
    return best if agree else None


def _descriptions(tree: HTMLTree) -> Iterator[str]:
    tags = select(tree, "meta[name$=description i], meta[property$=description i]")
    for name in _DESCRIPTION_NAMES:
        yield from (tag.getattr("content") or "" for tag in tags if name in _names(tag))
    items = _json_ld(tree)
    for kind in (_POST, _PRODUCT, _PAGE):
        texts = {text for item in items if _is(item, kind) and isinstance(text := item.get("description"), str)}
        if len(texts) == 1:  # several are those of a list's entries
            yield markup.unescape(_TAG.sub(" ", texts.pop()))


def _tidy(text: str) -> str:
    return " ".join(_NOT_TEXT.sub("", text).split())[:MAX_DESCRIPTION_CHARS].rstrip()


def _aware(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _dates(values: Iterable[object]) -> list[datetime]:
    return [it for value in islice(values, MAX_DATES) if isinstance(value, str) and (it := parse_date(value))]


def _names(tag: ElementNode) -> list[str]:
    return [name.lower() for name in (tag.getattr("name"), tag.getattr("property")) if name]


def _in_meta_tags(tree: HTMLTree) -> Iterator[str | None]:
    for tag in select(tree, "meta"):
        if any(map(_PUBLICATION_NAME.fullmatch, _names(tag))):
            yield tag.getattr("content")


def _json_ld(tree: HTMLTree) -> list[_Item]:
    """Items that are nested in others are left out, but for a page's main entity."""
    items: list[_Item] = []
    for script in select(tree, "script[type^='application/ld+json' i]"):
        if start := _JSON_START.search(source := script.text or ""):
            try:
                outer = _objects(_JSON.raw_decode(source, start.start())[0])
            except (ValueError, RecursionError):
                continue
            outer += [it for item in outer for it in _objects(item.get("@graph"))]
            items += outer + [it for item in outer for it in _objects(item.get("mainEntity"))]
    return items


def _objects(value: object) -> list[_Item]:
    return [it for it in (value if isinstance(value, list) else [value]) if isinstance(it, dict)]


def _is(item: _Item, kind: re.Pattern[str]) -> bool:
    types = item.get("@type")
    return any(isinstance(it, str) and kind.search(it) for it in (types if isinstance(types, list) else [types]))


def _of_posts(posts: list[_Item]) -> list[datetime]:
    """Several plugins may each describe the one post. Posts that differ in both headline and date are a list."""
    moments = _dates(post.get("datePublished") for post in posts)
    headlines = {headline for post in posts if isinstance(headline := post.get("headline"), str)}
    return [] if len(headlines) > 1 and len(set(moments)) > 1 else moments


def _in_body(tree: HTMLTree) -> list[datetime]:
    """By the surest kind of markup that the page has outside its asides: microdata, a microformat, or a byline."""
    elements = select(tree, "[itemprop~=datePublished i], time, abbr.published")
    if len(elements) > MAX_DATES:
        return []
    stamps = [stamp for stamp in map(_Stamp, elements) if stamp.moment and not stamp.is_aside()]
    if len(stamps) > MAX_OWN_DATES:
        return []
    own = (
        [stamp for stamp in stamps if stamp.is_microdata()]
        or [stamp for stamp in stamps if stamp.is_marked_as_published()]
        or [stamp for stamp in stamps if not stamp.is_modification()]
    )
    is_list = len({stamp.post() for stamp in own}) > 1
    if is_list or not any(it.is_microdata() or it.is_marked_as_published() or it.is_in_byline() for it in own):
        return []
    return [stamp.moment for stamp in own if stamp.moment]


class _Stamp:
    """An element that gives a date, and what its surroundings say of it."""

    def __init__(self, element: ElementNode) -> None:
        value = next(filter(None, map(element.getattr, ("datetime", "content", "title"))), None)
        if not value and element.first_element_child is None:
            value = element.text
        self.moment = parse_date(value or "")
        self._element = element
        self._lineage = list(islice(_lineage(element), MAX_ANCESTORS)) if self.moment else []
        # The classes of the body name whatever is anywhere on the page.
        self._labels = [_label(it) for it in self._lineage if it.tag not in ("html", "body")]

    def post(self) -> ElementNode | None:
        return next((it for it in self._lineage if it.tag in ("article", "li") or it.hasattr("itemscope")), None)

    def is_aside(self) -> bool:
        tags = [it.tag for it in self._lineage]
        if "aside" in tags or "nav" in tags or ("footer" in tags and "article" not in tags):
            return True
        if scope := next((it for it in self._lineage if it.getattr("itemtype")), None):
            kind = scope["itemtype"].strip()
            if _LIST.search(kind) or not (_POST.search(kind) or _PAGE.search(kind)):
                return True
        return any(map(_ASIDE.search, self._labels))

    def is_microdata(self) -> bool:
        return "datepublished" in (self._element.getattr("itemprop") or "").lower()

    def is_marked_as_published(self) -> bool:
        return self._element.hasattr("pubdate") or bool(_PUBLISHED.search(self._labels[0]))

    def is_modification(self) -> bool:
        return any(map(_MODIFIED.search, [*self._labels[:3], self._line()[:MAX_BYLINE_CHARS].lower()]))

    def is_in_byline(self) -> bool:
        is_placed = any(it.tag == "article" for it in self._lineage) or any(map(_BYLINE.search, self._labels[:3]))
        return is_placed and len(self._line()) <= MAX_BYLINE_CHARS

    def _line(self) -> str:
        return " ".join((self._lineage[1].text or "").split())


def _lineage(element: ElementNode) -> Iterator[ElementNode]:
    node: object = element
    while isinstance(node, ElementNode):
        yield node
        node = node.parent


def _label(element: ElementNode) -> str:
    label = " ".join(filter(None, map(element.getattr, ("itemprop", "id", "class"))))
    return _TOPIC.sub("", label[:MAX_CLASS_CHARS].lower())
