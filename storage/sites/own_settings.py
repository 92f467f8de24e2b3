"""The budget and revisit interval of each site, which a few sites have of their own.

Those are kept in the table of seeds, which every release has, so that the next run can tell which of them have changed.
"""

from msgspec import Struct

from storage.db.encoding import pack, unpack
from storage.db.keys import hash_of
from storage.sites.records import Site
from storage.sites.tables import Tables

PREFIX = b"\0\0\0\0settings "  # which no site's hash begins with; then the site's hash


class OwnSettings(Struct, array_like=True, frozen=True):
    site: str
    budget: int | None = None
    revisit: float | None = None


def budget_of(tables: Tables, site: Site) -> int:
    return site.budget(_get(tables, site).budget or tables.meta.budget, tables.meta.pages_per_link)


def revisit_of(tables: Tables, site: Site) -> float:
    return _get(tables, site).revisit or tables.meta.revisit


def replace_all(tables: Tables, wanted: frozenset[OwnSettings]) -> list[str]:
    """Returns the sites for which that is a change."""
    table = tables.further_seeds
    stored = table.values_under([PREFIX])[0] if tables.meta.has_own_settings else []
    old = {unpack(OwnSettings, value) for value in stored}
    for own in old - wanted:
        table.delete(PREFIX + hash_of(own.site))
    for own in wanted - old:
        table.put(PREFIX + hash_of(own.site), pack(own))
    tables.meta.has_own_settings = bool(wanted)
    return sorted({own.site for own in old ^ wanted})


def _get(tables: Tables, site: Site) -> OwnSettings:
    value = tables.further_seeds.get(PREFIX + hash_of(site.name)) if tables.meta.has_own_settings else None
    return unpack(OwnSettings, value) if value else OwnSettings(site.name)
