"""What would keep a URL from being fetched now: the URL rules, and the state of its site and its robots.txt."""

from typing import NamedTuple

from crawler.explain.evidence import Evidence
from crawler.rules import blocks
from crawler.rules.block_index import Blocks
from crawler.rules.rule import Link, LinkKind, SiteContext
from crawler.rules.url_rules import all_refusals
from crawler.settings.model import Settings
from crawler.web import robots
from crawler.web.seed_spellings import spellings
from storage.blocklists import Blocklists
from storage.counters import Skip
from storage.sites.queue import SiteQueue
from storage.sites.records import Site
from storage.sites.tables import LISTED


class Finding(NamedTuple):
    reason: str
    sentence: str


class Refusals:
    """Make one for each URL, not for each link to it: it reads all the blocks, the seeds and robots.txt."""

    def __init__(self, evidence: Evidence, queue: SiteQueue, settings: Settings, blocklists: Blocklists) -> None:
        site, file = evidence.site or Site(evidence.origin.site, "", 0), evidence.robots
        index = Blocks(queue.blocks(), blocklists)
        rules = robots.Rules(file.text, settings.agent) if file else None
        self._site = SiteContext(site, settings, index, evidence.session, lambda _: rules)
        self._evidence, self._found_block = evidence, index.with_key(site.blocked_by)
        seeds = queue.seeds(site)
        seed_urls = [url for it in seeds for url in (spellings(it.url) if it.try_http else [it.url])]
        self._site.add_seeds(seed_urls := seed_urls + evidence.state.moved_seeds)
        is_crawled = evidence.site and site.in_scope
        self._kind: LinkKind = "seed" if evidence.url in seed_urls else "page" if is_crawled else "external"

    def by_url_rules(self, depth: int = 0, referrer: str = "") -> list[Finding]:
        refused = all_refusals(Link(self._evidence.url, self._kind, depth, referrer=referrer), self._site)
        return [Finding(it.reason, it.explain() or f"A URL rule refuses it: {it.reason}.") for it in refused]

    def all(self) -> list[Finding]:
        evidence, site, index, findings = self._evidence, self._site.record, self._site.blocks, self.by_url_rules()
        if not site.in_scope:
            scope = self._site.settings.scope
            sentence = f"Its site is outside --scope {scope}; `sitewalk add {site.name}` brings it in."
            findings.insert(0, Finding(Skip.SCOPE, sentence))
        block = self._found_block or index.on_addresses(evidence.addresses, site.name)
        if block and not index.on_url(evidence.url):
            findings.append(Finding(Skip.BLOCKED, f"Its site, or its robots.txt, is {blocks.under(block)}"))
        elif not (block or index.on_url(evidence.url)) and site.blocked_by.startswith(LISTED):
            domain = site.blocked_by.removeprefix(LISTED)
            sentence = f"Its site is still held back for {domain}, though no blocklist in this directory has that now."
            findings.append(Finding(Skip.BLOCKED, sentence))
        if (file := evidence.robots) and file.failure:
            sentence = f"Nothing is fetched while {evidence.origin.text}/robots.txt cannot be read: {file.failure[1]}."
            findings.append(Finding(file.failure[0], sentence))
        return sorted(findings, key=lambda it: it.reason != Skip.BLOCKED)
