"""What would keep a URL from being fetched now: the URL rules, and the state of its site and its robots.txt."""

from typing import NamedTuple

from crawler.explain.evidence import Evidence
from crawler.rules import blocks
from crawler.rules.block_index import Blocks
from crawler.rules.rule import Link, LinkKind, SiteContext
from crawler.rules.trap_detector import Traps
from crawler.rules.url_rules import all_refusals
from crawler.settings.model import Settings
from crawler.web import robots
from crawler.web.urls import over_http
from storage.counters import Skip
from storage.frontier.site_state import VisitState
from storage.sites.queue import SiteQueue
from storage.sites.records import Site


class Finding(NamedTuple):
    reason: str
    sentence: str


def refusals(
    evidence: Evidence, queue: SiteQueue, settings: Settings, depth: int = 0, referrer: str = ""
) -> list[Finding]:
    site, url, file = evidence.site or Site(evidence.origin.site, "", 0), evidence.url, evidence.robots
    rules = robots.Rules(file.text, settings.agent) if file else None
    listed = list(queue.blocks())
    context = SiteContext(site, settings, Blocks(listed), Traps(evidence.state, VisitState(0)), lambda _: rules)
    seeds = queue.seeds(site)
    seed_urls = [it.url for it in seeds] + [over_http(it.url) for it in seeds if it.try_http]
    seed_urls += evidence.state.moved_seeds
    context.add_seeds(seed_urls)
    kind: LinkKind = "seed" if url in seed_urls else "page" if evidence.site and site.in_scope else "external"
    findings = [
        Finding(it.reason, it.explain() or f"A URL rule refuses it: {it.reason}.")
        for it in all_refusals(Link(url, kind, depth, referrer=referrer), context)
    ]
    if not site.in_scope:
        sentence = f"Its site is outside --scope {settings.scope}; `sitewalk add {site.name}` brings it in."
        findings.insert(0, Finding(Skip.SCOPE, sentence))
    block = next((it for it in listed if it.key == site.blocked_by), None)
    block = block or context.blocks.on_addresses(evidence.addresses, site.name)
    if block and not context.blocks.on_url(url):
        findings.append(Finding(Skip.BLOCKED, f"Its site, or its robots.txt, is {blocks.under(block)}"))
    if file and file.failure:
        sentence = f"Nothing is fetched while {evidence.origin.text}/robots.txt cannot be read: {file.failure[1]}."
        findings.append(Finding(file.failure[0], sentence))
    return sorted(findings, key=lambda it: it.reason != Skip.BLOCKED)
