"""Packs stored bodies again, a few pages at a time: for `compact`, and so that no dictionary keeps a purged page."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice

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

_Wanted = tuple[bytes, bytes]  # the key of a page, and the id of the dictionary that its body has, if any


def pack_all(shard: Shard) -> None:
    """The bodies that have no dictionary, and those whose dictionary holds a removed page."""
    for _ in _repack(shard, _wanted(shard, b"", with_unpacked=True)):
        pass


def drop_removed_pages(shard: Shard, prefix: bytes) -> Iterator[None]:
    """From the dictionaries of the sites under the prefix. It yields after each commit."""
    return _repack(shard, _wanted(shard, prefix, with_unpacked=False))


def _wanted(shard: Shard, prefix: bytes, *, with_unpacked: bool) -> Iterator[_Wanted]:
    for site in _sites(shard, prefix):
        outdated = _outdated_dictionaries(shard, site)
        packs = with_unpacked and (shard.state(site) or SiteState()).pages > 1
        for key, page in shard.page_records(site) if outdated or packs else ():
            with shard.environment.read() as transaction:
                body = load(transaction, shard.tables.bodies, site + page.digest, Body)
            if body and (body.dictionary in outdated if body.dictionary else packs and dictionaries.is_packable(body)):
                yield key, body.dictionary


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


def _repack(shard: Shard, wanted: Iterator[_Wanted]) -> Iterator[None]:
    while batch := list(islice(wanted, _PAGES_PER_COMMIT)):
        yield shard.environment.write(partial(_repack_pages, shard, batch))


def _repack_pages(shard: Shard, batch: list[_Wanted], transaction: Transaction) -> None:
    tables = shard.tables
    for site, pages in groupby(batch, lambda it: it[0][:HASH_BYTES]):
        state = load(transaction, tables.states, site, SiteState) or SiteState()
        site_bodies = SiteBodies(transaction, tables, site, state)
        for key, dictionary_id in pages:
            page = load(transaction, tables.pages, key, Page)
            # A new dictionary may have taken the body along meanwhile.
            if page and (whole := site_bodies.read(page.digest)) and whole[0].dictionary == dictionary_id:
                body, content = whole
                plain = bodies.compress(content) if dictionary_id else body
                site_bodies.put_packed(key[HASH_BYTES:], page.digest, plain, content)
        transaction.put(site, pack(state), db=tables.states)
