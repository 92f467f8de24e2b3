"""The site queue's tables within one transaction, in any store. Saving a site keeps the schedule and counts true."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol

from msgspec import Struct, field

from storage.blocklists import Blocklists
from storage.counters import Counters
from storage.db.encoding import pack, unpack
from storage.db.keys import SHARDS, hash_of, number
from storage.sites import rows
from storage.sites.records import KINDS, Block, Kind, Reach, Seed, Site, State, keys_over

BLOCK = b"block"
LISTED = "listed "  # then a domain: a site's `blocked_by`, if that is on a blocklist

# Each site has one key in the schedule. It begins with one of these letters and ends with the site's order.
READY = b"R"  # then kind, rank, perhaps a score
TIMED = b"T"  # then due time
HELD = b"H"
PARKED = b"P"  # then cap, a zero byte, kind, rank
OUT_OF_SCOPE = b"O"  # then domain hash
BLOCKED = b"B"  # then the hash of the block's key
_SIGNED = 2**63  # added to a number that may be negative


class Meta(Struct, array_like=True):
    counts: dict[State, int] = {}
    counters: Counters = field(default_factory=Counters)  # of sites and links that never reached a worker
    next_order: int = 0
    reach: Reach = "web"
    budget: int = 0
    drained: list[int] = field(default_factory=lambda: [0] * SHARDS)
    max_subdomains: int = 1000
    recrawl: int = 0  # the number of the latest
    review_from: bytes | None = None  # the first site that a change of the settings has yet to reach
    reranked: list[str] = []  # held sites whose holder has not heard of their new priority
    blocks: int = 0
    blocks_version: int = 0  # grows with each change to them
    pages_per_link: int | None = None
    revisit: float = 0
    has_watches: bool = False  # or has had some
    blocklists: str = ""  # the version of those to which the sites were last held
    has_own_settings: bool = False  # any site; see own_settings.py


def parked_prefix(cap: str) -> bytes:
    return PARKED + cap.encode() + b"\0"


def of_kind(prefix: bytes, kind: Kind) -> bytes:
    return prefix + bytes([KINDS.index(kind)])


def ranked(prefix: bytes, kind: Kind, rank: int) -> bytes:
    """A schedule key, but for the order."""
    return of_kind(prefix, kind) + number(_SIGNED + rank)


def timed(due_at: float) -> bytes:
    """The keys before it are due by then."""
    return TIMED + number(int(due_at * 1000) + 1)


def due_time(schedule_key: bytes) -> float:
    return int.from_bytes(schedule_key[1:9]) / 1000


def block_key(key: str) -> bytes:
    return BLOCK + hash_of(key)


def seed_key(site: str, url: str) -> bytes:
    return hash_of(site) + hash_of(url)


class KeyValueTable(Protocol):
    """A table of plain keys and values."""

    def expect(self, keys: Iterable[bytes]) -> None:
        """A hint, so that a store across a network can fetch them together."""

    def get(self, key: bytes) -> bytes | None: ...

    def put(self, key: bytes, value: bytes) -> None: ...

    def delete(self, key: bytes) -> None: ...

    def values_under(self, prefixes: list[bytes]) -> list[list[bytes]]: ...

    def first_under(self, prefixes: list[bytes], most: int, before: bytes = b"") -> list[list[tuple[bytes, bytes]]]:
        """In order. `before` bounds what follows the prefix."""


class Tables(ABC):
    further_seeds: KeyValueTable  # site hash, URL hash: position, a Seed after the site's first
    seed_domains: KeyValueTable  # of seeds whose site is not the domain itself
    subdomains: KeyValueTable  # domain hash, and perhaps that of a linking domain: a count
    blocks: KeyValueTable
    watches: KeyValueTable  # see watches.py

    def __init__(self, meta: Meta, machine: int = 0) -> None:
        self.meta, self.machine = meta, machine
        self.blocklists: Blocklists | None = None  # only a running crawl knows them
        self.opened_domains: set[str] = set()  # that have gained a seed in this transaction
        self._counted_as: dict[str, State] = {}

    @abstractmethod
    def expect(self, names: Iterable[str], domains: Iterable[str] = ()) -> None:
        """As for a KeyValueTable: these sites will be asked for, and perhaps whether these domains are in reach."""

    @abstractmethod
    def names(self, start: bytes, most: int) -> list[bytes]: ...

    @abstractmethod
    def names_in(self, prefix: bytes, most: int) -> list[str]:
        """Of the blocked sites, or of those out of scope."""

    @abstractmethod
    def sites_in(self, prefixes: list[bytes]) -> list[Site]: ...

    @abstractmethod
    def due(self, now: float, most: int) -> list[Site]: ...

    @abstractmethod
    def lines(self, looked_at: Mapping[bytes, int], most: int) -> dict[bytes, Iterator[Site]]:
        """The sites that we may hold under each prefix, the best first. Move each before asking for the next.

        The numbers are hints: how many of a line are likely to be looked at, and how many may be.
        """

    @abstractmethod
    def is_held_by_us(self, site: Site) -> bool: ...

    @abstractmethod
    def lock_meta(self) -> bool:
        """False if another writer may be changing the settings."""

    @abstractmethod
    def _stored(self, name: str) -> bytes | None:
        """Its schedule key and row."""

    @abstractmethod
    def _store(self, site: Site, old_key: bytes) -> None: ...

    @abstractmethod
    def _store_new(self, name: str, schedule_key: bytes, row: bytes) -> bool: ...

    @abstractmethod
    def _has_seed_in(self, domain: str) -> bool: ...

    def next_order(self, count: int = 1) -> int:
        """The first of so many."""
        self.meta.next_order += count
        return self.meta.next_order - count + 1

    def get(self, name: str) -> Site | None:
        value = self._stored(name)
        if value is None:
            return None
        site = rows.site_from(name, value)
        self._counted_as[name] = site.state
        return site

    def __getitem__(self, name: str) -> Site:
        if site := self.get(name):
            return site
        raise KeyError(name)

    def each(self, names: list[str]) -> Iterator[Site]:
        """Those that are known."""
        self.expect(names)
        return filter(None, map(self.get, names))

    def hold(self, site: Site) -> None:
        self._save(site, HELD)

    def schedule(self, site: Site) -> None:
        """Gives the site the schedule key that the blocks, its scope and its due time call for."""
        site.blocked_by = self.block_on(site)
        if site.blocked_by:
            self._save(site, BLOCKED + hash_of(site.blocked_by))
        elif not site.in_scope:
            self._save(site, OUT_OF_SCOPE + hash_of(site.domain))
        elif due_at := site.history.checks_from if site.is_check_due else site.history.due_at:
            self._save(site, timed(due_at))
        else:
            self.make_ready(site)

    def make_ready(self, site: Site) -> None:
        if site.history.state == "visiting" or not site.is_check_due:
            site.history.state = "waiting"
        self.line_up(site, READY)

    def line_up(self, site: Site, prefix: bytes) -> None:
        self._save(site, ranked(prefix, site.kind, site.rank[0]) + site.score_key)

    def update(self, site: Site) -> None:
        """Saves a site whose rank, scope or due time may have changed. A held one stays held."""
        site.blocked_by = self.block_on(site)
        if site.schedule_key.startswith(HELD):
            self.hold(site)
        elif site.schedule_key.startswith(PARKED) and site.in_scope and not site.blocked_by:
            self.line_up(site, site.schedule_key[: site.schedule_key.index(0) + 1])
        else:
            self.schedule(site)

    def insert(self, name: str, schedule_key: bytes, row: bytes) -> bool:
        """A waiting seed, from its row. False if it is known."""
        if is_new := self._store_new(name, schedule_key, row):
            self.meta.counts["waiting"] = self.meta.counts.get("waiting", 0) + 1
        return is_new

    def seeds(self, sites: list[Site], most: int | None = None) -> list[list[Seed]]:
        """With `most`, a site's first seed and so many of the others."""
        table, prefixes = self.further_seeds, [hash_of(site.name) for site in sites if site.seed]
        if most:
            further = iter([[value for _, value in it] for it in table.first_under(prefixes, most)])
        else:
            further = iter(table.values_under(prefixes))
        return [
            [site.seed, *(unpack(Seed, value[8:]) for value in sorted(next(further)))] if site.seed else []
            for site in sites
        ]

    def add_further_seed(self, site: str, seed: Seed) -> bool:
        """False if it is known."""
        if is_new := self.further_seeds.get(key := seed_key(site, seed.url)) is None:
            self.further_seeds.put(key, number(self.next_order()) + pack(seed))
        return is_new

    def open_domain(self, seed_site: str, domain: str) -> None:
        self.opened_domains.add(domain)
        if domain != seed_site:
            self.seed_domains.put(domain.encode(), b"")

    def count_subdomain(self, key: bytes, most: int) -> bool:
        """False if the count is full."""
        if has_room := (count := int.from_bytes(self.subdomains.get(key) or b"")) < most:
            self.subdomains.put(key, (count + 1).to_bytes(4))
        return has_room

    def block(self, key: str) -> Block | None:
        return unpack(Block, value) if (value := self.blocks.get(block_key(key))) else None

    def put_block(self, block: Block) -> None:
        if not self.block(block.key):
            self.meta.blocks += 1
            self.meta.blocks_version += 1
        self.blocks.put(block_key(block.key), pack(block))

    def delete_block(self, key: str) -> bool:
        """False if there was none."""
        if was_there := bool(self.block(key)):
            self.blocks.delete(block_key(key))
            self.meta.blocks -= 1
            self.meta.blocks_version += 1
        return was_there

    def block_on(self, site: Site) -> str:
        """Only the supervisor knows a site's addresses, so a block that it has found holds until it is lifted."""
        keys = [*keys_over(site.name), site.blocked_by] if self.meta.blocks else []
        return next((key for key in keys if self.block(key)), "") or self._listing_of(site)

    def _listing_of(self, site: Site) -> str:
        """The domain that the site waits for may be another, to which its robots.txt redirects."""
        known = site.blocked_by if site.blocked_by.startswith(LISTED) else ""
        if self.blocklists is None:
            return known
        found = self.blocklists.find(site.name) or (known and self.blocklists.find(known.removeprefix(LISTED)))
        return LISTED + found[0] if found else ""

    def is_in_reach(self, site: Site) -> bool:
        if site.seed or self.meta.reach != "domain":
            return bool(site.seed) or self.meta.reach == "web"
        return site.domain in self.opened_domains or self._has_seed_in(site.domain)

    def _save(self, site: Site, position: bytes) -> None:
        old_key, site.schedule_key = site.schedule_key, position + site.order.to_bytes(rows.ORDER_BYTES)
        counts = self.meta.counts
        if old_state := self._counted_as.get(site.name):
            counts[old_state] = counts.get(old_state, 0) - 1
        counts[site.state] = counts.get(site.state, 0) + 1
        self._counted_as[site.name] = site.state
        self._store(site, old_key)
