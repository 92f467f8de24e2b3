"""Which requests carry the secret headers that the user has set for a site."""

from crawler.rules.rule import SiteContext
from crawler.web.urls import Origin


def to_send(destination: Origin, site: SiteContext) -> list[str]:
    """One link or redirect to http:// must not lay open the secret of a site that has https."""
    if not site.settings.header or destination.site != site.record.name:
        return []
    if destination.text.startswith("http:") and _has_https(site):
        return []
    return site.settings.header


def _has_https(site: SiteContext) -> bool:
    """By its first seed, or else by an answer. A seed without a scheme is stored with https, and may lack it."""
    if (seed := site.record.seed) and not seed.try_http:
        return seed.url.startswith("https:")
    files = (site.session.robots_file(f"https://{www}{site.record.name}") for www in ("", "www."))
    return any(file and not (file.next_url or file.failure) for file in files)
