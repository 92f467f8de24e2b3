"""Readers of the settings that say how requests leave this machine. Each raises ValueError with what it expected."""

import ipaddress
from urllib.parse import urlsplit

from crawler.web.urls import normalize


def proxy(text: str) -> str:
    if (parts := urlsplit(text)).scheme in ("http", "https", "socks5") and parts.hostname:
        return text
    raise ValueError("a URL that begins with http://, https:// or socks5://")


def without_password(proxy_url: str) -> str:
    """For any text that was given as a proxy, valid or not."""
    return "***@" + proxy_url.rpartition("@")[2] if "@" in proxy_url else proxy_url


def source_address(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        raise ValueError("an IP address of this machine") from None


def sign_agent(text: str) -> str:
    if text.startswith("https://") and normalize(text):
        return text
    raise ValueError("the https:// address at which you publish your key, such as https://bot.example.org")
