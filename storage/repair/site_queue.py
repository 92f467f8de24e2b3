"""Saves a damaged site queue's blocks, sites, seeds and watches, and makes its schedule and counts anew."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from msgspec.structs import replace

from storage.db.encoding import pack, unpack
from storage.db.keys import HASH_BYTES, hash_of
from storage.repair.salvage import RECORDS_PER_COMMIT, Record, Salvage
from storage.sites import own_settings, rows, watches
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.lmdb.tables import META
from storage.sites.records import Block, Seed, Site, Watch
from storage.sites.tables import BLOCK, HELD, Meta, Tables, block_key

_POSITION_BYTES = 8


class SiteQueueRepair:
    def __init__(self, salvage: Salvage, queue: LocalSiteQueue) -> None:
        self._salvage, self._queue = salvage, queue

    @property
    def keeps_blocks(self) -> bool:
        """If not, some may be missing, and lifted ones may be back."""
        return "meta" not in self._salvage.incomplete

    @property
    def keeps_sites(self) -> bool:
        return not self._salvage.incomplete & {"sites", "seeds"}

    def run(self) -> None:
        salvage = self._salvage
        metas = salvage.all("meta", lambda key: key.startswith((META, BLOCK)), _meta_or_block)
        self._write_each(metas, _save_meta_or_block)
        self._write_each(salvage.all("sites", bytes.isascii, _site), _keep_latest)
        self._write_each(salvage.all("seeds", _is_seed_or_watch_key, _seed_or_watch), _save_seed_or_watch)
        counts = salvage.current("subdomains", lambda key, value: (key, value) if int.from_bytes(value) else None)
        self._write_each(counts, lambda tables, row: tables.subdomains.put(*row))

    def _write_each(self, records: Iterable[Record], write: Callable[[Tables, Record], object]) -> None:
        def apply(batch: list[Record], tables: Tables) -> None:
            for record in batch:
                write(tables, record)

        rest = iter(records)
        while batch := list(islice(rest, RECORDS_PER_COMMIT)):
            self._queue.change(partial(apply, batch))


def _meta_or_block(key: bytes, value: bytes) -> Meta | Block | None:
    if key == META:
        return unpack(Meta, value)
    block = unpack(Block, value)
    return block if key == block_key(block.key) else None


def _save_meta_or_block(tables: Tables, record: Meta | Block) -> None:
    meta = tables.meta
    if isinstance(record, Block):
        tables.put_block(tables.block(record.key) or record)
    elif record.next_order >= meta.next_order:
        # The outboxes are read again from their start, since taking a link in twice changes no site.
        tables.meta = replace(record, counts={}, drained=meta.drained, reranked=[], has_watches=False)
        tables.meta.blocks, tables.meta.blocks_version = meta.blocks, meta.blocks_version + record.blocks_version


def _site(key: bytes, value: bytes) -> Site | None:
    site = unpack(Site, pack(rows.site_from(key.decode(), value)))  # which checks its types
    return site if site.hosts and site.name.isprintable() and len(site.schedule_key) > rows.ORDER_BYTES else None


def _keep_latest(tables: Tables, site: Site) -> None:
    kept = tables.get(site.name)
    if kept and _version(kept) >= _version(site):
        return
    was_held = site.schedule_key.startswith(HELD)  # the next crawl then knows that it may just have been asked
    site = replace(site, schedule_key=kept.schedule_key if kept else b"", watching=None)
    (tables.hold if was_held else tables.schedule)(site)
    if site.seed:
        tables.open_domain(site.name, site.domain)
    meta = tables.meta
    meta.next_order, meta.recrawl = max(meta.next_order, site.order), max(meta.recrawl, site.recrawl)


def _version(site: Site) -> tuple[bool, int, float, int]:
    return bool(site.seed), site.visit, site.history.ended_at, site.linked_from


def _is_seed_or_watch_key(key: bytes) -> bool:
    return len(key) == 2 * HASH_BYTES or key.startswith(watches.BY_URL)


def _seed_or_watch(key: bytes, value: bytes) -> tuple[bytes, bytes] | None:
    if key.startswith(watches.BY_URL):
        return (key, value) if key == watches.keys_of(*unpack(tuple[str, Watch], value))[0] else None
    if key.startswith(own_settings.PREFIX):
        return (key, value) if unpack(own_settings.OwnSettings, value) else None
    is_whole = key.startswith(watches.PREFIX) or key[HASH_BYTES:] == hash_of(unpack(Seed, value[_POSITION_BYTES:]).url)
    return (key, value) if is_whole else None


def _save_seed_or_watch(tables: Tables, row: tuple[bytes, bytes]) -> None:
    """A watch's other keys follow from this one."""
    key, value = row
    if not key.startswith(watches.PREFIX):
        tables.meta.has_own_settings |= key.startswith(own_settings.PREFIX)
        tables.further_seeds.put(key, value)
    elif key.startswith(watches.BY_URL) and tables.get((watch := unpack(tuple[str, Watch], value))[0]):
        watches.bring_along(tables, [watch], ahead=0)
