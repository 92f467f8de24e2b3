"""Saves the bodies of the pages that a repair has saved, and the dictionaries that those need."""

from functools import partial

from storage.db.encoding import pack, unpack
from storage.db.environment import Transaction, load, under
from storage.db.keys import HASH_BYTES
from storage.frontier.keys import DICTIONARY, DICTIONARY_USE
from storage.frontier.site_state import SiteState
from storage.pages.body_rows import TAIL
from storage.pages.dictionaries import ID_BYTES, DictionaryUse
from storage.pages.records import Body
from storage.repair.salvage import Salvage, write_each
from storage.shards.shard import Shard
from storage.shards.site_bodies import SiteBodies, dictionary_in, whole_body
from storage.shards.tables import BODY_KEY_BYTES

_NO_BODY = Body("", b"", 0)
_UNKNOWN_SOURCE = bytes(HASH_BYTES)  # it counts as a removed page, so a purge or `compact` replaces the dictionary


class BodyRepair:
    def __init__(self, salvage: Salvage, shard: Shard) -> None:
        self._salvage, self._environment, self._tables = salvage, shard.environment, shard.tables
        self._write_each = partial(write_each, shard.environment)

    def run(self) -> None:
        found = self._salvage.all("states", _is_dictionary_key, _dictionary)
        self._write_each(found, self._save_dictionary, lambda row: len(row[1]))
        # A tail is verified only with its body, so all are copied first.
        self._write_each(
            self._salvage.all("bodies", _is_tail_key, lambda *row: row), self._copy_tail, lambda row: len(row[1])
        )
        bodies = self._salvage.all("bodies", self.is_lacking, self._body)
        self._write_each(bodies, self._save_body, lambda row: len(row[1].data))
        tails = (key for key, _ in self._environment.scan(self._tables.bodies) if _is_tail_key(key))
        self._write_each(tails, self._drop_tail_without_body)
        keys = (key for key, _ in self._environment.scan(self._tables.states) if _is_dictionary_key(key))
        self._write_each(keys, self._count_or_drop_dictionary)

    def is_lacking(self, key: bytes) -> bool:
        if len(key) != BODY_KEY_BYTES:
            return False
        with self._environment.read() as transaction:
            return self._is_lacking(transaction, key)

    def _is_lacking(self, transaction: Transaction, key: bytes) -> bool:
        is_used = any(under(transaction, self._tables.body_refs, key))
        return is_used and not transaction.cursor(self._tables.bodies).set_key(key)

    def _save_dictionary(self, transaction: Transaction, row: tuple[bytes, bytes]) -> None:
        transaction.put(*row, db=self._tables.states)
        transaction.put(_use_key(row[0]), pack(DictionaryUse(0, [_UNKNOWN_SOURCE])), db=self._tables.states)

    def _copy_tail(self, transaction: Transaction, row: tuple[bytes, bytes]) -> None:
        if _is_tail_key(row[0]):
            transaction.put(*row, db=self._tables.bodies, overwrite=False)

    def _drop_tail_without_body(self, transaction: Transaction, key: bytes) -> None:
        if not ((head := load(transaction, self._tables.bodies, key[:BODY_KEY_BYTES], Body)) and head.has_tail):
            transaction.delete(key, db=self._tables.bodies)

    def _body(self, key: bytes, value: bytes) -> tuple[bytes, Body] | None:
        """A tail counts as read."""
        if _is_tail_key(key):
            return key, _NO_BODY
        body = unpack(Body, value)
        with self._environment.read() as transaction:
            dictionary_key = key[:HASH_BYTES] + DICTIONARY + body.dictionary[:ID_BYTES]
            if body.dictionary and not transaction.cursor(self._tables.states).set_key(dictionary_key):
                return None
            return (key, whole[0]) if (whole := whole_body(transaction, self._tables, key, value)) else None

    def _save_body(self, transaction: Transaction, row: tuple[bytes, Body]) -> None:
        key, body = row
        if body is not _NO_BODY and self._is_lacking(transaction, key):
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


def _is_tail_key(key: bytes) -> bool:
    return key[BODY_KEY_BYTES:] == TAIL


def _is_dictionary_key(key: bytes) -> bool:
    return key[HASH_BYTES:-ID_BYTES] == DICTIONARY


def _use_key(dictionary_key: bytes) -> bytes:
    return dictionary_key[:HASH_BYTES] + DICTIONARY_USE + dictionary_key[-ID_BYTES:]


def _dictionary(key: bytes, value: bytes) -> tuple[bytes, bytes] | None:
    return (key, value) if _is_dictionary_key(key) and dictionary_in(value, key[-ID_BYTES:]) else None
