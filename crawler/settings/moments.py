"""Moments as people type them, or paste them from a server's log."""

import re
from contextlib import suppress
from datetime import MAXYEAR, UTC, datetime

from crawler.settings.values import duration

_CLOCKS = ("", " %H:%M", " %H:%M:%S", ":%H:%M:%S")
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%b/%Y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_WEEKDAY = re.compile(r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]* ")
_UNIX_TIME = re.compile(r"@?([0-9]{9,10}(?:\.[0-9]+)?)")
_YEAR_LAST = re.compile(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}\b")
_MAX_CHARS = 80


def moment(text: str, now: float) -> float:
    """Unix time, in UTC unless a zone is given. Raises ValueError with the words for what it expected."""
    text = " ".join(text[:_MAX_CHARS].strip("[] ").upper().replace(",", " ").split())
    if seconds := _UNIX_TIME.fullmatch(text):
        return float(seconds[1])
    if _YEAR_LAST.match(text):
        raise ValueError("the year first, as in 2026-03-01, since day and month could be either way round")
    if (parsed := _date(re.sub(r" ?(?:UTC|GMT)$", "", _WEEKDAY.sub("", text)))) and parsed.year < MAXYEAR:
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    with suppress(ValueError):
        if not text[-1:].isdigit():  # a bare number may be a year
            return now - duration("0", "36500d")(text.removesuffix(" AGO"))
    raise ValueError("a time such as 2026-03-01, 2026-03-01T14:00:00Z, or 2h for two hours ago")


def _date(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    for spelling in (day + clock + zone for day in _DAYS for clock in _CLOCKS for zone in ("", " %z")):
        with suppress(ValueError):
            return datetime.strptime(text, spelling)
    return None
