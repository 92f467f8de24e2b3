"""The settings that hold for all machines of a shared crawl. A machine's own may be narrower or slower, not wider."""

import shlex
from collections.abc import Callable
from ipaddress import ip_network
from operator import eq, ge, le
from os.path import basename
from typing import Any

from crawler.settings.model import SPECS, Settings, flag_of
from crawler.web.media import is_kept

Shared = dict[str, Any]


def _within_networks(own: list[str], shared: list[str]) -> bool:
    def is_within(inner: Any, outer: Any) -> bool:
        return bool(inner.version == outer.version and inner.subnet_of(outer))

    return all(any(is_within(ip_network(inner), ip_network(outer)) for outer in shared) for inner in own)


# Each takes the machine's value and the crawl's.
_FITS: dict[str, Callable[[Any, Any], bool]] = {
    "agent": lambda own, shared: own.lower() == shared.lower(),  # another name would meet other robots.txt rules
    "scope": eq,  # this and the next two decide what the one queue holds
    "max_subdomains": eq,
    "blocklist": lambda own, shared: set(map(basename, own)) == set(map(basename, shared)),  # each has its own copy
    "include": lambda own, shared: not shared or (bool(own) and set(own) <= set(shared)),
    "exclude": lambda own, shared: set(own) >= set(shared),
    "max_depth": lambda own, shared: shared is None or (own is not None and own <= shared),
    "types": lambda own, shared: all(is_kept(kind, shared) for kind in own),
    "sitemaps": le,
    "guess_sitemaps": le,
    "feeds": le,
    "trap_rules": ge,
    "pages_per_visit": le,
    "pages_per_link": lambda own, shared: shared is None or (own is not None and own <= shared),
    "max_page_size": le,
    "revisit": ge,
    "delay": ge,
    "connections": le,
    "sites_per_address": le,
    "sites_per_domain": le,
    "allow_network": _within_networks,
}


def shared_part(settings: Settings) -> Shared:
    return {name: getattr(settings, name) for name in _FITS}


def conflict(settings: Settings, shared: Shared) -> str | None:
    """A sentence, if the machine may not crawl with these settings."""
    if settings.sites:
        return (
            "A shared crawl cannot have settings for one site, since any machine may visit it; "
            "keep [site] tables out of settings.toml, and crawl such a site in a directory of its own."
        )
    unfit = [name for name, fits in _FITS.items() if name in shared and not fits(getattr(settings, name), shared[name])]
    if not unfit:
        return None
    own, theirs = (" ".join(_as_flags(name, it[name]) for name in unfit) for it in (shared_part(settings), shared))
    return (
        f"This machine's {own} would widen, quicken or change the shared crawl; "
        f"give {theirs} as it has, or start `crawl` with --share-settings to change them for all machines."
    )


def _as_flags(name: str, value: Any) -> str:
    if SPECS[name].is_switch:
        return flag_of(name if value else f"no_{name}")
    values = value if isinstance(value, list) else [] if value is None else [value]
    texts = [str(it).removesuffix(".0") if isinstance(it, float) else str(it) for it in values]
    return " ".join(f"{flag_of(name)} {shlex.quote(text)}" for text in texts or ["none"])
