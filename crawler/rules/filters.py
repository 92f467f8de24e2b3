"""URL rules: --exclude, --include, --types and --max-depth."""

import re
from functools import cache

from crawler import text
from crawler.rules.rule import Link, Refusal, SiteContext, Verdict
from crawler.settings.model import Settings
from crawler.web import media
from crawler.web.urls import origin_of
from storage.counters import Skip

_compiled = cache(re.compile)  # the cache of `re` holds fewer patterns than a user may give


def exclude(link: Link, site: SiteContext) -> Verdict:
    if (patterns := _settings_of(link, site).exclude) and (pattern := _first_found(patterns, link.url)):
        return Refusal(Skip.EXCLUDED, lambda: f"It matches --exclude '{pattern}'.")
    return 0


def include(link: Link, site: SiteContext) -> Verdict:
    if not (patterns := _settings_of(link, site).include) or _first_found(patterns, link.url):
        return 0
    quoted = (f"'{it}'" for it in patterns)
    return Refusal(Skip.NOT_INCLUDED, lambda: f"It matches no --include: {text.some_of([*quoted], len(patterns), 5)}.")


def file_type(link: Link, site: SiteContext) -> Verdict:
    if media.names_other_type(link.url, types := _settings_of(link, site).types):
        return Refusal(Skip.MEDIA_TYPE, lambda: f"Its extension names a type outside --types {','.join(types)}.")
    return 0


def depth(link: Link, site: SiteContext) -> Verdict:
    """Shallow pages are fetched first."""
    if (most := site.settings.max_depth) is None or link.depth <= most:
        return link.depth
    sentence = f"{link.referrer} links to it, but lies at depth {link.depth - 1} of --max-depth {most}."
    return Refusal(Skip.DEPTH, lambda: sentence, depends_on_referrer=True)


def _settings_of(link: Link, site: SiteContext) -> Settings:
    """A link to another site is filtered by that site's settings."""
    is_other = site.settings.sites and link.kind == "external"
    return site.settings.for_site(origin_of(link.url).site) if is_other else site.settings


def _first_found(patterns: list[str], url: str) -> str | None:
    return next((it for it in patterns if _compiled(it).search(url)), None)
