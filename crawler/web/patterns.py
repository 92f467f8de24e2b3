"""What the spelling of a URL tells: the family it belongs to, and the parts of it that choose no page."""

import re
from collections import Counter
from typing import NamedTuple

from crawler.web.urls import origin_of, target_of

GROWING = "a growing path"
_MAX_NAME_CHARS = 80
_LEADING_SEGMENTS = 3
_MANY_SEGMENTS = 6
_REPEATS = 3

_TRACKING = (
    r"utm_[a-z_]++|(?:pk|mtm|hsa)_(?:campaign|kwd|keyword|source|medium|content|cid|acc|cam|grp|ad|src|net|ver)"
    r"|(?:g|d|y|fb|tt|tw)clid|gclsrc|[gw]braid|gad_source|srsltid|msclkid|igshid|mc_[ce]id|mkt_tok|_ga|_gl|_hsenc|_hsmi"
)
_SESSION = r"[a-z_.]*sess(?:ion)?_?(?:id|key|token)[a-z]*|cfid|cftoken|oscsid|zenid"
_TOKEN = r"(?=[a-z_-]*+[0-9])[a-z0-9_-]{16,}+"
# The short names also number stories and sections, so they count only with a long, random value.
_NEEDLESS = re.compile(rf"(?:{_TRACKING})=.*|(?:{_SESSION})=[^&]{{6,}}|cfid=.*|(?:sid|s|sess|session)={_TOKEN}", re.I)
_SESSION_IN_PATH = re.compile(rf";(?:{_SESSION}|sid)=[^/;]*+|/\((?:[A-Z]\([\w-]++\))++\)(?=/)", re.I)
_MAYBE_DECORATED = re.compile(r"[?;(]")

_DATE = re.compile(
    r"(?<![0-9])(?:(?:1[89]|2[0-9])[0-9]{2}(?:[-/_.][0-9]{1,2}|[01][0-9][0-3][0-9])|[0-9]{1,2}[-/.]20[0-9]{2})(?![0-9])"
    r"|(?<![a-z])(?:cal|calendar|year|month|week|day|date)[-/=_]{1,2}[0-9]"
)
_WORD = re.compile(r"(?<![a-z0-9%])[a-z]++")
_DIGIT = re.compile(r"[0-9]")
_ESCAPE = re.compile(r"%[0-9a-f]{2}")
_NUMBERED = re.compile(r"([a-z]++)[-_]?[0-9]++(?:\.[a-z]++)?")
_MADE_UP = re.compile(r"(?<![a-z0-9])(?:(?=[a-z]*+[0-9])[a-z0-9]{12}|[0-9]{9})")
_PAGING = {"page", "paged", "p", "pg", "start", "offset", "skip"}


class Pattern(NamedTuple):
    name: str  # the same for URLs that one template probably makes
    is_suspect: bool  # spelled as endless families of URLs are


def pattern_of(url: str) -> Pattern:
    target = _ESCAPE.sub("~", target_of(url).lower())
    path, _, query = target.partition("?")
    segments, parameters = path.split("/")[1:], _parameters(query)
    if any(count >= _REPEATS for count in Counter(_WORD.findall(target)).values()):
        return Pattern(GROWING, True)
    if _DATE.search(target):
        return Pattern(f"/{_shape(segments[0])} with a date"[-_MAX_NAME_CHARS:], True)

    numbered = next((index for index, segment in enumerate(segments) if _DIGIT.search(segment)), None)
    leading = numbered + 1 if numbered is not None else len(segments) if query else min(1, len(segments) - 1)
    name = "/" + "/".join(map(_shape, segments[: min(leading, _LEADING_SEGMENTS)]))
    if query:
        keys = [key for key, _, value in (pair.partition("=") for pair in parameters) if _DIGIT.search(value)]
        name += "?" + next((key for key in keys if key in _PAGING), keys[0] if len(keys) == 1 else "")
    is_suspect = len(parameters) > 1 or len(segments) >= _MANY_SEGMENTS or bool(_MADE_UP.search(target))
    return Pattern(name[-_MAX_NAME_CHARS:], is_suspect)


def narrows(url: str, link: str) -> bool:
    """Whether the link adds a parameter to those that the URL has, as a facet does."""
    (path, _, query), (link_path, _, link_query) = url.partition("?"), link.partition("?")
    return bool(query) and path == link_path and set(_parameters(query)) < set(_parameters(link_query))


def descends(url: str, link: str) -> bool:
    """Whether the link leads into a directory below that of the URL."""
    directory, link_directory = (it.partition("?")[0].rpartition("/")[0] for it in (url, link))
    return link_directory.startswith(directory + "/")


def undecorated(url: str) -> str:
    """Without session ids and tracking parameters. It is for comparing URLs: they are still sent as written."""
    if not _MAYBE_DECORATED.search(url):
        return url
    path, mark, query = target_of(url).partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if not _NEEDLESS.fullmatch(pair)]
    if len(kept) < len(pairs):
        query = "&".join(filter(None, kept))
        mark = "?" if query else ""
    return origin_of(url).text + _SESSION_IN_PATH.sub("", path) + mark + query


def _parameters(query: str) -> list[str]:
    return [pair for pair in re.split("[&;]", query) if pair]


def _shape(segment: str) -> str:
    if not _DIGIT.search(segment):
        return segment
    return numbered[1] + "#" if (numbered := _NUMBERED.fullmatch(segment)) else "#"
