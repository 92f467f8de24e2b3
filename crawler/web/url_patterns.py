"""What the spelling of a URL tells of the template that made it."""

import re
from collections import Counter
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from crawler.web.urls import target_of

_MAX_NAME_CHARS = 80
_LEADING_SEGMENTS = 3
_REPEATS = 3
_MANY_PARAMETERS = 3
_MAX_LEVEL = 8

_DATE = re.compile(
    r"(?<![0-9])(?:(?:1[89]|2[0-9])[0-9]{2}(?:[-/_.][0-9]{1,2}|[01][0-9][0-3][0-9])|[0-9]{1,2}[-/.]20[0-9]{2})(?![0-9])"
    r"|(?<![a-z])(?:cal|calendar|year|month|week|day|date)[-/=_]{1,2}[0-9]"
)
_WORD = re.compile(r"(?<![a-z0-9%])[a-z]++")
_NUMBER = re.compile(r"[0-9]+")
_ESCAPE = re.compile(r"%[0-9a-f]{2}")
_NUMBERED = re.compile(r"([a-z]++)[-_]?[0-9]++(?:\.[a-z]++)?")
_MADE_UP = re.compile(r"(?<![a-z0-9])(?:(?=[a-z]*+[0-9])[a-z0-9]{12}|[0-9]{9})")
_PAGING = {"page", "paged", "p", "pg", "start", "offset", "skip"}


class Suspicion(IntEnum):
    """How much a URL is spelled like those of endless families. The more, the less of its page counts as news."""

    NONE = 0
    SUSPECT = 1
    FACETED = 2
    GROWING = 3


class Pattern(NamedTuple):
    family: str  # such as all the pages of a calendar
    name: str  # such as its days
    suspicion: Suspicion


GROWING = Pattern("a growing path", "a growing path", Suspicion.GROWING)


def pattern_of(url: str) -> Pattern:
    target = _ESCAPE.sub("~", target_of(url).lower())
    path, _, query = target.partition("?")
    segments, parameters = path.split("/")[1:], _parameters(query)
    words = _WORD.findall(target)
    if len(set(words)) < len(words) and max(Counter(words).values()) >= _REPEATS:
        return GROWING
    if _DATE.search(target):
        family, parts, is_suspect = f"/{_shape(segments[0])} with a date", len(_NUMBER.findall(target)), True
    else:
        family, parts = _family(segments, parameters), min(len(parameters), _MANY_PARAMETERS)
        is_suspect = len(parameters) > 1 or bool(_MADE_UP.search(target))
    family = family[-_MAX_NAME_CHARS:]
    spelled = Suspicion.SUSPECT if is_suspect else Suspicion.NONE
    suspicion = Suspicion.FACETED if len(parameters) >= _MANY_PARAMETERS else spelled
    return Pattern(family, f"{family} {min(len(segments), _MAX_LEVEL)} {min(parts, _MAX_LEVEL)}", suspicion)


def narrowing(url: str) -> Callable[[str], bool]:
    """Tells whether a link adds a parameter to those that the URL has, as a facet does and a page number does not."""
    path, _, query = url.partition("?")
    chosen = _choices(query)
    return lambda link: bool(chosen) and link.startswith(path + "?") and chosen < _choices(link[len(path) + 1 :])


def directory_of(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[0]


def regrows(url: str, links: list[str]) -> bool:
    """Whether /x/a/ links to /x/a/a/, as a page does that is served everywhere with the same relative links."""
    here = directory_of(url)
    steps = {directory_of(link)[len(here) :] for link in links if link.startswith(here + "/")}
    # A number may repeat once, as in /2025/01/01/.
    return any(step and here.endswith(step * 2 if step[1:].isdecimal() else step) for step in steps)


def _family(segments: list[str], parameters: list[str]) -> str:
    numbered = next((index for index, segment in enumerate(segments) if _NUMBER.search(segment)), None)
    leading = numbered + 1 if numbered is not None else len(segments) if parameters else min(1, len(segments) - 1)
    path = "/" + "/".join(map(_shape, segments[: min(leading, _LEADING_SEGMENTS)]))
    if not parameters:
        return path
    keys = [key for key, _, value in (pair.partition("=") for pair in parameters) if _NUMBER.search(value)]
    return path + "?" + next((key for key in keys if key in _PAGING), keys[0] if len(keys) == 1 else "")


def _parameters(query: str) -> list[str]:
    return [pair for pair in query.replace(";", "&").split("&") if pair]


def _choices(query: str) -> set[str]:
    return {pair for pair in _parameters(query) if pair.partition("=")[0].lower() not in _PAGING}


def _shape(segment: str) -> str:
    if not _NUMBER.search(segment):
        return segment
    return numbered[1] + "#" if (numbered := _NUMBERED.fullmatch(segment)) else "#"
