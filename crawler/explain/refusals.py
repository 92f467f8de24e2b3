"""The rules that would keep a URL from being fetched now: blocks, scope, filters and robots.txt."""

import re
from typing import NamedTuple

from crawler import text
from crawler.explain.evidence import Evidence
from crawler.rules.block_index import Blocks
from crawler.rules.scope import Scope
from crawler.settings.model import Settings
from crawler.web import robots
from crawler.web.urls import over_http
from storage.counters import Skip
from storage.sites.queue import TableQueue
from storage.sites.records import Site


class Finding(NamedTuple):
    reason: str
    sentence: str


def obstacles(evidence: Evidence, queue: TableQueue, settings: Settings) -> list[Finding]:
    return list(filter(None, [_block(evidence, queue), _scope(evidence, queue, settings), _robots(evidence, settings)]))


def _block(evidence: Evidence, queue: TableQueue) -> Finding | None:
    blocks = Blocks(listed := list(queue.blocks()))
    direct = blocks.on_url(evidence.url)
    found_by_crawl = next((it for it in listed if evidence.site and it.key == evidence.site.blocked_by), None)
    if not (block := direct or found_by_crawl or blocks.on_addresses(evidence.addresses, evidence.origin.site)):
        return None
    what, note = "It is" if direct else "Its site, or its robots.txt, is", f" ({block.note})" * bool(block.note)
    since = text.timestamp(block.since)
    return Finding(Skip.BLOCKED, f"{what} under the block on {block.what} of {since}{note}; see `sitewalk unblock`.")


def _scope(evidence: Evidence, queue: TableQueue, settings: Settings) -> Finding | None:
    site, url = evidence.site or Site(evidence.origin.site, "", 0), evidence.url
    if not site.in_scope:
        sentence = f"Its site is outside --scope {settings.scope}; `sitewalk add {site.name}` brings it in."
        return Finding(Skip.SCOPE, sentence)
    seeds = queue.seeds(site)
    seed_urls = (
        [it.url for it in seeds] + [over_http(it.url) for it in seeds if it.try_http] + evidence.state.moved_seeds
    )
    scope = Scope(settings, site, seed_urls)
    match None if url in seed_urls else scope.refusal(url) if evidence.site else scope.refusal_anywhere(url):
        case Skip.SCOPE:
            return Finding(Skip.SCOPE, "It is not under the directory of a seed, as --scope prefix requires.")
        case Skip.EXCLUDED:
            pattern = next(pattern for pattern in settings.exclude if re.search(pattern, url))
            return Finding(Skip.EXCLUDED, f"It matches --exclude '{pattern}'.")
        case Skip.NOT_INCLUDED:
            patterns = text.some_of([f"'{it}'" for it in settings.include], len(settings.include), 5)
            return Finding(Skip.NOT_INCLUDED, f"It matches no --include: {patterns}.")
        case Skip.MEDIA_TYPE:
            return Finding(Skip.MEDIA_TYPE, f"Its extension names a type outside --types {','.join(settings.types)}.")
    return None


def _robots(evidence: Evidence, settings: Settings) -> Finding | None:
    file, name = evidence.robots, f"{evidence.origin.text}/robots.txt"
    if file and file.failure:
        return Finding(file.failure[0], f"Nothing is fetched while {name} cannot be read: {file.failure[1]}.")
    line = file and robots.deciding_line(file.text, settings.agent, evidence.url)
    if not line or line.allows:
        return None
    whom = settings.agent if line.names_us else "all robots"
    return Finding(Skip.ROBOTS, f"Line {line.number} of {name} forbids it to {whom}: {line.text[:200]}")
