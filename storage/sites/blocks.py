"""Adding and lifting blocks. A blocked site leaves the schedule with its history, and returns with it."""

from storage.db.keys import hash_of
from storage.sites import queue_settings
from storage.sites.intake import wake
from storage.sites.records import Block, Site
from storage.sites.tables import BLOCKED, HELD, Tables

MAX_BLOCKS = 100_000  # the supervisor holds them all, and reads them anew within a second
ALWAYS_TAKEN = 100  # new blocks in one command, however many there are: an abuse report must be answered


def add(tables: Tables, block: Block) -> bool:
    """False if it was there. It then keeps its time, and takes the note if one is given."""
    if known := tables.block(block.key):
        known.note = block.note or known.note
    tables.put_block(known or block)
    return not known


def lift(tables: Tables, block: Block) -> bool:
    """False if it was not there."""
    was_there = tables.delete_block(block.key)
    if was_there and block.kind == "prefix" and block.key != block.site + "/" and (site := tables.get(block.site)):
        visit_anew(tables, site)
    return was_there


def reconsider(tables: Tables, site: Site) -> bool:
    """True if the site is blocked."""
    if tables.block_on(site) != site.blocked_by:
        if site.blocked_by and not site.schedule_key.startswith(HELD):
            queue_settings.review(tables, site)  # a new seed in its domain has passed it by
        tables.update(site)
    return bool(site.blocked_by)


def note_blocklists(tables: Tables, version: str) -> None:
    """A change may concern any site, so all are reviewed.

    In a shared crawl, a machine may have held sites to its older copy after another had brought this version.
    """
    if version != tables.meta.blocklists or (version and tables.machine):
        tables.meta.blocklists, tables.meta.review_from = version, b""


def held_back_by(tables: Tables, key: str, most: int) -> list[str]:
    return tables.names_in(BLOCKED + hash_of(key), most)


def reconsider_held(tables: Tables) -> None:
    for site in tables.sites_in([HELD]):
        reconsider(tables, site)


def visit_anew(tables: Tables, site: Site) -> None:
    """As after --recrawl: only a recheck of its pages finds the URLs that were dropped or purged."""
    if site.history.last_visit is not None:
        site.recrawl = tables.meta.recrawl - 1
        wake(site)
        tables.update(site)
