"""URL rule: the blocklists, and the blocks on sites and on URL prefixes. The gate sees to those on addresses."""

from crawler import text
from crawler.rules.rule import Link, Refusal, SiteContext, Verdict
from storage.counters import Skip
from storage.sites.records import Block
from storage.sites.tables import LISTED


def blocked(link: Link, site: SiteContext) -> Verdict:
    if block := site.blocks.on_url(link.url):
        return Refusal(Skip.BLOCKED, lambda: f"It is {under(block)}")
    return 0


def under(block: Block) -> str:
    if block.key.startswith(LISTED):
        return f"under {block.what}, which is on the blocklist {block.note}."
    note = f" ({block.note})" * bool(block.note)
    return f"under the block on {block.what} of {text.timestamp(block.since)}{note}; see `sitewalk unblock`."
