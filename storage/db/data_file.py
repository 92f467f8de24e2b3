"""Reads LMDB's data file without LMDB, which maps it and so can crash on a damaged one.

The layout is that of mdb.c in LMDB 0.9 on a 64-bit machine, for tables without duplicate keys. A *page* here is one
of LMDB's disk pages.
"""

import mmap
import os
import struct
from array import array
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from storage.errors import DamagedFile

Row = tuple[bytes, bytes]
KeyFilter = Callable[[bytes], object]

_PAGE = struct.Struct("=Q2xHHH")  # MDB_page: its number, its flags, and the two ends of its free space
_OVERFLOW_PAGE = struct.Struct("=12xI")  # the first of a large value has their count in place of those ends
_NODE = struct.Struct("=IHH")  # MDB_node: the value's size and flags (in a branch, a page), the key's size
_TREE = struct.Struct("=32xQQ")  # MDB_db: entries, root
_META = struct.Struct("=16xII16x48s48sQQ")  # MDB_meta: magic, version, free list, tables, last page, transaction
_NUMBER = struct.Struct("=Q")
_MAGIC, _VERSION = 0xBEEFC0DE, 1
_BRANCH, _LEAF, _OVERFLOW = 1, 2, 4  # of a page
_BIG_DATA = 1  # of a node whose value is in overflow pages
_META_PAGES, _MAX_DEPTH = 2, 32
_PAGE_SIZES = [2**power for power in range(9, 16)]


class Tree(NamedTuple):
    entries: int
    root: int


class _Meta(NamedTuple):
    transaction: int
    last_page: int
    free_list: Tree
    tables: Tree


class _Node(NamedTuple):
    key: bytes
    size: int
    flags: int
    value_at: int


