"""What the search for duplicates knows of each page, and the file that holds it."""

import os
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import IO

from crawler.export.external_sort import read_records
from crawler.extract.similarity import SIGNATURE_BYTES
from storage.db.keys import HASH_BYTES

DIGEST_BYTES, RANK_BYTES, KEY_BYTES = 16, 4, 2 * HASH_BYTES
PRECEDENCE_BYTES = RANK_BYTES + KEY_BYTES

# An entry is the text's digest, the rank, the key and, for near duplicates, the text's signature.
DIGEST = slice(0, DIGEST_BYTES)
PRECEDENCE = slice(DIGEST.stop, DIGEST.stop + PRECEDENCE_BYTES)  # rank and key: of duplicates the lowest is kept
KEY = slice(PRECEDENCE.stop - KEY_BYTES, PRECEDENCE.stop)
SIGNATURE = slice(KEY.stop, KEY.stop + SIGNATURE_BYTES)


class EntryFile:
    """Pages are numbered in the order of arrival. Each takes one byte of memory, which says whether it is kept."""

    def __init__(self, file: IO[bytes], entries: Iterable[bytes], *, near: bool) -> None:
        self._file, self._size = file, SIGNATURE.stop if near else KEY.stop
        file.writelines(entries)
        file.flush()
        self._is_kept = bytearray([True]) * (file.tell() // self._size)

    def __getitem__(self, page: int) -> bytes:
        return os.pread(self._file.fileno(), self._size, page * self._size)

    def kept(self) -> Iterator[tuple[int, bytes]]:
        """The number and entry of each page that has not been left out so far."""
        entries = read_records(self._file, self._size, range(len(self._is_kept) * self._size))
        return compress(enumerate(entries), self._is_kept)

    def leave_out(self, page: int) -> None:
        self._is_kept[page] = False

    def count_left_out(self) -> int:
        return self._is_kept.count(False)
