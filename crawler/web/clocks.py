"""Whether two versions of a page differ only in what a server writes anew each time: clocks, counters and tokens.

A mistake of `read_the_same` costs only time, since the page is stored either way. A mistake of `ages_in` could hide a
change from an export, so it goes by the markup too.
"""

import re
from datetime import UTC, datetime, timedelta
from itertools import islice

_MAX_CHARS = 400  # of a passage that may be no more than a clock
_MAX_DATE_WORDS = 4  # that differ in it: a weekday, a month, AM or PM, a time zone
_UNIT = r"(?:sec|min|h(?:ou)?r|day|week|month|year)s?+|seconds?+|minutes?+"
_AMOUNT = r"(?:[0-9]++|an?|one)"
_VOLATILE = re.compile(
    "|".join(
        [
            r"[0-9]{1,2}+(?>:[0-9]{2})++(?>[.,][0-9]++)?+(?> ?[ap]\.?m\b\.?)?+",  # a time of day
            r"(?<![0-9.,])[0-9][.,][0-9]{4,}+",  # a stopwatch, without its unit or with it
            r"(?<![0-9.,])[0-9][0-9.,]*+ ?(?:ms|s|secs?|seconds|milliseconds|queries)\b",
            r"\b1[0-9]{9}(?:[0-9]{3})?\b",  # Unix time
            r"(?<![\w+/=-])(?=[a-z_+/=-]*+[0-9])(?=[0-9_+/=-]*+[a-z])[a-z0-9_+/=-]{12,}+",  # a token
            rf"\b{_AMOUNT} \w++\.? (?:ago|fa|geleden|sedan|temu|назад)\b|\bjust now\b",  # an age
            rf"\b(?:vor|il y a|hace|há) [0-9]++ \w++|[0-9]++[^\W\d]{{1,3}}前|^{_AMOUNT} ?(?:{_UNIT})\.?$",
            r"\b[0-9][0-9,.]*+k? (?:page ?)?(?:views|visits|visitors|hits|reads|times|(?:users |guests )?online)\b",
            r"\b(?:views|visits|visitors?|hits)\W{1,3}+[0-9][0-9,.]*+",
        ]
    )
)
_SPAN = rf"{_AMOUNT} ?(?:{_UNIT})\.?"
_AGE_CLASS = r"""class=["']?(?:[\w-]{1,40}+ ){0,8}?(?:age|time-?ago)\b[^<>]{0,200}+"""
_AGE_ELEMENT = re.compile(rf"{_AGE_CLASS}>\s*+({_SPAN})\s*+<|>\s*+({_SPAN} ago)\s*+<".encode())
_MAX_AGES = 1000
_NUMBER, _WORD = re.compile(r"[0-9]++"), re.compile(r"[^\W\d_]++")


def read_the_same(old: list[str], new: list[str], old_time: float, new_time: float) -> bool:
    """Each version is its passages, and the Unix time at which it came."""
    pairs = ((a.strip().lower(), b.strip().lower()) for a, b in zip(old, new, strict=True) if a != b)
    return len(old) == len(new) and all(_is_clock(a, b, old_time, new_time) for a, b in pairs)


def ages_in(html: bytes) -> set[str]:
    """The texts such as "5 minutes ago" that fill an element, or such as "5 min." where its class says it is an age."""
    return {(it[1] or it[2]).decode() for it in islice(_AGE_ELEMENT.finditer(html), _MAX_AGES)}


def _is_clock(old: str, new: str, old_time: float, new_time: float) -> bool:
    if old == new or max(len(old), len(new)) > _MAX_CHARS:
        return False
    plain_old, plain_new = _VOLATILE.sub("", old), _VOLATILE.sub("", new)
    if plain_old == plain_new:
        return True
    rest_old, rest_new = _beside_date(old, old_time), _beside_date(new, new_time)
    words = set(_WORD.findall(plain_old)) ^ set(_WORD.findall(plain_new))
    return rest_old is not None and rest_old == rest_new and len(words) <= 2 * _MAX_DATE_WORDS


def _beside_date(passage: str, time: float) -> list[int] | None:
    """Its other numbers, if it shows the date of that time in some time zone. The month may be a word."""
    numbers = [int(it) for it in _NUMBER.findall(_VOLATILE.sub("", re.sub(r"(?<=[0-9])t(?=[0-9])", " ", passage)))]
    for hours in 0, -12, 14:
        day = datetime.fromtimestamp(time, UTC) + timedelta(hours=hours)
        if day.year in numbers and day.day in numbers:
            return [it for it in numbers if it not in (day.year, day.month, day.day)]
    return None
