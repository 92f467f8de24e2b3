"""Reading a date as pages write it. What could be read in two ways is not read."""

import re
from datetime import datetime, timedelta, timezone

MAX_CHARS = 100
YEARS = range(1971, 2100)  # outside lie the zeros and maximums of programs, and the years of other calendars
_EPOCHS = {datetime(1980, 1, 1), datetime(2000, 1, 1), datetime(2001, 1, 1)}  # of DOS, PostgreSQL and Apple

# Not the `calendar` module's or strptime's, which change with the locale.
_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {it: n for n, name in enumerate(_MONTHS.split(), 1) for it in (name, name[:3])} | {"sept": 9}
# Those of RFC 5322 and of central Europe, without such as CST, IST and BST, which each name several zones.
_HOURS_OF = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2}
_HOURS_OF |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

# `fromisoformat` alone would take any character for the T, and so read a zone as a time.
_ISO_8601 = re.compile(r"\d{4}-?\d\d-?\d\d(?:T\d\d(?::?\d\d){1,2}(?:\.\d+)?(?:Z|[-+]\d\d(?::?[0-5]\d)?)?)?")
# For the rest: `strptime` would need a format for each date with each time, and `email.utils` guesses.
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_YEAR, _DAY, _MONTH_NAME = r"(?P<year>\d{4})", r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]+)\.?"
_DATES = [
    re.compile(rf"{_WEEKDAY}{date}(?!\d)")
    for date in (
        rf"{_YEAR}[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        rf"{_YEAR} {_MONTH_NAME} {_DAY}",
        rf"{_MONTH_NAME} {_DAY},? {_YEAR}",
        rf"{_DAY}[ -]{_MONTH_NAME},?[ -]{_YEAR}",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",  # with dots, the day is first
        rf"(?P<either>\d\d?)[-/](?P<other>\d\d?)[-/]{_YEAR}",
    )
]
_TIME = re.compile(
    r"""(?:t|,?\ (?:-\ |at\ )?)
    (?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?
    (?:\ ?(?P<half>[ap])\.?m\.?)?
    (?:\ ?(?P<zone>[a-z]+))?
    (?:\ ?(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?
       (?:\ [-+(a-z].*)?  # Go and JavaScript name the zone again
    )?""",
    re.VERBOSE,
)


def parse_date(text: str) -> datetime | None:
    """To the second, and naive unless the text names a zone. A date without a time is midnight."""
    text = " ".join(text.split())
    if len(text) > MAX_CHARS:
        return None
    try:
        moment = datetime.fromisoformat(text) if _ISO_8601.fullmatch(text) else _parse(text.lower())
    except (ValueError, KeyError):
        return None
    is_placeholder = moment.year not in YEARS or moment.replace(tzinfo=None) in _EPOCHS
    return None if is_placeholder else moment.replace(microsecond=0)


def _parse(text: str) -> datetime:
    date = next(filter(None, (pattern.match(text) for pattern in _DATES)), None)
    if not date:
        raise ValueError("not a date")
    midnight = datetime(int(date["year"]), *_month_and_day(date.groupdict()))
    if date.end() == len(text):
        return midnight
    if not (time := _TIME.fullmatch(text, date.end())):
        raise ValueError("not a time")
    hour = int(time["hour"])
    if time["half"] and hour <= 12:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    return midnight.replace(hour=hour, minute=int(time["minute"]), second=int(time["second"] or 0), tzinfo=_zone(time))


def _month_and_day(parts: dict[str, str]) -> tuple[int, int]:
    if "month" in parts:
        return _MONTH_OF.get(parts["month"]) or int(parts["month"]), int(parts["day"])
    month, day = sorted((int(parts["either"]), int(parts["other"])))
    if month < day <= 12:
        raise ValueError("either could be the month")
    return month, day


def _zone(time: re.Match[str]) -> timezone | None:
    if not time["sign"]:
        return timezone(timedelta(hours=_HOURS_OF[time["zone"]])) if time["zone"] else None
    offset = timedelta(hours=int(time["hours"]), minutes=int(time["minutes"] or 0))
    return timezone(-offset if time["sign"] == "-" else offset)
