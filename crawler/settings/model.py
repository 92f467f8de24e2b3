"""Every setting of `crawl`, with its default. The flags, variables and settings.toml all follow from this table."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from msgspec import Struct

from crawler.settings import network_values, values
from crawler.version import VERSION

MAX_WORKERS = 512
MAX_SITES_AT_ONCE = 20_000


class Spec(Struct, frozen=True):
    read: Callable[[str], Any]  # raises ValueError with what it expected
    metavar: str
    help: str
    default: str | None = None  # as a user would type it
    remembered: bool = True
    repeatable: bool = False
    verbatim: bool = False  # commas and spaces are part of a value
    shown: Callable[[str], str] = str  # a value, valid or not, without its secret

    @property
    def is_switch(self) -> bool:
        return self.read is values.switch

    @property
    def names_file(self) -> bool:
        return self.metavar == "FILE"


def _setting(read: Callable[[str], Any], metavar: str, help: str, default: str | None = None, **traits: Any) -> Any:
    spec = Spec(read, metavar, help, default, **traits)
    if spec.repeatable:
        defaults = [read(text) for text in default.split(",")] if default else []
        return field(default_factory=defaults.copy, metadata={"spec": spec})
    return field(default=None if default is None else read(default), metadata={"spec": spec})


def _switch(help: str) -> Any:
    return _setting(values.switch, "", help, "off", remembered=False)


def _regexes(help: str) -> Any:
    return _setting(values.regex, "REGEX", help, repeatable=True, verbatim=True)


@dataclass(frozen=True, slots=True)
class Settings:
    contact: str | None = _setting(values.contact, "URL|EMAIL", "Where site owners can reach you; sent in User-Agent.")
    agent: str = _setting(
        values.agent, "NAME", "The name in User-Agent, and the one obeyed in robots.txt and meta tags.", "sitewalk"
    )

    scope: str = _setting(
        values.one_of("web", "domain", "site", "prefix"),
        "web|domain|site|prefix",
        "Fetch every site found, the seeds' domains, the seeds' sites, or only URLs under a seed's directory.",
        "web",
    )
    include: list[str] = _regexes("Fetch only seeds and URLs in which one of these is found.")
    exclude: list[str] = _regexes("Fetch no URL in which this is found, unless it is a seed.")
    blocklist: list[str] = _setting(
        values.file, "FILE", "Domains to keep away from: one a line, or a hosts file.", repeatable=True, verbatim=True
    )
    plugin: str | None = _setting(values.file, "FILE", "Python code that scores links, or chooses the pages to keep.")
    max_depth: int | None = _setting(values.count(10**9, least=0), "N", "Links followed from an entry URL.")
    types: list[str] = _setting(
        values.media_type,
        "TYPE,...",
        "Media types to keep, such as application/pdf or image/*.",
        "text/html,application/xhtml+xml,text/plain",
        repeatable=True,
    )

    pages_per_visit: int = _setting(values.count(10**9), "N", "Page requests in one visit to a site.", "10000")
    pages_per_link: int | None = _setting(
        values.count(10**9), "N", "A found site's page requests in one visit, for each domain that links to it."
    )
    max_subdomains: int = _setting(
        values.count(10**9), "N", "Sites that links may add under one registered domain.", "1000"
    )
    max_page_size: int = _setting(
        values.size("1GiB"), "SIZE", "A longer page is cut here, after decompression, and marked.", "10MB"
    )

    duration: float | None = _setting(
        values.duration("0.01", "3650d"), "DURATION", "End this run after so long.", remembered=False
    )
    max_pages: int | None = _setting(values.count(10**15), "N", "End this run after so many pages.", remembered=False)
    forever: bool = _switch("Do not end; wait for sites to come due.")

    rate: float | None = _setting(
        values.per_second(0.01, 10**6), "N", "Requests a second to aim for and not to pass; it picks the next two."
    )
    workers: int = _setting(values.count(MAX_WORKERS), "N", "Worker processes.", "16")
    sites_per_worker: int = _setting(values.count(MAX_SITES_AT_ONCE), "K", "Sites that a worker visits at once.", "1")

    delay: float = _setting(
        values.duration("0", "1d"), "SECONDS", "Least time between the starts of two requests to one site.", "1"
    )
    connections: int = _setting(values.count(64), "N", "Requests in flight on one site.", "2")
    sites_per_address: int = _setting(
        values.count(MAX_SITES_AT_ONCE), "N", "Sites visited at once on one address.", "2"
    )
    sites_per_domain: int = _setting(
        values.count(MAX_SITES_AT_ONCE), "N", "Sites visited at once under one registered domain.", "2"
    )

    revisit: float = _setting(
        values.duration("1", "3650d"), "DURATION", "First time between visits; it then follows a site's changes.", "7d"
    )
    recrawl: bool = _switch("Make every visited or failed site due now.")
    expire_after: float | None = _setting(
        values.duration("1", "3650d"), "DURATION", "Delete the pages of a site that has failed for this long."
    )

    sitemaps: bool = _setting(values.switch, "", "Read the sitemaps that robots.txt or a page names.", "on")
    guess_sitemaps: bool = _setting(values.switch, "", "Try /sitemap.xml where robots.txt names none.", "off")
    feeds: bool = _setting(values.switch, "", "Read the RSS and Atom feeds that a site's pages advertise.", "on")
    tdmrep: bool = _setting(values.switch, "", "Read /.well-known/tdmrep.json, for `export --purpose ai`.", "off")
    trap_rules: bool = _setting(values.switch, "", "Leave session ids and URLs that yield no new text.", "on")

    timeout: float = _setting(values.duration("0.01", "1d"), "SECONDS", "For one whole request.", "60")
    max_bandwidth: int | None = _setting(values.size("1TB"), "SIZE", "Bytes a second, for the whole crawl.")
    proxy: str | None = _setting(
        network_values.proxy,
        "URL",
        "Connect only through this HTTP or SOCKS5 proxy.",
        shown=network_values.without_password,
    )
    source_address: str | None = _setting(network_values.source_address, "ADDRESS", "Connect from this address.")
    dns_upstream: list[str] = _setting(
        values.endpoint, "ADDRESS[:PORT]", "A DNS server to ask in place of the system's.", repeatable=True
    )
    allow_network: list[str] = _setting(
        values.network, "CIDR", "A private network that may be contacted.", repeatable=True
    )

    ca_file: str | None = _setting(values.certificates, "FILE", "Certificates to trust in place of the system's.")
    insecure: bool = _switch("Do not verify TLS certificates.")
    sign_key: str | None = _setting(values.file, "FILE", "Sign each request with this key; see `sitewalk keygen`.")
    sign_agent: str | None = _setting(network_values.sign_agent, "URL", "Where you publish the key's public half.")

    min_free_disk: int = _setting(
        values.size("1000TB", least=0), "SIZE", "Stop, or under --forever wait, before the disk has less.", "1GB"
    )
    max_disk: int | None = _setting(values.size("1000TB"), "SIZE", "Likewise, before the crawl directory is larger.")
    keep_log: float = _setting(
        values.duration("0", "3650d"), "DURATION", "How long requests stay in the log; 0 keeps none.", "30d"
    )
    metrics: str | None = _setting(values.listener, "ADDRESS:PORT", "Serve Prometheus metrics there.")

    share_settings: bool = _switch("Make this machine's scope, limits and politeness those of the shared crawl.")

    # These have no flag. Two settings are equal if a visit to one site would see no difference.
    header: list[str] = field(default_factory=list, repr=False)  # which only a site has
    sites: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False, compare=False)  # each one's own values
    given: frozenset[str] = field(default=frozenset(), repr=False, compare=False)  # by the user, at the start
    of_crawl: "Settings | None" = field(default=None, repr=False, compare=False)  # if these are a site's

    def for_site(self, site: str) -> "Settings":
        crawl = self.of_crawl or self
        return replace(crawl, **own, of_crawl=crawl) if (own := crawl.sites.get(site)) else crawl

    def of_sites(self, name: str) -> dict[str, Any]:
        """One setting's values, by the sites that have their own."""
        return {site: own[name] for site, own in self.sites.items() if name in own}

    def highest(self, name: str) -> Any:
        return max([getattr(self, name), *self.of_sites(name).values()])

    @property
    def user_agent(self) -> str:
        return f"{self.agent}/{VERSION}" + (f" (+{self.contact})" if self.contact else "")

    @property
    def slots(self) -> int:
        return self.workers * self.sites_per_worker


SPECS: dict[str, Spec] = {setting.name: setting.metadata["spec"] for setting in fields(Settings) if setting.metadata}
ALL_SPECS = SPECS | {
    "header": Spec(values.header, "'NAME: VALUE'", "", repeatable=True, verbatim=True, shown=values.header_name)
}
SITE_SETTINGS = (
    "delay", "connections", "pages_per_visit", "revisit", "include", "exclude", "max_depth", "types", "header"
)  # fmt: skip
GROUPS = {  # The headings of --help, each by the first setting under it
    "contact": "Who is crawling",
    "scope": "What is fetched",
    "pages_per_visit": "How much is fetched",
    "duration": "When this run ends",
    "rate": "Speed",
    "delay": "Politeness",
    "revisit": "Revisits",
    "sitemaps": "Reading a site",
    "timeout": "Network",
    "ca_file": "Certificates and signatures",
    "min_free_disk": "Operation",
    "share_settings": "Several machines",
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
