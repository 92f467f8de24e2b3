"""Packs stored bodies again, a few pages at a time: for `compact`, and so that no dictionary keeps a purged page."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from storage.db.encoding import pack
from storage.db.environment import Transaction, load, under
from storage.db.keys import HASH_BYTES
from storage.frontier.keys import DICTIONARY_USE
from storage.frontier.site_state import SiteState
from storage.pages import bodies, dictionaries
from storage.pages.records import Body, Page
from storage.shards.shard import Shard
from storage.shards.site_bodies import SiteBodies

_PAGES_PER_COMMIT = 64  # so that a running crawl's commits never wait long


def pack_all(shard: Shard) -> None:
    """The bodies that have no dictionary, and those whose dictionary holds a removed page."""
    for site in _sites(shard, b""):
        for _ in _repack(shard, site, _outdated_dictionaries(shard, site) | {b""}):
            pass


def drop_removed_pages(shard: Shard, prefix: bytes) -> Iterator[None]:
    """From the dictionaries of the sites under the prefix. It yields after each commit."""
    for site in _sites(shard, prefix):
        if outdated := _outdated_dictionaries(shard, site):
            yield from _repack(shard, site, outdated)


def _sites(shard: Shard, prefix: bytes) -> Iterator[bytes]:
    """Those that have pages."""
    start = prefix
    while True:
        with shard.environment.read() as transaction:
            row = next(under(transaction, shard.tables.pages, prefix, start), None)
        if not row:
            return
        yield row[0][:HASH_BYTES]
        start = row[0][:HASH_BYTES] + b"\xff" * (HASH_BYTES + 1)


def _outdated_dictionaries(shard: Shard, site: bytes) -> set[bytes]:
    with shard.environment.read() as transaction:
        site_bodies, prefix = SiteBodies(transaction, shard.tables, site, SiteState()), site + DICTIONARY_USE
        ids = [key.removeprefix(prefix) for key, _ in under(transaction, shard.tables.states, prefix)]
        return set(filter(site_bodies.holds_removed_page, ids))


def _repack(shard: Shard, site: bytes, dictionary_ids: set[bytes]) -> Iterator[None]:
    """The site's bodies that have one of these dictionaries."""

    def is_wanted(page: Page) -> bool:
        with shard.environment.read() as transaction:
            body = load(transaction, shard.tables.bodies, site + page.digest, Body)
        return bool(body and _is_to_repack(body, dictionary_ids))

    keys = (key for key, page in shard.page_records(site) if is_wanted(page))
    while batch := list(islice(keys, _PAGES_PER_COMMIT)):
        yield shard.environment.write(partial(_repack_pages, shard, batch, dictionary_ids))


def _is_to_repack(body: Body, dictionary_ids: set[bytes]) -> bool:
    return body.dictionary in dictionary_ids and bool(body.dictionary or dictionaries.is_packable(body))


def _repack_pages(shard: Shard, keys: list[bytes], dictionary_ids: set[bytes], transaction: Transaction) -> None:
    tables, site = shard.tables, keys[0][:HASH_BYTES]
    state = load(transaction, tables.states, site, SiteState) or SiteState()
    site_bodies = SiteBodies(transaction, tables, site, state)
    for key in keys:
        page = load(transaction, tables.pages, key, Page)
        if page and (whole := site_bodies.read(page.digest)) and _is_to_repack(whole[0], dictionary_ids):
            body, content = whole
            plain = bodies.compress(content) if body.dictionary else body
            site_bodies.put_packed(key[HASH_BYTES:], page.digest, plain, content)
    transaction.put(site, pack(state), db=tables.states)
