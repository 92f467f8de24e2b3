"""Readers of the settings that say how requests leave this machine. Each raises ValueError with what it expected."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from crawler.web.urls import normalize, origin_of

MAX_CREDENTIAL_BYTES = {"http": 4000, "https": 4000, "socks5": 255}  # RFC 1929 section 2
MAX_SIGN_AGENT_CHARS = 200
_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080}
# The last @ ends the password, so that one with @, / or # in it works as it was pasted.
_PROXY = re.compile(
    r"(?:(?P<scheme>[a-zA-Z0-9]+)://)?(?:(?P<credentials>.*)@)?"
    r"(?P<server>(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(?P<port>[0-9]{1,5}))?/?)",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Proxy:
    scheme: str
    host: str  # an IPv6 address has no brackets
    port: int
    user: bytes = field(repr=False)
    password: bytes = field(repr=False)

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def parse_proxy(text: str) -> Proxy:
    parts = _PROXY.fullmatch(text) if text.isprintable() else None
    scheme = (parts["scheme"] or "").lower() if parts else ""
    if not parts or scheme not in _DEFAULT_PORTS:
        raise ValueError("http://, https:// or socks5:// and then HOST:PORT or USER:PASSWORD@HOST:PORT")
    url, port = normalize(f"http://{parts['host']}/"), int(parts["port"] or _DEFAULT_PORTS[scheme])
    if not url or not 0 < port < 65536:
        raise ValueError("a URL with a host name or an address, and a port from 1 to 65535")
    user, password = map(unquote_to_bytes, (parts["credentials"] or "").partition(":")[::2])
    if max(len(user), len(password)) > MAX_CREDENTIAL_BYTES[scheme] or 0 in user + password:
        raise ValueError(f"a user and a password of at most {MAX_CREDENTIAL_BYTES[scheme]:,} bytes each, without %00")
    return Proxy(scheme, origin_of(url).host, port, user, password)


def proxy(text: str) -> str:
    parse_proxy(text)
    return text


def without_password(proxy_url: str) -> str:
    """For any text that was given as a proxy, valid or not. The user goes too, since it may be a token."""
    if not (parts := _PROXY.fullmatch(proxy_url.strip())):
        return "***"  # such as HOST:PORT:USER:PASSWORD
    if parts["credentials"] is None:
        return proxy_url
    return (f"{parts['scheme']}://" if parts["scheme"] else "") + f"***@{parts['server']}"


def source_address(text: str) -> str:
    with suppress(ValueError):
        address = ipaddress.ip_address(text.removeprefix("[").removesuffix("]"))
        address = getattr(address, "ipv4_mapped", None) or address
        if not (address.is_unspecified or address.is_multicast or "%" in text):
            return str(address)
    raise ValueError("one IP address of this machine, such as 192.0.2.7, without a port or an interface")


def sign_agent(text: str) -> str:
    """It goes between quotes in a header, which everyone sees."""
    url = None if re.search(r'[\s"\\@?#]', text) else normalize(text)
    if url and url.startswith("https://") and len(url) <= MAX_SIGN_AGENT_CHARS:
        return url.removesuffix("/")
    raise ValueError("the https:// address at which you publish your key, such as https://bot.example.org")
