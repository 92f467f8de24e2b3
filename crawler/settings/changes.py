"""What a change of settings.toml means for a running crawl."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crawler.settings.file import Remembered
from crawler.settings.model import SITE_SETTINGS, SPECS, Settings
from crawler.settings.sources import site_values, value_of

# The others wait for the next start. Any that only a visit reads can be here, since each turn takes them anew.
OBEYED_AT_ONCE = {
    *SITE_SETTINGS,
    *("contact", "sitemaps", "guess_sitemaps", "feeds", "tdmrep", "trap_rules", "max_subdomains", "pages_per_link"),
    *("blocklist", "sites_per_address", "sites_per_domain", "timeout", "max_bandwidth", "min_free_disk", "max_disk"),
    "rate",
}


class Change(NamedTuple):
    settings: Settings
    obeyed: list[str]  # names of settings
    waiting: list[str]  # for the next start
    sites: list[str]  # whose own settings have changed


def change_of(running: Settings, before: Remembered, after: Remembered, file: Path) -> Change:
    """A line that has changed is the user's latest word, so it holds even against a variable."""
    defaults = Settings()
    values = {
        name: value_of(name, after.crawl[name], f"{name} in {file}") if name in after.crawl else getattr(defaults, name)
        for name in SPECS
        if before.crawl.get(name) != after.crawl.get(name)
    }
    differing = {name: value for name, value in values.items() if value != getattr(running, name)}
    obeyed = {name: value for name, value in differing.items() if name in OBEYED_AT_ONCE}
    sites = site_values(after, file)
    return Change(
        replace(running, **obeyed, sites=sites),
        list(obeyed),
        [name for name in differing if name not in obeyed],
        [site for site in sites | running.sites if sites.get(site) != running.sites.get(site)],
    )
