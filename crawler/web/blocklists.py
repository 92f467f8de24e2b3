"""Blocklists as they are published and saved: a domain a line, a hosts file, an ad blocker's list or a table.

A line that may mean less than a whole domain is a bad line, since a guess could shut out much of the web.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice, takewhile
from typing import NamedTuple

from publicsuffixlist import PublicSuffixList

from crawler.web.seeds import BadLine
from crawler.web.urls import is_address, normalize, origin_of

MAX_LINE_CHARS = 2**16
HEADER_LINES = 50  # among which a table's header stands
_SEPARATORS = "\t,;"
_COLUMN_NAME = re.compile(r"#?(?:\w+[ _-])?(domain|host|site|website|url)[ _]?(?:name)?s?")
_COMMENT = re.compile(r"(?:^|\s)#.*|^(?:!|;|//|\[adblock|sep=.$).*")
_DOMAIN = r"(?:(?!xn--)[a-z0-9_-]{1,63}+\.){1,20}+[a-z]{2,63}+"  # that is spelled as it is stored
_PLAIN_DOMAIN = re.compile(_DOMAIN)
# Long lists hold little else.
_PLAIN_LINE = re.compile(
    rf"(?:(?:0\.0\.0\.0|127\.0\.0\.1|::1?|0)[ \t]+|\*\.|(\|\|))?({_DOMAIN})(?(1)\^|\.?)(?:[ \t]+#.*|\s*)"
)
_MAX_SUFFIX_CHARS = len("gouv.fr")
_MAX_NAME_CHARS = 253
_ADBLOCK_RULE = re.compile(r"\|\|([^^]+)\^\|?(?:\$(?:all|doc|document|important))?")  # other options narrow it
_NAME = re.compile(r"(\*\.)?(?:https?://|\.)?([^\s/:@?#%\\]+|\[[0-9a-f:]+\])/?")
_NULL_ADDRESSES = ("0.0.0.0", "127.0.0.1")
_OWN_NAME = re.compile(r"localhost[46]?(?:\.localdomain[46]?)?|local|broadcasthost|ip6-[a-z]+|0\.0\.0\.0")


class _Header(NamedTuple):
    number: int
    line: str
    separator: str
    column: int
    named_columns: int


def parse_blocklist(pieces: Iterable[str]) -> Iterator[str | BadLine]:
    """The domains and addresses in a text that is cut anywhere."""
    lines = enumerate(chain.from_iterable(_lines(pieces)), 1)
    head = list(islice(lines, HEADER_LINES))
    headers = (_as_header(*it) for it in takewhile(lambda it: not _PLAIN_LINE.fullmatch(it[1]), head))
    header = max(filter(None, headers), key=lambda it: it.named_columns, default=None)  # a title has only one
    for number, raw in chain(head, lines):
        line = raw.lower()
        plain = _PLAIN_LINE.fullmatch(line) if len(raw) <= _MAX_NAME_CHARS else None
        if plain and len(domain := plain[2]) > _MAX_SUFFIX_CHARS:
            yield domain
            continue
        names = _names_in(line.replace("\ufeff", ""), number, header) if len(raw) <= MAX_LINE_CHARS else [None]
        yield from filter(None, names)
        if None in names:
            yield BadLine(number, raw)


def _lines(pieces: Iterable[str]) -> Iterator[list[str]]:
    newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
    for piece in pieces:
        *lines, rest = (rest[: MAX_LINE_CHARS + 1] + newlines.decode(piece)).split("\n")
        yield lines
    yield [rest]


def _names_in(line: str, number: int, header: _Header | None) -> list[str | None]:
    """None stands for what cannot be read."""
    content = _COMMENT.sub("", line.strip())
    if not content.strip(f'{_SEPARATORS}" ') or (header and line.strip() == header.line):
        return []
    if header and number > header.number and header.separator in line:
        cells = _cells(line, header.separator)
        if header.column < len(cells) and (name := _name(_COMMENT.sub("", cells[header.column]).strip())):
            return [name]
    words = content.partition("#")[0].split()
    if len(words) > 1 and (is_address(words[0].partition("%")[0]) or words[0] == "0"):
        return [_name(word) for word in words[1:] if not _OWN_NAME.fullmatch(word)]
    if rule := _ADBLOCK_RULE.fullmatch(content):
        return [_name(rule[1])]
    if _OWN_NAME.fullmatch(content):
        return []
    if header and header.named_columns > 1 and header.separator in line:
        return [None]  # a domain in another column may be that of whoever reported it
    return [_name(content.strip(f"{_SEPARATORS}\"' ")) or _in_row(content)]


def _in_row(line: str) -> str | None:
    """In a table without a header, the domain is certain only if a single cell could be one."""
    if re.search(r"^[@|/]|[#$]", line):  # an ad blocker's rule, which names the sites where it holds
        return None
    names = {_name(cell) for cell in _cells(line, max(_SEPARATORS, key=line.count)) if "." in cell}
    domains = [name for name in names if name and not is_address(name)]
    return domains[0] if len(domains) == 1 else None


def _name(text: str) -> str | None:
    """As a URL spells it. A top-level domain needs its `*.`, as it does for `block`, and so does one like co.uk."""
    if len(text) > _MAX_NAME_CHARS:  # Punycode takes time with the square of the length
        return None
    if len(text) > _MAX_SUFFIX_CHARS and _PLAIN_DOMAIN.fullmatch(text):
        return text
    if not (parts := _NAME.fullmatch(text)):
        return None
    is_wildcard, name = parts.groups()
    if not (url := normalize(f"http://{name}/")):
        return None
    if (origin := origin_of(url)).is_address:  # a browser takes any number for one
        return origin.site if name not in _NULL_ADDRESSES and (name == origin.site or ":" in name) else None
    return origin.host if is_wildcard or ("." in origin.host and not _is_country_suffix(origin.host)) else None


def _is_country_suffix(name: str) -> bool:
    """Such as co.uk, which a list gains when its maker cuts names to two labels."""
    return len(name) <= _MAX_SUFFIX_CHARS and _registries().is_public(name)


@cache
def _registries() -> PublicSuffixList:
    return PublicSuffixList(only_icann=True)  # a host of blogs is listed on purpose


def _as_header(number: int, line: str) -> _Header | None:
    line, separator = line.lower().replace("\ufeff", ""), max(_SEPARATORS, key=line.count)
    cells = _cells(line, separator) if len(line) <= MAX_LINE_CHARS else []
    if line.startswith(("# ", "!")) or any(map(_name, cells)):
        return None
    names = [_COLUMN_NAME.fullmatch(cell) for cell in cells]
    named = [(name[1] not in ("domain", "host"), len(name[0]), index) for index, name in enumerate(names) if name]
    return _Header(number, line.strip(), separator, min(named)[2], sum(map(bool, cells))) if named else None


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
