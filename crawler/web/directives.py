"""What a page asks of robots, in X-Robots-Tag headers and robots meta tags."""

import re

MAX_DIRECTIVES = 32
_TAKE_A_VALUE = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_WORD = re.compile(r"[a-z][a-z0-9_-]{0,39}")


def from_header(value: str, agent: str) -> list[str]:
    """In "otherbot: noindex, nofollow", the name holds for what follows it."""
    words, is_for_us = [], True
    for part in value.lower().split(","):
        name, colon, rest = part.partition(":")
        if colon and name.strip() not in _TAKE_A_VALUE and _WORD.fullmatch(name.strip()):
            is_for_us, part = name.strip() == agent, rest
        if is_for_us:
            words += from_meta(part)
    return words


def from_meta(content: str) -> list[str]:
    words = []
    for part in re.split("[,;]", content.lower()):
        if ":" not in part:
            words += [word for word in part.split() if _WORD.fullmatch(word)]
    return words


def combine(words: list[str]) -> list[str]:
    asked = set(words)
    if "none" in asked:
        asked = asked - {"none"} | {"noindex", "nofollow"}
    # Refusals stand first, so that the limit never cuts one off.
    return sorted(asked, key=lambda word: (word not in ("noindex", "nofollow"), not word.startswith("no"), word))[
        :MAX_DIRECTIVES
    ]
