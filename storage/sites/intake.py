"""How seeds and found links enter the site queue. Taking one in twice changes no site."""

from typing import Literal

from msgspec import Struct

from storage.counters import Skip
from storage.db.keys import hash_of
from storage.frontier.records import FoundLinks
from storage.frontier.scores import is_higher
from storage.sites import own_settings, watches
from storage.sites.records import LINKER_BYTES, MAX_ENTRY_URLS, SEED_PRIORITY, NewSeed, Seed, Site
from storage.sites.tables import HELD, OUT_OF_SCOPE, PARKED, Tables, seed_key

MAX_LINKERS = 256
SUBDOMAINS_PER_LINKER = 10  # that each other domain may still bring, once a domain has its fill


class Seeding(Struct, frozen=True):
    """What a seed does to a site that is known already."""

    priority: int | None = None
    wakes: Literal["never", "if new", "if new or failed"] = "if new"


def add_seed(tables: Tables, new: NewSeed, seeding: Seeding, order: int | None = None) -> Site | None:
    """Returns the site if it changed."""
    site = tables.get(new.site) or Site(new.site, new.domain, 0)
    before = site.priority, site.hosts, site.typed_ports
    if site.seed is None:
        site.seed, site.in_scope, site.priority, is_new = new.seed, True, SEED_PRIORITY, True
        site.order = order or tables.next_order()
    else:
        is_new = new.seed.url != site.seed.url and tables.add_further_seed(site.name, new.seed)
    site.priority = site.priority if seeding.priority is None else seeding.priority
    site.hosts = _joined(site.hosts, [new.host])
    site.typed_ports = sorted({*site.typed_ports, *new.typed_ports})
    has_failed = site.history.state == "failed"
    if (is_new and seeding.wakes != "never") or (has_failed and seeding.wakes == "if new or failed"):
        site.history.revisit_at = 0 if has_failed else site.history.revisit_at
        wake(site)
    elif not is_new and before == (site.priority, site.hosts, site.typed_ports):
        return None
    if site.schedule_key.startswith(HELD) and site.priority != before[0]:
        tables.meta.reranked.append(site.name)
    if site.schedule_key.startswith(PARKED) and site.priority > before[0]:
        tables.schedule(site)  # parked, it would come back only once few others wait under its cap
    else:
        tables.update(site)
    tables.open_domain(site.name, site.domain)
    return site


def admit_seed_domains(tables: Tables) -> None:
    """Brings those of the new seeds within the reach of --scope domain."""
    if tables.meta.reach == "domain" and tables.opened_domains:
        for relative in tables.sites_in([OUT_OF_SCOPE + hash_of(domain) for domain in tables.opened_domains]):
            relative.in_scope = True
            tables.schedule(relative)


def credit_all(tables: Tables, found: list[FoundLinks], drained: list[int]) -> list[Site]:
    tables.meta.drained = drained
    tables.expect((links.site for links in found), (links.domain for links in found))
    tables.subdomains.expect(key for links in found if links.site != links.domain for key in _subdomain_keys(links))
    tables.further_seeds.expect(seed_key(links.site, links.urls[0]) for links in found if links.seed_hops)
    changed = [site for links in found if (site := _credit(tables, links))]
    urgent = [(links.site, Seed(url)) for links in found if links.is_urgent for url in links.urls]
    if urgent:
        watches.change(tables, urgent, watches.Change(now=True, is_seed=False))
    admit_seed_domains(tables)
    return list(filter(tables.is_held_by_us, changed))


def _credit(tables: Tables, found: FoundLinks) -> Site | None:
    """Returns the site if it changed."""
    if found.seed_hops:
        seed = Seed(found.urls[0], hops=found.seed_hops)
        return add_seed(tables, NewSeed(found.site, found.domain, found.hosts[0], seed), Seeding())
    site = tables.get(found.site)
    if site is None:
        if not _has_room_for(tables, found):
            tables.meta.counters.count_skipped(Skip.SUBDOMAINS, len(found.urls))
            return None
        site = Site(found.site, found.domain, tables.next_order())
        site.in_scope = tables.is_in_reach(site)
    before = site.hosts, site.entry_urls, site.linkers, site.score
    site.hosts = _joined(site.hosts, found.hosts)
    if is_higher(found.score, site.score):
        site.score, entry_urls = found.score, _joined(found.urls, site.entry_urls)
    else:
        entry_urls = _joined(site.entry_urls, found.urls)
    if not site.in_scope:
        tables.meta.counters.count_skipped(Skip.SCOPE, len(entry_urls) - len(site.entry_urls))
    else:
        tables.meta.counters.count_skipped(Skip.ENOUGH_ENTRIES, len(entry_urls[MAX_ENTRY_URLS:]))
    site.entry_urls = entry_urls[:MAX_ENTRY_URLS]
    if found.from_domain != site.domain:
        _add_linker(site, hash_of(found.from_domain)[:LINKER_BYTES])
    if before == (site.hosts, site.entry_urls, site.linkers, site.score):
        return None
    if site.linkers != before[2] and not site.schedule_key.startswith(HELD):
        go_on_if_budget_grew(tables, site)
    tables.update(site)
    return site


def merge_links(site: Site, other: Site) -> None:
    """Adds what another queue knows of the ways to the site."""
    site.hosts = _joined(site.hosts, other.hosts)
    site.typed_ports = sorted({*site.typed_ports, *other.typed_ports})
    site.entry_urls = _joined(site.entry_urls, other.entry_urls)[:MAX_ENTRY_URLS]
    site.score = other.score if is_higher(other.score, site.score) else site.score
    for start in range(0, len(other.linkers), LINKER_BYTES):
        _add_linker(site, other.linkers[start : start + LINKER_BYTES])


def wake(site: Site) -> None:
    """Makes the site due now. Its pace, Retry-After included, is kept in its shard and still holds."""
    site.woken |= site.history.state == "visiting" or site.is_check_due  # since its holder's history replaces this
    if site.history.state != "visiting":
        site.history.state, site.history.due_at = "waiting", 0


def go_on_if_budget_grew(tables: Tables, site: Site) -> bool:
    """Wakes a site whose last visit used up a smaller budget than it has now."""
    history = site.history
    if has_grown := history.unfinished and history.requests < own_settings.budget_of(tables, site):
        history.unfinished = False
        wake(site)
    return has_grown


def _add_linker(site: Site, linker: bytes) -> None:
    if site.linked_from < MAX_LINKERS and linker not in site.linkers:
        site.linkers += linker


def _has_room_for(tables: Tables, found: FoundLinks) -> bool:
    """One wildcard name can make up sites without end. A real host of blogs is linked to from many domains."""
    if found.site == found.domain:
        return True
    of_domain, of_linker = _subdomain_keys(found)
    if tables.count_subdomain(of_domain, tables.meta.max_subdomains):
        return True
    return found.from_domain != found.domain and tables.count_subdomain(of_linker, SUBDOMAINS_PER_LINKER)


def _subdomain_keys(found: FoundLinks) -> tuple[bytes, bytes]:
    of_domain = hash_of(found.domain)
    return of_domain, of_domain + hash_of(found.from_domain)


def _joined(known: list[str], more: list[str]) -> list[str]:
    return list(dict.fromkeys(known + more))
