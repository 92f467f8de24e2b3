"""What one robots.txt asks of one agent: RFC 9309, with Crawl-delay, Sitemap and Content-Signal."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

import webencodings
from msgspec import Struct

from crawler.web import directives
from crawler.web.urls import escape_non_ascii, target_of

MAX_BYTES = 2**20  # section 2.5 asks for at least 500 KiB
MAX_SIGNAL_LINES = 1000

# Rules are matched octet by octet, so a file with no byte order mark is read as the bytes that it is.
_OCTETS = webencodings.Encoding("octets", codecs.lookup("latin-1"))
_FIELDS = {
    "agent": r"user[-_ ]?agents?",
    "disallow": r"di[as]{1,4}l{1,2}[oa]w",  # and its common misspellings
    "allow": r"allow",
    "delay": r"crawl[-_ ]?delay",
    "sitemap": r"site-?maps?",
    "signal": r"content[-_]signals?",
}
_RECORD = re.compile(
    rb"(?:%b)(?:\s*+:|\s)" % "|".join(f"(?P<{name}>{spelling})" for name, spelling in _FIELDS.items()).encode(), re.I
)
_BROKEN_BOM = re.compile(rb"^\xef\xbb?")
_SECONDS = re.compile(rb"[0-9]++(?:[.,][0-9]*+)?|\.[0-9]++")
_ORIGIN = re.compile(rb"^https?://[^/]*+", re.I)
_KEPT_ESCAPE = re.compile(rb"%(?=2[Ff5])")
_PLAIN = re.compile(rb"[\w./~-]*")


class _Path:
    """The path of a rule, with `*` for any characters and a last `$` for the end (section 2.2.3)."""

    __slots__ = ("is_anchored", "length", "pieces")

    def __init__(self, written: bytes) -> None:
        if not written.startswith((b"/", b"*")):  # a whole URL, or a path without its slash
            written = b"/" + _ORIGIN.sub(b"", written).removeprefix(b"/")
        self.is_anchored = written.endswith(b"$")
        pieces = [comparable(piece) for piece in written.removesuffix(b"$").split(b"*")]
        self.length = len("*".join(pieces)) + self.is_anchored
        self.pieces = pieces[:1] + [piece for piece in pieces[1:-1] if piece] + pieces[1:][-1:]

    def matches(self, target: str) -> bool:
        if not target.startswith(self.pieces[0]):
            return False
        position = len(self.pieces[0])
        for piece in self.pieces[1:]:
            if (position := target.find(piece, position)) < 0:
                return False
            position += len(piece)
        if not self.is_anchored:
            return True
        return target.endswith(self.pieces[-1]) if len(self.pieces) > 1 else position == len(target)


class _Group(Struct, eq=False):
    """All the groups that name one agent, as one (section 2.2.1)."""

    is_named: bool = False
    rules: dict[tuple[bytes, bool], int] = {}  # a path and whether it is allowed: its line
    delay: float | None = None
    signals: list[bytes] = []


class Rules:
    def __init__(self, content: bytes, agent: str) -> None:
        self.content, records = content, list(_records(content))
        ours, anyones = _groups(records, agent)
        group = ours if ours.is_named else anyones
        self.crawl_delay = group.delay or 0.0
        self.sitemaps = [escape_non_ascii(value) for _, name, value in records if name == "sitemap" and value]
        self._signals = [_signal(line) for line in (ours.signals or anyones.signals)[:MAX_SIGNAL_LINES]]

        rules = _ruling(ours, anyones).rules
        self._prefixes: dict[str, bool] = {}
        self._wildcards: list[tuple[_Path, bool]] = []
        for path, is_allowed in ((_Path(written), is_allowed) for written, is_allowed in rules if written):
            if path.is_anchored or len(path.pieces) > 1:
                self._wildcards.append((path, is_allowed))
            else:
                self._prefixes[path.pieces[0]] = is_allowed or self._prefixes.get(path.pieces[0], False)
        self._prefix_lengths = sorted({len(prefix) for prefix in self._prefixes}, reverse=True)

    def allow(self, url: str) -> bool:
        """The longest rule that matches decides, and Allow wins a tie (section 2.2.2)."""
        if not self._prefixes and not self._wildcards:
            return True
        target = comparable(target_of(url).encode())
        best = 0, True
        for length in self._prefix_lengths:
            if (prefix := target[:length]) in self._prefixes:
                best = len(prefix), self._prefixes[prefix]
                break
        for path, is_allowed in self._wildcards:
            if path.matches(target):
                best = max(best, (path.length, is_allowed))
        return best[1]

    def effort(self, url: str) -> int:
        """About how many characters `allow` compares, at worst."""
        return (len(self._wildcards) + len(self._prefix_lengths)) * len(url)

    def refused_uses(self, url: str) -> list[str]:
        """By Content-Signal. For each use, the line with the longest path that matches decides, and "no" wins a tie."""
        if not self._signals:
            return []
        target = comparable(target_of(url).encode())
        matching = [(path.length, uses) for path, uses in self._signals if path.matches(target)]
        answers = sorted((length, is_refused, use) for length, uses in matching for use, is_refused in uses)
        return directives.as_opt_outs({use: is_refused for _, is_refused, use in answers}.items())


class Line(NamedTuple):
    number: int
    text: str
    allows: bool
    names_us: bool


def deciding_line(content: bytes, agent: str, url: str) -> Line | None:
    """The one that `Rules.allow` goes by, if any."""
    ours, anyones = _groups(list(_records(content)), agent)
    group, target = _ruling(ours, anyones), comparable(target_of(url).encode())
    paths = ((_Path(written), allows, number) for (written, allows), number in group.rules.items() if written)
    if not (matches := [(path.length, allows, number) for path, allows, number in paths if path.matches(target)]):
        return None
    _, allows, number = max(matches)
    return Line(number, _lines(content)[number - 1].decode(errors="replace").strip(), allows, group is ours)


def whole_lines(content: bytes) -> bytes:
    """For a file that was cut off: the stump of an Allow line would allow too much."""
    return content[: max(content.rfind(b"\n"), content.rfind(b"\r"), 0)]


def _ruling(ours: _Group, anyones: _Group) -> _Group:
    """An owner who names us only to slow us down does not mean to open what is closed to everyone."""
    only_slows_us = not ours.rules and (ours.delay is not None or ours.signals)
    return ours if ours.is_named and not only_slows_us else anyones


def _lines(content: bytes) -> list[bytes]:
    text, encoding = webencodings.decode(content, _OCTETS)
    octets = text.encode("latin-1" if encoding is _OCTETS else "utf-8")
    return _BROKEN_BOM.sub(b"", octets).splitlines()


def _records(content: bytes) -> Iterator[tuple[int, str, bytes]]:
    """The number, name and value of each line that we know. A blank one has an empty name."""
    for number, line in enumerate(_lines(content), 1):
        if not line.strip():
            yield number, "", b""
        elif record := _RECORD.match(line := line.partition(b"#")[0].strip()):
            yield number, record.lastgroup or "", line[record.end() :].strip()


def _groups(records: list[tuple[int, str, bytes]], agent: str) -> tuple[_Group, _Group]:
    """The group for the agent, and the one for `*`."""
    ours, anyones = _Group(), _Group()
    # A product token ends at the first character that cannot be in one, as in "sitewalk/1.0".
    names_us = re.compile(rb"(?:^|,)\s*+%b(?![a-z_-]|(?<=[0-9])[0-9])" % re.escape(agent.encode()), re.I).search
    current: list[_Group] = []
    has_extras = is_closed = has_groups = False
    for number, name, value in records:
        if name == "agent":
            if is_closed or not has_groups:
                current, has_extras, is_closed = [], False, False
            has_groups = True
            for group, is_named in (ours, names_us(value)), (anyones, re.match(rb"\*(?:[\s,]|$)", value)):
                if is_named and group not in current:
                    group.is_named = True
                    current.append(group)
        elif name in ("allow", "disallow"):
            is_closed = True
            for group in current:
                group.rules.setdefault((value, name == "allow"), number)
        elif name == "delay" and (seconds := _SECONDS.match(value)):
            has_extras = True
            for group in current:
                group.delay = max(group.delay or 0, float(seconds[0].replace(b",", b".")))
        elif name == "signal":
            has_extras = True
            for group in current if has_groups else [anyones]:
                group.signals.append(value)
        elif not name:
            # Other records end no group (section 2.2.4), but these two with a blank line after them are meant to.
            is_closed |= has_extras
    return ours, anyones


def _signal(line: bytes) -> tuple[_Path, list[tuple[str, bool]]]:
    """From "/blog/ ai-train=no, search=yes". The path is optional."""
    return _Path(line.split()[0] if line.startswith(b"/") else b"/"), directives.signals(line.decode("latin-1"))


def comparable(octets: bytes) -> str:
    """One spelling for each way to escape a path. Only an escaped slash or percent sign differs from the plain one."""
    if _PLAIN.fullmatch(octets):
        return octets.decode()
    return quote_from_bytes(unquote_to_bytes(_KEPT_ESCAPE.sub(b"%25", octets.replace(b"%2f", b"%2F"))), "/%?=&")
