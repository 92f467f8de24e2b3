"""Brings a site whose row is lost back into the site queue, from its URLs in a shard."""

from collections.abc import Callable
from functools import partial
from itertools import chain, islice

from storage.db.encoding import unpack
from storage.db.environment import SCAN_BATCH
from storage.db.keys import HASH_BYTES
from storage.frontier.records import QueueEntry
from storage.frontier.site_state import SiteState
from storage.shards.shard import Shard
from storage.sites.intake import Seeding, add_seed
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.records import NewSeed, Site
from storage.sites.tables import Tables

AsSeed = Callable[[str], NewSeed | None]  # a URL with its site, domain and host; None if it is not one


def restore_sites(shard: Shard, queue: LocalSiteQueue, as_seed: AsSeed) -> int:
    """Returns how many were missing."""
    keys, restored = (key for key, _ in shard.environment.scan(shard.tables.states) if len(key) == HASH_BYTES), 0
    while batch := list(islice(keys, SCAN_BATCH)):
        restored += queue.change(partial(_restore_all, shard, batch, as_seed))
    return restored


def _restore_all(shard: Shard, site_keys: list[bytes], as_seed: AsSeed, tables: Tables) -> int:
    return sum(_restore(shard, site_key, as_seed, tables) for site_key in site_keys)


def _restore(shard: Shard, site_key: bytes, as_seed: AsSeed, tables: Tables) -> bool:
    entries = (unpack(QueueEntry, value) for _, value in shard.environment.scan(shard.tables.queue, site_key))
    pages = (entry for entry in entries if not entry.is_sitemap)
    if not ((first := next(pages, None)) and (new := as_seed(first.url))):
        return False
    if is_missing := tables.get(new.site) is None:
        site = Site(new.site, new.domain, tables.next_order(), hosts=[new.host])
        site.in_scope = tables.is_in_reach(site)
        tables.schedule(site)
        for entry in chain([first], pages):
            if entry.is_seed and (seed := as_seed(entry.url)):
                add_seed(tables, seed, Seeding())
    # A visit whose number the shard has seen would pass for finished.
    if (site := tables[new.site]).visit < (visit := (shard.state(site_key) or SiteState()).stats.visit):
        site.visit = visit
        tables.update(site)
    return is_missing
