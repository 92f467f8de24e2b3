"""Saves the bodies of the pages that a repair has saved, and the dictionaries that those need."""

from functools import partial

from storage.db.encoding import pack, unpack
from storage.db.environment import Transaction, load, under
from storage.db.keys import HASH_BYTES
from storage.frontier.keys import DICTIONARY, DICTIONARY_USE
from storage.frontier.site_state import SiteState
from storage.pages.dictionaries import ID_BYTES, DictionaryUse
from storage.pages.records import Body
from storage.repair.salvage import Salvage, write_each
from storage.shards.shard import Shard
from storage.shards.site_bodies import SiteBodies, dictionary_in, whole_body

_BODY_KEY_BYTES = HASH_BYTES + 16
_UNKNOWN_SOURCE = bytes(HASH_BYTES)  # it counts as a removed page, so a purge or `compact` replaces the dictionary


class BodyRepair:
    def __init__(self, salvage: Salvage, shard: Shard) -> None:
        self._salvage, self._environment, self._tables = salvage, shard.environment, shard.tables
        self._write_each = partial(write_each, shard.environment)

    def run(self) -> None:
        found = self._salvage.all("states", _is_dictionary_key, _dictionary)
        self._write_each(found, self._save_dictionary, lambda row: len(row[1]))
        bodies = self._salvage.all("bodies", self.is_lacking, self._body)
        self._write_each(bodies, self._save_body, lambda row: len(row[1].data))
        keys = (key for key, _ in self._environment.scan(self._tables.states) if _is_dictionary_key(key))
        self._write_each(keys, self._count_or_drop_dictionary)

    def is_lacking(self, key: bytes) -> bool:
        if len(key) != _BODY_KEY_BYTES:
            return False
        with self._environment.read() as transaction:
            return self._is_lacking(transaction, key)

    def _is_lacking(self, transaction: Transaction, key: bytes) -> bool:
        is_used = any(under(transaction, self._tables.body_refs, key))
        return is_used and not transaction.cursor(self._tables.bodies).set_key(key)

    def _save_dictionary(self, transaction: Transaction, row: tuple[bytes, bytes]) -> None:
        transaction.put(*row, db=self._tables.states)
        transaction.put(_use_key(row[0]), pack(DictionaryUse(0, [_UNKNOWN_SOURCE])), db=self._tables.states)

    def _body(self, key: bytes, value: bytes) -> tuple[bytes, Body] | None:
        body = unpack(Body, value)
        with self._environment.read() as transaction:
            dictionary_key = key[:HASH_BYTES] + DICTIONARY + body.dictionary[:ID_BYTES]
            if body.dictionary and not transaction.cursor(self._tables.states).set_key(dictionary_key):
                return None
            return (key, body) if whole_body(transaction, self._tables, key, value) else None

    def _save_body(self, transaction: Transaction, row: tuple[bytes, Body]) -> None:
        key, body = row
        if self._is_lacking(transaction, key):
            state = load(transaction, self._tables.states, site := key[:HASH_BYTES], SiteState) or SiteState()
            SiteBodies(transaction, self._tables, site, state).put(key[HASH_BYTES:], body)
            transaction.put(site, pack(state), db=self._tables.states)

    def _count_or_drop_dictionary(self, transaction: Transaction, key: bytes) -> None:
        states, site = self._tables.states, key[:HASH_BYTES]
        use, state = load(transaction, states, _use_key(key), DictionaryUse), load(transaction, states, site, SiteState)
        if use and use.bodies and state:
            state.stored_bytes += len(transaction.get(key, db=states) or b"")
            transaction.put(site, pack(state), db=states)
        else:
            transaction.delete(key, db=states)
            transaction.delete(_use_key(key), db=states)


def _is_dictionary_key(key: bytes) -> bool:
    return key[HASH_BYTES:-ID_BYTES] == DICTIONARY


def _use_key(dictionary_key: bytes) -> bytes:
    return dictionary_key[:HASH_BYTES] + DICTIONARY_USE + dictionary_key[-ID_BYTES:]


def _dictionary(key: bytes, value: bytes) -> tuple[bytes, bytes] | None:
    return (key, value) if _is_dictionary_key(key) and dictionary_in(value, key[-ID_BYTES:]) else None