class DataFile:
    """Whatever cannot be read is left out, so compare what a tree gives with its count of entries."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        stated = struct.unpack_from("=40xI", self._read(0, 44).ljust(44))[0]
        self._page_bytes: int = stated if stated in _PAGE_SIZES else min(mmap.PAGESIZE, _PAGE_SIZES[-1])
        self._meta = self._latest_meta()
        self._pages = os.fstat(self._descriptor).st_size // self._page_bytes  # afterwards, as a writer may be at work

    def close(self) -> None:
        os.close(self._descriptor)

    def table(self, name: str) -> Tree | None:
        values = [value for _, value in self.rows(self._meta.tables, name.encode().__eq__)] if self._meta else []
        return Tree(*_TREE.unpack(values[0])) if values and len(values[0]) == _TREE.size else None

    def rows(self, tree: Tree, wanted: KeyFilter = bool) -> Iterator[Row]:
        for page in self._leaves_under(tree.root, 0, set()):
            yield from self._rows_of(page, wanted)

    def rows_anywhere(self, wanted: KeyFilter) -> Iterator[Row]:
        """Of every leaf, in whatever table. Freed leaves are among them, with rows since changed or deleted."""
        for number in self._all_leaves:
            yield from self._rows_of(self._page(number, _LEAF), wanted)

    def lacks_its_end(self) -> bool:
        """A sound file too may end before its last page, "if the freeDB lists the final pages" (mdb.c, MDB_meta)."""
        if not (meta := self._meta) or (lacking := meta.last_page + 1 - self._pages) <= 0:
            return False
        for _, value in self.rows(meta.free_list):
            numbers = array("Q", value[: len(value) - len(value) % _NUMBER.size])  # the first is their count
            lacking -= sum(number >= self._pages for number in numbers[1 : 1 + sum(numbers[:1])])
        return lacking > 0 and self._latest_meta() == meta  # or a writer may have used the list's pages again

    def lacks_records(self) -> bool:
        """Whether a tree fails to lead to all its entries. It reads every leaf, and the start of each large value."""
        if not (meta := self._meta):
            return False  # LMDB has its own word for that
        named = (Tree(*_TREE.unpack(value)) for _, value in self.rows(meta.tables) if len(value) == _TREE.size)
        is_whole = all(self._count(tree) == tree.entries for tree in (meta.free_list, meta.tables, *named))
        return not is_whole and self._latest_meta() == meta

    def _count(self, tree: Tree) -> int:
        pages = self._leaves_under(tree.root, 0, set())
        return sum(1 for page in pages for node in _nodes(page) if node.key and self._value_at(page, node))

    def _latest_meta(self) -> _Meta | None:
        """None unless both can be read, since the other may have been the later."""
        metas = []
        for number in range(_META_PAGES):
            data = self._read(number * self._page_bytes, _META.size).ljust(_META.size)
            magic, version, free_list, tables, last_page, transaction = _META.unpack(data)
            if (magic, version) != (_MAGIC, _VERSION):
                return None
            metas.append(_Meta(transaction, last_page, Tree(*_TREE.unpack(free_list)), Tree(*_TREE.unpack(tables))))
        return max(metas)

    @cached_property
    def _all_leaves(self) -> "array[int]":
        return array("Q", (number for number in range(self._pages) if self._page(number, _LEAF)))

    def _leaves_under(self, number: int, depth: int, branches: set[int]) -> Iterator[bytes]:
        if not (page := self._page(number, _LEAF, _BRANCH)):
            return
        if _PAGE.unpack_from(page)[1] == _LEAF:
            yield page
        elif number not in branches and depth < _MAX_DEPTH:
            branches.add(number)
            for node in _nodes(page):
                yield from self._leaves_under(node.size | node.flags << 32, depth + 1, branches)

    def _rows_of(self, page: bytes, wanted: KeyFilter) -> Iterator[Row]:
        for node in _nodes(page):
            if node.key and wanted(node.key) and (at := self._value_at(page, node)):
                value = self._read(at, node.size) if node.flags & _BIG_DATA else page[at : at + node.size]
                if len(value) == node.size:
                    yield node.key, value

    def _value_at(self, page: bytes, node: _Node) -> int | None:
        """Within the page or, for a large value, the file. None if it cannot be there."""
        if not node.flags & _BIG_DATA:
            return node.value_at if node.value_at + node.size <= len(page) else None
        number: int = _NUMBER.unpack(page[node.value_at :][: _NUMBER.size].ljust(_NUMBER.size))[0]
        pages = _OVERFLOW_PAGE.unpack_from(first)[0] if (first := self._page(number, _OVERFLOW)) else 0
        fits = _PAGE.size + node.size <= pages * self._page_bytes and number + pages <= self._pages
        return number * self._page_bytes + _PAGE.size if fits else None

    def _page(self, number: int, *kinds: int) -> bytes:
        """Empty unless it is of such a kind. Each page states its own number, which zeros and noise do not."""
        page = self._read(number * self._page_bytes, self._page_bytes) if _META_PAGES <= number < self._pages else b""
        stated, kind, _, _ = _PAGE.unpack_from(page.ljust(_PAGE.size))
        return page if stated == number and kind in kinds and len(page) == self._page_bytes else b""

    def _read(self, offset: int, size: int) -> bytes:
        with suppress(OSError):  # a bad sector
            return os.pread(self._descriptor, size, offset)
        return b""


def _nodes(page: bytes) -> Iterator[_Node]:
    lower, upper = _PAGE.unpack_from(page)[2:] if page else (0, 0)
    for offset in memoryview(page)[_PAGE.size : lower & ~1].cast("H"):
        if upper <= offset <= len(page) - _NODE.size:
            size, flags, key_bytes = _NODE.unpack_from(page, offset)
            value_at = offset + _NODE.size + key_bytes
            yield _Node(page[offset + _NODE.size : value_at], size, flags, value_at)


def is_cut_short(path: Path) -> bool:
    with closing(DataFile(path)) as file:
        return file.lacks_its_end()


def require_whole_trees(path: Path) -> None:
    """Before LMDB copies a file: it would copy noise too, and overrun its buffers. A writer voids the test."""
    with closing(DataFile(path)) as file:
        if file.lacks_records():
            raise DamagedFile({path: "a part of it cannot be read"})
