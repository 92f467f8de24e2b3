"""How seeds and found links enter the site queue. Taking one in twice changes no site."""

from storage.keys import hash_of
from storage.records import Found
from storage.sites.records import LINKER_BYTES, SEED_PRIORITY, NewSeed, Seed, Site
from storage.sites.tables import HELD, OUT_OF_SCOPE, Tables
from storage.skips import Skip

MAX_ENTRY_URLS = 8
MAX_LINKERS = 256


def add_seed(tables: Tables, new: NewSeed, *, retry_failed: bool = False) -> Site:
    site = tables.get(new.site) or Site(new.site, new.domain, 0)
    if not site.is_seed:
        site.is_seed, site.in_scope, site.priority = True, True, SEED_PRIORITY
        if not site.slot.startswith(HELD):
            site.order = tables.next_order()
    site.hosts = _joined(site.hosts, [new.host])
    site.typed_ports = sorted({*site.typed_ports, *new.typed_ports})
    is_new = tables.add_seed(site.name, new.seed)
    if site.history.state == "failed" and (is_new or retry_failed):
        site.history.revisit_at = 0
        wake(site)
    elif is_new:
        wake(site)
    tables.update(site)
    if tables.add_seed_domain(site.domain) and tables.meta.reach == "domain":
        for relative in tables.first(OUT_OF_SCOPE + hash_of(site.domain)):
            relative.in_scope = True
            tables.schedule(relative)
    return site


def credit(tables: Tables, found: Found) -> Site | None:
    """Returns the site if it changed."""
    if found.seed_hops:
        return add_seed(
            tables, NewSeed(found.site, found.domain, found.hosts[0], Seed(found.urls[0], hops=found.seed_hops))
        )
    site = tables.get(found.site)
    if site is None:
        site = Site(found.site, found.domain, tables.next_order())
        site.in_scope = tables.is_in_reach(site, tables.meta.reach)
    before = site.hosts, site.entry_urls, site.linkers
    site.hosts = _joined(site.hosts, found.hosts)
    entry_urls = _joined(site.entry_urls, found.urls)
    if not site.in_scope:
        tables.meta.counters.count_skipped(Skip.SCOPE, len(entry_urls) - len(site.entry_urls))
    else:
        tables.meta.counters.count_skipped(Skip.ENOUGH_ENTRIES, len(entry_urls[MAX_ENTRY_URLS:]))
    site.entry_urls = entry_urls[:MAX_ENTRY_URLS]
    linker = hash_of(found.from_domain)[:LINKER_BYTES]
    if found.from_domain != site.domain and site.linked_from < MAX_LINKERS and linker not in site.linkers:
        site.linkers += linker
    if before == (site.hosts, site.entry_urls, site.linkers):
        return None
    tables.update(site)
    return site


def wake(site: Site) -> None:
    """Makes the site due now. Its pace, Retry-After included, is kept in its shard and still holds."""
    if site.history.state == "visiting":
        site.woken = True
    else:
        site.history.state, site.history.due_at = "waiting", 0


def _joined(known: list[str], more: list[str]) -> list[str]:
    return list(dict.fromkeys(known + more))
