"""Words and numbers for people to read."""

from datetime import UTC, datetime


def printable(text: str) -> str:
    """Text from users and from the web must not steer a terminal or forge a line of the log."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def timestamp(moment: float) -> str:
    """RFC 3339, in UTC."""
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def size(number: float) -> str:
    for unit, scale in ("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3):
        if number >= scale:
            return f"{number / scale:.1f} {unit}"
    return f"{number:.0f} B"


def duration(seconds: float) -> str:
    for unit, scale in ("day", 86_400), ("hour", 3600), ("minute", 60):
        if seconds >= 2 * scale:
            return counted(round(seconds / scale), unit)
    return counted(round(seconds), "second")


def exact_duration(seconds: float) -> str:
    """As a flag takes it."""
    unit, scale = next((it for it in (("d", 86_400), ("h", 3600), ("m", 60)) if not seconds % it[1]), ("s", 1))
    return f"{seconds / scale:.12g}{unit}"


def some_of(names: list[str], total: int, most: int) -> str:
    shown = names[:most]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def site_counts(sites: dict[str, int]) -> str:
    words = {"found": "found out of scope"}
    return ", ".join(f"{count:,} {words.get(state, state)}" for state, count in sites.items() if count) or "none"


def reasons(counts: dict[str, int], most: int | None = None) -> str:
    named = [f"{reason} ({count:,})" for reason, count in counts.items()]
    return some_of(named, len(named), most or len(named)) or "none"
