"""Finds the pages that nearly equal a page that is kept, by locality-sensitive hashing on disk.

Pages that share a MinHash band form a bucket. They are judged best first, each against the kept pages of its buckets.
"""

import os
import struct
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from crawler.export.duplicate_entries import PRECEDENCE, PRECEDENCE_BYTES, SIGNATURE, EntryFile
from crawler.export.external_sort import external_sort
from crawler.extract.similarity import BAND_BYTES, Sketch, bands_of, nearly_equals, sketch_of

# A million pages with one template share a bucket, and comparing them all would take quadratic time. Two copies among
# them still meet, in a band that holds some of their own text.
KEPT_IN_A_BUCKET = 8
_CACHED_SKETCHES = 2**14

_BAND = struct.Struct(f">{1 + BAND_BYTES}sI")  # a band, and the number of a page that has it
_MEMBER = struct.Struct(f">{PRECEDENCE_BYTES}sIQ")  # a page's precedence and number, and the offset of a bucket
_BUCKET = struct.Struct(f">B{KEPT_IN_A_BUCKET}I")  # how many kept pages it has, and their numbers


def leave_out_near_duplicates(entries: EntryFile, folder: Path) -> None:
    @lru_cache(_CACHED_SKETCHES)
    def sketch(page: int) -> Sketch:
        return sketch_of(entries[page][SIGNATURE])

    bands = (_BAND.pack(band, page) for page, entry in entries.kept() for band in bands_of(entry[SIGNATURE]))
    with TemporaryFile(dir=folder) as buckets:
        members = _make_buckets(external_sort(bands, _BAND.size, folder), entries, buckets)
        best_first = map(_MEMBER.unpack, external_sort(members, _MEMBER.size, folder))
        for page, memberships in groupby(best_first, itemgetter(1)):
            kept = {offset: _read_bucket(buckets, offset) for _, _, offset in memberships}
            if _nearly_equals_any(page, set().union(*kept.values()), sketch):
                entries.leave_out(page)
                continue
            for offset, pages in kept.items():
                if len(pages) < KEPT_IN_A_BUCKET:
                    _write_bucket(buckets, offset, [*pages, page])


def _make_buckets(bands: Iterable[bytes], entries: EntryFile, buckets: IO[bytes]) -> Iterator[bytes]:
    """Appends an empty bucket for each band that several pages have, and yields its members."""
    offset = 0
    for _, group in groupby(map(_BAND.unpack, bands), itemgetter(0)):
        first_two = list(islice(group, 2))
        if len(first_two) == 2:
            for _, page in chain(first_two, group):
                yield _MEMBER.pack(entries[page][PRECEDENCE], page, offset)
            offset += buckets.write(bytes(_BUCKET.size))
    buckets.flush()


def _nearly_equals_any(page: int, others: set[int], sketch: Callable[[int], Sketch]) -> bool:
    own = sketch(page)
    return any(nearly_equals(own, sketch(other)) for other in others)


def _read_bucket(buckets: IO[bytes], offset: int) -> list[int]:
    count, *pages = _BUCKET.unpack(os.pread(buckets.fileno(), _BUCKET.size, offset))
    return pages[:count]


def _write_bucket(buckets: IO[bytes], offset: int, pages: list[int]) -> None:
    os.pwrite(buckets.fileno(), struct.pack(f">B{len(pages)}I", len(pages), *pages), offset)
