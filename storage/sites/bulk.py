"""Adding a long list of seeds.

A commit writes each disk page that it touches, and names in the order of a ranking would each touch another.
So seeds are packed beforehand and sorted by name in large batches, then written in parts that hold the lock briefly.
"""

from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from msgspec import Struct

from storage.sites import blocks, intake, rows
from storage.sites.records import SEED_PRIORITY, NewSeed, first_rank
from storage.sites.tables import OUT_OF_SCOPE, READY, Tables, ranked, seed_key

SEEDS_PER_BATCH = 400_000
SEEDS_PER_PART = 10_000
_KEY_BYTES = 50  # a site's key in the schedule twice, and LMDB's own

Packed = tuple[str, int, str | None, bytes]  # the site, its index in the batch, its domain if that differs, its row


class Added(Struct):
    seeds: int = 0
    new_sites: int = 0
    blocked: int = 0  # seeds

    def add(self, other: "Added") -> None:
        self.seeds += other.seeds
        self.new_sites += other.new_sites
        self.blocked += other.blocked


def next_batch(seeds: Iterator[NewSeed], seeding: intake.Seeding) -> list[Packed]:
    priority = _priority(seeding)
    batch = [
        (new.site, index, None if new.domain == new.site else new.domain, rows.row_of_new(new, priority))
        for index, new in enumerate(islice(seeds, SEEDS_PER_BATCH))
    ]
    batch.sort(key=itemgetter(0))
    return batch


def size_of(part: list[Packed]) -> int:
    return sum(2 * len(name) + len(row) + _KEY_BYTES for name, _, _, row in part)


def add_part(tables: Tables, part: list[Packed], first_order: int, seeding: intake.Seeding) -> Added:
    position, added = ranked(READY, "first", first_rank(_priority(seeding), None)), Added(len(part))
    has_out_of_scope = bool(tables.names_in(OUT_OF_SCOPE, 1))
    tables.expect(name for name, _, _, _ in part)
    known = []
    for name, index, domain, row in part:
        if tables.insert(name, position + (first_order + index).to_bytes(rows.ORDER_BYTES), row):
            added.new_sites += 1
            if domain or has_out_of_scope:
                tables.open_domain(name, domain or name)
        else:
            site = rows.site_from(name, rows.with_schedule_key(b"", row))
            assert site.seed
            known.append((index, NewSeed(name, site.domain, site.hosts[0], site.seed, site.typed_ports)))
    tables.further_seeds.expect(seed_key(new.site, new.seed.url) for _, new in known)
    for index, new in known:
        intake.add_seed(tables, new, seeding, first_order + index)
    intake.admit_seed_domains(tables)
    if tables.meta.blocks:
        added.blocked = sum(blocks.reconsider(tables, tables[name]) for name, _, _, _ in part)
    return added


def _priority(seeding: intake.Seeding) -> int:
    return SEED_PRIORITY if seeding.priority is None else seeding.priority
