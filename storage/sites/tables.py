"""The site queue's tables within one transaction. Saving a site keeps the schedule and the counts true."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from storage.environment import Table, Transaction, load, under
from storage.keys import SHARDS, hash_of, number
from storage.packing import pack, unpack
from storage.records import Counters
from storage.sites import rows
from storage.sites.records import KINDS, Block, Kind, Reach, Seed, Site, State, keys_over

TABLES = ("sites", "schedule", "seeds", "seed_domains", "subdomains", "meta")
META, BLOCK = b"meta", b"block"

# Each site has one slot in the schedule. Its key begins with one of these letters and ends with the site's order.
READY = b"R"  # then kind, rank
TIMED = b"T"  # then due time
HELD = b"H"
PARKED = b"P"  # then place, a zero byte, kind, rank
OUT_OF_SCOPE = b"O"  # then domain hash
BLOCKED = b"B"  # then the hash of the block's key
_SIGNED = 2**63  # added to a number that may be negative


@dataclass(slots=True)
class Meta:
    counts: dict[State, int] = field(default_factory=dict)
    counters: Counters = field(default_factory=Counters)  # of sites and links that never reached a worker
    next_order: int = 0
    reach: Reach = "web"
    budget: int = 0
    drained: list[int] = field(default_factory=lambda: [0] * SHARDS)
    max_subdomains: int = 1000
    recrawl: int = 0  # the number of the latest
    review_from: bytes | None = None  # the first site that a change of the terms has yet to reach
    reranked: list[str] = field(default_factory=list)  # held sites whose holder has not heard of their new priority
    blocks: int = 0
    blocks_version: int = 0  # grows with each change to them


def parked_prefix(place: str) -> bytes:
    return PARKED + place.encode() + b"\0"


def of_kind(prefix: bytes, kind: Kind) -> bytes:
    return prefix + bytes([KINDS.index(kind)])


def ranked(prefix: bytes, kind: Kind, rank: int) -> bytes:
    """A slot, but for the order."""
    return of_kind(prefix, kind) + number(_SIGNED + rank)


class Tables:
    def __init__(self, transaction: Transaction, tables: dict[str, Table]) -> None:
        self._transaction = transaction
        self._sites = tables["sites"]  # name: slot, row
        self._schedule = tables["schedule"]  # slot: name
        self._seeds = tables["seeds"]  # site hash, URL hash: position, a Seed after the site's first
        self._seed_domains = tables["seed_domains"]  # of seeds whose site is not the domain itself
        self._subdomains = tables["subdomains"]  # domain hash, and perhaps that of a linking domain: a count
        self._meta = tables["meta"]  # META: Meta; BLOCK, hash of a key: Block
        self.meta = load(transaction, self._meta, META, Meta) or Meta()
        self._counted_as: dict[str, State] = {}

    def save_meta(self) -> None:
        if (value := pack(self.meta)) != self._transaction.get(META, db=self._meta):  # or nothing need be synced
            self._transaction.put(META, value, db=self._meta)

    def next_order(self, count: int = 1) -> int:
        """The first of so many."""
        self.meta.next_order += count
        return self.meta.next_order - count + 1

    def get(self, name: str) -> Site | None:
        value = self._transaction.get(name.encode(), db=self._sites)
        if value is None:
            return None
        site = rows.site_from(name, value)
        self._counted_as[name] = site.state
        return site

    def __getitem__(self, name: str) -> Site:
        if site := self.get(name):
            return site
        raise KeyError(name)

    def names(self, start: bytes, most: int) -> list[bytes]:
        return [name for name, _ in islice(under(self._transaction, self._sites, b"", start), most)]

    def slots(self, prefix: bytes, start: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        return under(self._transaction, self._schedule, prefix, start)

    def first(self, prefix: bytes, most: int | None = None) -> list[Site]:
        return [self[name.decode()] for _, name in islice(self.slots(prefix), most)]

    def hold(self, site: Site) -> None:
        self._save(site, HELD)

    def schedule(self, site: Site) -> None:
        """Gives the site the slot that the blocks, its scope and its due time call for."""
        site.blocked_by = self.block_on(site)
        if site.blocked_by:
            self._save(site, BLOCKED + hash_of(site.blocked_by))
        elif not site.in_scope:
            self._save(site, OUT_OF_SCOPE + hash_of(site.domain))
        elif site.history.due_at:
            self._save(site, TIMED + number(int(site.history.due_at * 1000) + 1))
        else:
            self.make_ready(site)

    def make_ready(self, site: Site) -> None:
        site.history.state = "waiting"
        self.line_up(site, READY)

    def line_up(self, site: Site, prefix: bytes) -> None:
        self._save(site, ranked(prefix, site.kind, site.rank[0]))

    def update(self, site: Site) -> None:
        """Saves a site whose rank, scope or due time may have changed. A held one stays held."""
        site.blocked_by = self.block_on(site)
        if site.slot.startswith(HELD):
            self.hold(site)
        elif site.slot.startswith(PARKED) and site.in_scope and not site.blocked_by:
            self.line_up(site, site.slot[: site.slot.index(0) + 1])
        else:
            self.schedule(site)

    def insert(self, name: bytes, slot: bytes, row: bytes) -> bool:
        """A waiting site, from its row. False if it is known."""
        if not self._transaction.put(name, rows.with_slot(slot, row), overwrite=False, db=self._sites):
            return False
        self._transaction.put(slot, name, db=self._schedule)
        self.meta.counts["waiting"] = self.meta.counts.get("waiting", 0) + 1
        return True

    def seeds(self, site: Site) -> list[Seed]:
        if site.seed is None:
            return []
        values = sorted(value for _, value in under(self._transaction, self._seeds, hash_of(site.name)))
        return [site.seed, *(unpack(Seed, value[8:]) for value in values)]

    def add_further_seed(self, site: str, seed: Seed) -> bool:
        """False if it is known."""
        key = hash_of(site) + hash_of(seed.url)
        is_new = self._transaction.get(key, db=self._seeds) is None
        return is_new and self._transaction.put(key, number(self.next_order()) + pack(seed), db=self._seeds)

    def add_seed_domain(self, domain: str) -> None:
        self._transaction.put(domain.encode(), b"", db=self._seed_domains, overwrite=False)

    def count_subdomain(self, key: bytes, most: int) -> bool:
        """False if the count is full."""
        count = int.from_bytes(self._transaction.get(key, db=self._subdomains) or b"")
        return count < most and self._transaction.put(key, (count + 1).to_bytes(4), db=self._subdomains)

    def block(self, key: str) -> Block | None:
        return load(self._transaction, self._meta, BLOCK + hash_of(key), Block)

    def put_block(self, block: Block) -> None:
        if not self._transaction.replace(BLOCK + hash_of(block.key), pack(block), db=self._meta):
            self.meta.blocks += 1
            self.meta.blocks_version += 1

    def delete_block(self, key: str) -> bool:
        """False if there was none."""
        if was_there := self._transaction.delete(BLOCK + hash_of(key), db=self._meta):
            self.meta.blocks -= 1
            self.meta.blocks_version += 1
        return was_there

    def block_on(self, site: Site) -> str:
        """Only the supervisor knows a site's addresses, so a block that it has found holds until it is lifted."""
        keys = [*keys_over(site.name), site.blocked_by] if self.meta.blocks else []
        return next((key for key in keys if self.block(key)), "")

    def is_in_reach(self, site: Site) -> bool:
        if site.seed or self.meta.reach != "domain":
            return bool(site.seed) or self.meta.reach == "web"
        if self._transaction.get(site.domain.encode(), db=self._seed_domains) is not None:
            return True
        itself = self.get(site.domain)
        return bool(itself and itself.seed)

    def _save(self, site: Site, position: bytes) -> None:
        slot, name = position + site.order.to_bytes(rows.ORDER_BYTES), site.name.encode()
        if slot != site.slot:
            if site.slot:
                self._transaction.delete(site.slot, db=self._schedule)
            self._transaction.put(slot, name, db=self._schedule)
            site.slot = slot
        counts = self.meta.counts
        if old_state := self._counted_as.get(site.name):
            counts[old_state] -= 1
        counts[site.state] = counts.get(site.state, 0) + 1
        self._counted_as[site.name] = site.state
        self._transaction.put(name, rows.with_slot(slot, rows.row_of(site)), db=self._sites)
