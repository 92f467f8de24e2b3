"""The site queue's tables within one transaction. Saving a site keeps the schedule and the counts true."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from storage.environment import Table, Transaction, load, under
from storage.keys import SHARDS, hash_of, number
from storage.packing import pack, unpack
from storage.records import Counters
from storage.sites.records import KINDS, Kind, Reach, Seed, Site, State

TABLES = ("sites", "schedule", "seeds", "seed_domains", "meta")
META = b"meta"

# Each site has one slot in the schedule. Its key begins with one of these letters and ends with the site's order.
READY = b"R"  # then kind, rank
TIMED = b"T"  # then due time
HELD = b"H"
PARKED = b"P"  # then place, a zero byte, rank
OUT_OF_SCOPE = b"O"  # then domain hash
SIGNED = 2**63  # added to a number that may be negative


@dataclass(slots=True)
class Meta:
    counts: dict[State, int] = field(default_factory=dict)
    counters: Counters = field(default_factory=Counters)  # of sites and links that never reached a worker
    next_order: int = 0
    reach: Reach = "web"
    budget: int = 0
    drained: list[int] = field(default_factory=lambda: [0] * SHARDS)


def ready_prefix(kind: Kind) -> bytes:
    return READY + bytes([KINDS.index(kind)])


def parked_prefix(place: str) -> bytes:
    return PARKED + place.encode() + b"\0"


def ranked(prefix: bytes, site: Site) -> bytes:
    return prefix + b"".join(number(SIGNED + part) for part in site.rank)


class Tables:
    def __init__(self, transaction: Transaction, tables: dict[str, Table]) -> None:
        self._transaction = transaction
        self._sites = tables["sites"]  # name: Site
        self._schedule = tables["schedule"]  # slot: name
        self._seeds = tables["seeds"]  # site hash, URL hash: position, Seed
        self._seed_domains = tables["seed_domains"]
        self._meta = tables["meta"]
        self.meta = load(transaction, self._meta, META, Meta) or Meta()
        self._counted_as: dict[str, State] = {}

    def save_meta(self) -> None:
        self._transaction.put(META, pack(self.meta), db=self._meta)

    def next_order(self) -> int:
        self.meta.next_order += 1
        return self.meta.next_order

    def get(self, name: str) -> Site | None:
        site = load(self._transaction, self._sites, name.encode(), Site)
        if site:
            self._counted_as[name] = site.state
        return site

    def __getitem__(self, name: str) -> Site:
        if site := self.get(name):
            return site
        raise KeyError(name)

    def slots(self, prefix: bytes, start: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        return under(self._transaction, self._schedule, prefix, start)

    def first(self, prefix: bytes, most: int | None = None) -> list[Site]:
        return [self[name.decode()] for _, name in islice(self.slots(prefix), most)]

    def hold(self, site: Site) -> None:
        self.save(site, HELD + number(site.order))

    def schedule(self, site: Site) -> None:
        """Gives the site the slot that its scope and due time call for."""
        if not site.in_scope:
            self.save(site, OUT_OF_SCOPE + hash_of(site.domain) + number(site.order))
        elif site.history.due_at:
            self.save(site, TIMED + number(int(site.history.due_at * 1000) + 1) + number(site.order))
        else:
            self.make_ready(site)

    def make_ready(self, site: Site) -> None:
        site.history.state = "waiting"
        self.save(site, ranked(ready_prefix(site.kind), site))

    def update(self, site: Site) -> None:
        """Saves a site whose rank, scope or due time may have changed. A held one stays held."""
        if site.slot.startswith(HELD):
            self.save(site, site.slot)
        elif site.slot.startswith(PARKED) and site.in_scope:
            self.save(site, ranked(site.slot[: site.slot.index(0) + 1], site))
        else:
            self.schedule(site)

    def save(self, site: Site, slot: bytes) -> None:
        if slot != site.slot:
            if site.slot:
                self._transaction.delete(site.slot, db=self._schedule)
            self._transaction.put(slot, site.name.encode(), db=self._schedule)
            site.slot = slot
        counts = self.meta.counts
        if old_state := self._counted_as.get(site.name):
            counts[old_state] -= 1
        counts[site.state] = counts.get(site.state, 0) + 1
        self._counted_as[site.name] = site.state
        self._transaction.put(site.name.encode(), pack(site), db=self._sites)

    def seeds(self, site: str) -> list[Seed]:
        values = sorted(value for _, value in under(self._transaction, self._seeds, hash_of(site)))
        return [unpack(Seed, value[8:]) for value in values]

    def add_seed(self, site: str, seed: Seed) -> bool:
        """False if it is known."""
        key, value = hash_of(site) + hash_of(seed.url), number(self.next_order()) + pack(seed)
        return self._transaction.put(key, value, db=self._seeds, overwrite=False)

    def add_seed_domain(self, domain: str) -> bool:
        return self._transaction.put(domain.encode(), b"", db=self._seed_domains, overwrite=False)

    def is_in_reach(self, site: Site, reach: Reach) -> bool:
        if site.is_seed or reach == "web":
            return True
        return reach == "domain" and self._transaction.get(site.domain.encode(), db=self._seed_domains) == b""
