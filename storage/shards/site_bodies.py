"""One site's bodies and dictionaries within a transaction. It keeps their counts, and packs bodies."""

from collections.abc import Iterator
from contextlib import suppress

from storage.db.encoding import pack, unpack
from storage.db.environment import Transaction, load
from storage.db.keys import HASH_BYTES
from storage.frontier.keys import DICTIONARY, DICTIONARY_USE, PACKING
from storage.frontier.site_state import SiteState
from storage.pages import bodies, dictionaries
from storage.pages.body_rows import TAIL, joined, split
from storage.pages.dictionaries import Compressor, Dictionary, DictionaryUse, Packing
from storage.pages.records import Body, Page
from storage.shards.tables import ShardTables

_CACHED_DICTIONARIES = 8  # of up to 1 MB each
_cache: dict[bytes, Dictionary] = {}  # An id is a digest of the content, so it holds for any store.


def whole_body(transaction: Transaction, tables: ShardTables, key: bytes, value: bytes) -> tuple[Body, bytes] | None:
    """A stored body and its content, if that has the digest in the key."""
    with suppress(ValueError, KeyError):
        if (body := unpack(Body, value)).has_tail:
            body = joined(body, transaction.get(key + TAIL, db=tables.bodies) or b"")
        dictionary = _cached(transaction, tables, key[:HASH_BYTES], body.dictionary) if body.dictionary else None
        content = bodies.verified(body, key[HASH_BYTES:], dictionary.zstd if dictionary else None)
        return None if content is None else (body, content)
    return None


def dictionary_in(value: bytes | None, dictionary_id: bytes) -> Dictionary | None:
    """None if it is missing or damaged."""
    with suppress(ValueError, KeyError):
        return Dictionary.stored_as(unpack(Body, value or b""), dictionary_id)
    return None


def _cached(transaction: Transaction, tables: ShardTables, site: bytes, dictionary_id: bytes) -> Dictionary | None:
    dictionary = _cache.pop(dictionary_id, None)
    dictionary = dictionary or dictionary_in(
        transaction.get(site + DICTIONARY + dictionary_id, db=tables.states), dictionary_id
    )
    if dictionary:
        for oldest in list(_cache)[: 1 - _CACHED_DICTIONARIES]:
            _cache.pop(oldest, None)
        _cache[dictionary_id] = dictionary
    return dictionary


class SiteBodies:
    def __init__(self, transaction: Transaction, tables: ShardTables, site: bytes, state: SiteState) -> None:
        self._transaction, self._tables, self._site, self._state = transaction, tables, site, state
        self._compressor: Compressor | None = None

    def has(self, digest: bytes) -> bool:
        return self._transaction.cursor(self._tables.bodies).set_key(self._site + digest)

    def put(self, digest: bytes, body: Body) -> None:
        """In place of the one with that digest, if there is one."""
        self._count_user(body.dictionary, 1)
        self.drop(digest)
        for suffix, value in zip((b"", TAIL), split(body), strict=True):
            if value:
                self._transaction.put(self._site + digest + suffix, value, db=self._tables.bodies)
                self._state.stored_bytes += len(value)

    def drop(self, digest: bytes) -> None:
        if value := self._transaction.pop(key := self._site + digest, db=self._tables.bodies):
            tail = self._transaction.pop(key + TAIL, db=self._tables.bodies) or b""
            self._state.stored_bytes -= len(value) + len(tail)
            with suppress(ValueError):  # a damaged body is being replaced, and a repair counts the users again
                self._count_user(unpack(Body, value).dictionary, -1)

    def put_packed(self, url_hash: bytes, digest: bytes, body: Body, content: bytes) -> None:
        """The body stays as it is where the dictionary gains nothing, or there is none yet."""
        packing = load(self._transaction, self._tables.states, self._site + PACKING, Packing) or Packing()
        compressor = None if packing.is_due else self._compressor_for(packing.dictionary)
        compressor = compressor or self._renew(packing)
        packed = compressor.pack(content) if compressor else body
        self.put(digest, min(body, packed, key=lambda it: len(it.data)))
        packing.note_page(url_hash, len(packed.data) / len(body.data) if compressor else None)
        self._transaction.put(self._site + PACKING, pack(packing), db=self._tables.states)

    def read(self, digest: bytes) -> tuple[Body, bytes] | None:
        value = self._transaction.get(key := self._site + digest, db=self._tables.bodies)
        return whole_body(self._transaction, self._tables, key, value or b"")

    def holds_removed_page(self, dictionary_id: bytes) -> bool:
        use = self._use_of(dictionary_id)
        pages = self._transaction.cursor(self._tables.pages)
        return bool(use and not all(pages.set_key(self._site + source) for source in use.sources))

    def _compressor_for(self, dictionary_id: bytes) -> Compressor | None:
        """None if that dictionary must get no more users."""
        if not self._use_of(dictionary_id):
            return None
        if not self._compressor and not self.holds_removed_page(dictionary_id):
            stored = self._transaction.get(self._site + DICTIONARY + dictionary_id, db=self._tables.states)
            self._compressor = Compressor(it) if (it := dictionary_in(stored, dictionary_id)) else None
        return self._compressor

    def _renew(self, packing: Packing) -> Compressor | None:
        """Makes a dictionary of the latest pages, and packs those with it. None if none of them is left."""
        if not (latest := list(self._whole_pages(packing.latest))):
            return None
        samples = dictionaries.samples_of(content for *_, content in latest)
        dictionary = Dictionary(b"".join(reversed(samples)))  # the nearest bytes are the cheapest to refer to
        use = self._use_of(dictionary.id) or DictionaryUse(0, [])
        use.sources = [url_hash for url_hash, *_ in latest[: len(samples)]]
        value, states = pack(dictionary.to_store()), self._tables.states
        replaced = self._transaction.replace(self._site + DICTIONARY + dictionary.id, value, states)
        self._state.stored_bytes += len(value) - len(replaced or b"")
        self._transaction.put(self._site + DICTIONARY_USE + dictionary.id, pack(use), db=states)
        packing.note_dictionary(dictionary.id)
        self._compressor = compressor = Compressor(dictionary)
        for _, digest, content in latest:
            self.put(digest, compressor.pack(content))
        return compressor

    def _whole_pages(self, url_hashes: list[bytes]) -> Iterator[tuple[bytes, bytes, bytes]]:
        """Each with its digest and its content."""
        for url_hash in url_hashes:
            page = load(self._transaction, self._tables.pages, self._site + url_hash, Page)
            if page and (whole := self.read(page.digest)) and whole[0].size in dictionaries.PACKABLE_BYTES:
                yield url_hash, page.digest, whole[1]

    def _use_of(self, dictionary_id: bytes) -> DictionaryUse | None:
        return load(self._transaction, self._tables.states, self._site + DICTIONARY_USE + dictionary_id, DictionaryUse)

    def _count_user(self, dictionary_id: bytes, step: int) -> None:
        if not (dictionary_id and (use := self._use_of(dictionary_id))):
            return
        transaction, states, key = self._transaction, self._tables.states, self._site + DICTIONARY_USE + dictionary_id
        use.bodies += step
        if use.bodies > 0:
            transaction.put(key, pack(use), db=states)
        else:
            transaction.delete(key, db=states)
            self._state.stored_bytes -= len(transaction.pop(self._site + DICTIONARY + dictionary_id, db=states) or b"")
