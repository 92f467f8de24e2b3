"""Readers of settings' values as people type them. Each raises ValueError with the words for what it expected."""

import ipaddress
import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote

from crawler.web import media
from crawler.web.seeds import parse_seed
from crawler.web.urls import normalize, origin_of
from dnscache.endpoints import parse_endpoint

_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_BYTES = {"": 1, "b": 1} | {
    letter + suffix: base**power
    for power, letter in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_QUANTITY = re.compile(r"([0-9]{1,20}(?:\.[0-9]*)?|\.[0-9]+)(e-?[0-9]{1,2})?\s*([a-z]*)")
_WHOLE = re.compile(r"[0-9]{1,20}|[0-9]{1,3}(?:[,_][0-9]{3}){1,6}")
_EMAIL = re.compile(r"(?:mailto:)?[^@/:]+@[^@/:]+")
_PRINTABLE = bytes(range(32, 127))
_MAX_CONTACT_CHARS = 200
_MAX_AGENT_CHARS = 40
_MAX_HEADER_CHARS = 8000
_HEADER = re.compile(r"([A-Za-z0-9!#$%&'*+.^_`|~-]+)[ \t]*:[ \t]*([!-~][ -~]*)")  # RFC 9110 section 5
# These say who is asking, or what form the answer takes.
_OWN_HEADERS = re.compile(
    r"host|user-agent|accept-encoding|range|if-.*|content-length|transfer-encoding|te|connection|keep-alive|upgrade"
    r"|expect|proxy-.*|signature(?:-input|-agent)?"
)


def count(most: int, least: int = 1) -> Callable[[str], int]:
    def read(text: str) -> int:
        if _WHOLE.fullmatch(text) and least <= (value := int(text.replace(",", ""))) <= most:
            return value
        raise ValueError(f"a whole number from {least} to {most:,}")

    return read


def per_second(least: float, most: int) -> Callable[[str], float]:
    def read(text: str) -> float:
        digits = text.replace(",", "").replace("_", "") if _WHOLE.fullmatch(text) and text[0] != "0" else text
        if least <= (value := _quantity(digits.removesuffix("/s"), {"": 1})) <= most:
            return value
        raise ValueError(f"a number for each second from {least} to {most:,}, such as 200 or 0.5")

    return read


def duration(least: str, most: str) -> Callable[[str], float]:
    def read(text: str) -> float:
        if _quantity(least, _SECONDS) <= (value := _quantity(text, _SECONDS)) <= _quantity(most, _SECONDS):
            return value
        raise ValueError(f"a time from {least} to {most}, such as 0.5, 90s or 10m")

    return read


def size(most: str, least: int = 1) -> Callable[[str], int]:
    def read(text: str) -> int:
        if least <= (value := _quantity(text, _BYTES)) <= _quantity(most, _BYTES):
            return round(value)
        raise ValueError(f"a size up to {most}, such as 500000 or 10MB")

    return read


def one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() in choices:
            return text.lower()
        raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")

    return read


def switch(text: str) -> bool:
    return one_of("true", "yes", "on", "1", "false", "no", "off", "0")(text) in ("true", "yes", "on", "1")


def contact(text: str) -> str:
    """It goes into a header's comment, so it may hold no space, bracket or control character."""
    is_plain = re.fullmatch(r"[!-'*-\[\]-~]+", text) and len(text) <= _MAX_CONTACT_CHARS
    if is_plain and (_EMAIL.fullmatch(text) or normalize(text) or ("." in text and normalize(f"https://{text}"))):
        return text
    raise ValueError(f"a URL or an email address, in ASCII and at most {_MAX_CONTACT_CHARS} characters")


def agent(text: str) -> str:
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", text) and len(text) <= _MAX_AGENT_CHARS:
        return text
    raise ValueError(f"one word of up to {_MAX_AGENT_CHARS} letters, digits, - and _, with no version")


def site(text: str) -> str:
    """A URL of the site's root names it too."""
    typed = text.strip()
    seed = parse_seed(typed) or (parse_seed(f"http://{typed}") if typed.isalnum() and not typed.isdecimal() else None)
    if seed and "*" not in typed and seed.url == (origin := origin_of(seed.url)).text + "/":
        return origin.site
    raise ValueError("one site, such as example.org or example.org:8080, with no path or wildcard")


def header(text: str) -> str:
    if not (parts := _HEADER.fullmatch(text)) or len(text) > _MAX_HEADER_CHARS:
        raise ValueError(f"'Name: value' in quotes, on one line of at most {_MAX_HEADER_CHARS:,} ASCII characters")
    if _OWN_HEADERS.fullmatch(parts[1].lower()):
        raise ValueError("another header, since sitewalk decides this one itself")
    return f"{parts[1]}: {parts[2]}"


def header_name(text: str) -> str:
    """With stars for its value. A text that is no header may be all secret."""
    name, colon, _ = text.partition(":")
    return f"{name}: ***" if colon and re.fullmatch(r"[\w-]+", name) else "***"


def regex(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"a regular expression, such as '\\.php$' (this one fails with: {error})") from None
    if not (text.isascii() and text.isprintable()):
        raise ValueError(f"it in ASCII, as URLs are sent: {quote(text, safe=_PRINTABLE, errors='replace')[:80]!r}")
    return text


def media_type(text: str) -> str:
    if re.fullmatch(r"[a-z]+/(?:\*|[a-z0-9][a-z0-9!#$&^_.+-]*)|\*/\*", text.lower()):
        return media.plainly(text.lower())
    raise ValueError("media types, such as text/html,application/pdf or image/*")


def endpoint(text: str) -> str:
    try:
        parse_endpoint(text)
    except ValueError:
        examples = "192.0.2.1, [2001:db8::1]:5353 or fe80::1%eth0"
        raise ValueError(f"an IP address with an optional port, such as {examples}") from None
    return text


def listener(text: str) -> str | None:
    """A port alone is on loopback."""
    if text.lower() in ("off", "false"):
        return None
    port = re.fullmatch(r"(?:(?:localhost)?:)?([0-9]+)", text.lower())
    text = f"127.0.0.1:{port[1]}" if port else text
    with suppress(ValueError):
        if text.endswith(f":{parse_endpoint(text)[1]}"):
            return text
    raise ValueError("an IP address and a port, such as 127.0.0.1:9400")


def network(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text, strict=False))
    except ValueError:
        raise ValueError("a network, such as 10.0.0.0/8") from None


def file(text: str) -> str:
    path = os.path.abspath(os.path.expanduser(text))
    if path.isprintable() and os.path.isfile(path) and os.access(path, os.R_OK):
        return path
    raise ValueError("the name of a readable file")


def certificates(text: str) -> str:
    path = os.path.abspath(os.path.expanduser(text))
    if path.isprintable() and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            if b"CERTIFICATE-----" in file.read(2**20):
                return path
    raise ValueError("a readable file of PEM certificates")


def _quantity(text: str, units: dict[str, int] | dict[str, float]) -> float:
    """Below zero if it is none."""
    parts = _QUANTITY.fullmatch(text.lower())
    return float(parts[1] + (parts[2] or "")) * units[parts[3]] if parts and parts[3] in units else -1
