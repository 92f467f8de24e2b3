"""What `crawl` and `set` check, and warn of, in the settings for a proxy, a source address and signing."""

import os
from collections.abc import Mapping
from contextlib import suppress

from crawler.errors import BadUsage
from crawler.settings.model import Settings
from crawler.settings.network_values import parse_proxy
from crawler.supervisor.local_network import has_address
from crawler.web.urls import is_address
from crawler.worker.signing import Signer
from storage.errors import StorageError

_PROXY_VARIABLES = "http_proxy", "https_proxy", "all_proxy"


def check_network_settings(settings: Settings) -> None:
    """Raises BadUsage. A proxy is not asked, since one that is away only makes the crawl wait."""
    if source := settings.source_address:
        if not has_address(source):
            raise BadUsage(
                f"This machine does not have the address {source}; "
                "give --source-address one that `ip address` lists, or none."
            )
        host = parse_proxy(settings.proxy).host if settings.proxy else ""
        if is_address(host) and (":" in host) != (":" in source):
            raise BadUsage(
                f"The proxy at {host} cannot be reached from {source}; "
                "give --proxy and --source-address both in IPv4 or both in IPv6."
            )
    if settings.sign_key and settings.sign_agent:
        try:
            Signer(settings.sign_key, settings.sign_agent)
        except StorageError as error:
            raise BadUsage(str(error)) from None
    elif settings.sign_key:
        raise BadUsage("--sign-key needs --sign-agent; give it the https:// address at which you publish the key.")
    elif settings.sign_agent:
        raise BadUsage("--sign-agent needs --sign-key; give it a file that `sitewalk keygen` has written.")


def network_warnings(settings: Settings, environment: Mapping[str, str]) -> list[str]:
    """Whole lines. They name variables and never show one, since it may hold a password."""
    warnings = []
    known = (*_PROXY_VARIABLES, "no_proxy") if settings.proxy else _PROXY_VARIABLES
    ignored = [
        name for name, value in environment.items() if name.lower() in known and value not in ("", settings.proxy)
    ]
    if ignored:
        outcome = "every request goes through --proxy" if settings.proxy else "to use a proxy, give --proxy"
        verb = "is" if len(ignored) == 1 else "are"
        warnings.append(f"Warning: {', '.join(sorted(ignored))} {verb} set and ignored; {outcome}.")
    with suppress(OSError):
        if settings.sign_key and os.stat(settings.sign_key).st_mode & 0o004:
            warnings.append(f"Warning: every user can read {settings.sign_key} and sign as you; `chmod 600` it.")
    return warnings
