"""Seeds as people type them, and lists of them as people save them."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, TextIO

from msgspec import Struct

from crawler.web.urls import MAX_URL_CHARS, is_address, normalize, origin_of

MAX_LINE_CHARS = 4 * MAX_URL_CHARS
_SEPARATORS = "\t,;|"
_COLUMN_NAME = re.compile(
    r"(?:.*[ _-])?(url|uri|link|seed|domain|host|hostname|origin|site|website|address)s?(?: name)?"
)
_PREFERRED_COLUMNS = ("url", "uri", "link", "seed", "domain", "host", "hostname", "origin")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_BROKEN_RANK = re.compile(r"^#(?:N/A|[A-Z/0]+[!?])(?=[,;\t])")  # a spreadsheet's #REF! is no comment
_RANKED = re.compile(r"""["']?[0-9]+(?:\.0|\.)?["']?\s*[,;|\s]\s*(.+)""")
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:/", re.IGNORECASE)
# A seed that is already spelled as it is stored, perhaps after its rank. Long lists hold little else.
_NORMAL_LINE = re.compile(
    r"([0-9]+,)?(https?://)?((?:(?!xn--)[a-z0-9-]{1,63}\.){1,8}[a-z]{1,63})(:[1-9][0-9]{3}|:[1-5][0-9]{4})?"
    r"((?:/(?:[A-Za-z0-9_~-][A-Za-z0-9_~.-]*)?)*)\n"
)
_MAX_NORMAL_CHARS = 250  # below the limit of a host's name


class TypedSeed(NamedTuple):
    url: str
    try_http: bool


class BadLine(Struct, frozen=True):
    number: int
    text: str


class _Header(Struct, frozen=True):
    line: str
    separator: str  # a tab where there is one column, since no seed holds one
    column: int


def parse_seed(text: str) -> TypedSeed | None:
    """A URL, or a bare host with an optional port and path."""
    text = text.strip()
    authority = re.split("[/?#]", text.partition("://")[2] if _HAS_SCHEME.match(text) else text)[0]
    if "@" in authority or re.search(r"\s", text):
        return None
    if _HAS_SCHEME.match(text):
        url = normalize(text)
        return TypedSeed(url, try_http=False) if url else None
    if is_address(text) and ":" in text:
        text = authority = f"[{text}]"
    url = normalize(f"https://{text}") if authority else None
    if url is None:
        return None
    origin = origin_of(url)
    # A browser reads 3.14 as an address, and any word as a host. In a list they are a number and a word.
    if is_address(origin.host) and ":" not in origin.host and origin.host not in authority:
        return None
    if not ("." in origin.host or ":" in authority.rstrip(":") or origin.host == "localhost"):
        return None
    if origin.port == 80:
        return parse_seed(f"http://{text}")
    return TypedSeed(url, try_http=not authority.endswith(":443"))


def site_named(text: str) -> str | None:
    """The site of a host or a URL, however it is spelled."""
    url = normalize(text if _HAS_SCHEME.match(text) else f"https://{text.strip()}")
    return origin_of(url).site if url else None


def parse_list(file: TextIO) -> Iterator[TypedSeed | BadLine]:
    """The file must have universal newlines."""
    header: _Header | None = None
    has_begun = False
    for number, raw in enumerate(iter(partial(file.readline, MAX_LINE_CHARS + 1), ""), 1):
        normal = _NORMAL_LINE.fullmatch(raw) if len(raw) < _MAX_NORMAL_CHARS else None
        if normal and (not normal[1] or header is None or header.separator != "," or header.column == 1):
            has_begun = True
            _, scheme, host, port, path = normal.groups("")
            yield TypedSeed(f"{scheme or 'https://'}{host}{port}{path or '/'}", not scheme)
            continue
        line = _BROKEN_RANK.sub("0", raw.removesuffix("\n").replace("\ufeff", ""))
        if len(raw.removesuffix("\n")) > MAX_LINE_CHARS:
            while raw and not raw.endswith("\n"):
                raw = file.readline(MAX_LINE_CHARS)
            yield BadLine(number, line)
        elif not _COMMENT.sub("", line).strip().strip(f'{_SEPARATORS}" ') or re.fullmatch(r"sep=.", line):
            continue
        elif seed := _in_column(line, header) if header and header.separator in line else _in_plain_line(line):
            has_begun = True
            yield seed
        elif not has_begun and (found := _as_header(line)):
            header = found
        elif header is None or line != header.line:  # it stands again where two lists were joined
            yield BadLine(number, line)


def _in_column(line: str, header: _Header) -> TypedSeed | None:
    cells = _cells(line, header.separator)
    return parse_seed(_COMMENT.sub("", cells[header.column])) if header.column < len(cells) else None


def _in_plain_line(line: str) -> TypedSeed | None:
    line = _COMMENT.sub("", line).strip()
    ranked = _RANKED.fullmatch(line)
    if seed := parse_seed((ranked[1] if ranked else line).strip(f"{_SEPARATORS}\"' ")):
        return seed
    # In a table without a header, the seed is certain only if a single cell could be one.
    for separator in _SEPARATORS:
        seeds = [seed for cell in _cells(line, separator) if (seed := parse_seed(cell))]
        if len(seeds) == 1:
            return seeds[0]
    return None


def _as_header(line: str) -> _Header | None:
    separator = max(_SEPARATORS, key=line.count)
    names = [_COLUMN_NAME.fullmatch(cell.strip().lower()) for cell in _cells(line, separator)]
    named = [(name[1] not in _PREFERRED_COLUMNS, index) for index, name in enumerate(names) if name]
    return _Header(line, separator, min(named)[1]) if named else None


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
