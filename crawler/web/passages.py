"""The runs of text in a page, and what each says beyond what a template puts there by itself."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from crawler.web.urls import target_of

_MARKUP = r"<(?:script\b.*?(?:</script|\Z)|style\b.*?(?:</style|\Z)|!--.*?(?:--(?=>)|\Z)|)[^>]*+>?"
_NEXT_PASSAGE = re.compile(rf"\s*+(?>{_MARKUP}\s*+)*+([^<]*+)", re.DOTALL | re.IGNORECASE)
# These differ with each request: a time of day, a stopwatch, Unix time, a request's id.
_NOISE = r"[0-9]{1,2}+(?>:[0-9]{2})++(?>\.[0-9]++)?+|[0-9]++\.[0-9]{3,}+|1[0-9]{9}(?:[0-9]{3})?\b|[0-9a-f-]{16,64}+\b"
_TOKEN = re.compile(rf"{_NOISE}|([0-9]++|[^\W\d_]++)")
_YEARS = frozenset(map(str, range(1800, 2200)))
_DAYS_AND_YEARS = _YEARS.union(map(str, range(32)), map("0{}".format, range(10)))
_WORDS_WITH_A_DATE = 8
_LONGEST_TEMPLATE_CHARS = 20_000
_LONGEST_NUMBER = 18


def passages(html: str) -> Iterator[str]:
    return (found[1] for found in _NEXT_PASSAGE.finditer(html) if found[1])


class Echoes:
    """The words of a URL, which its page may only repeat. With `numbers`, also dates, and its numbers ± 1."""

    def __init__(self, url: str, *, numbers: bool) -> None:
        self._dates = _DAYS_AND_YEARS if numbers else frozenset()
        self._tokens = {""}
        for token in _TOKEN.findall(unquote(target_of(url)).lower()):
            if not token.isdecimal():
                self._tokens.add(token)
            elif numbers:
                number = int(token[:_LONGEST_NUMBER])
                self._tokens |= {token, str(number - 1), str(number), str(number + 1)}

    def gists(self, passage: str) -> list[str]:
        """What else it says. Around a date, that is single words, or each weekday of each month would be news."""
        if len(passage) > _LONGEST_TEMPLATE_CHARS:
            return [passage]
        tokens = _TOKEN.findall(passage.lower())
        rest = [token for token in tokens if token not in self._tokens and token not in self._dates]
        is_date = self._dates and len(rest) <= _WORDS_WITH_A_DATE and not _YEARS.isdisjoint(tokens)
        return rest if is_date or not rest else [" ".join(rest)]
