"""The index of a blocklist: the sorted hashes of its domains, in a file that is mapped and not loaded.

The file holds the hashes, a `Summary`, the summary's length, and a checksum of all that.
"""

import mmap
import os
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from msgspec import Struct
from xxhash import xxh3_64, xxh3_64_hexdigest, xxh3_64_intdigest

from storage.db.encoding import pack, unpack

SUFFIX = ".index"
_HASH_BYTES = _LENGTH_BYTES = 8  # against 5 million hashes, one name in 4 trillion is mistaken for a listed one
_BATCH_HASHES = 2**17
_BUCKET_BITS = 10
_CHUNK_BYTES = 2**18


class Summary(Struct):
    path: str  # of the list
    stamp: str  # the state of the list's file when it was read
    size: int  # of that file
    domains: int = 0
    digest: str = ""  # of the domains, so it is the same for any copy of the list
    bad_lines: int = 0
    first_bad_line: tuple[int, str] | None = None


def index_path(folder: Path, list_path: str) -> Path:
    return folder / (xxh3_64_hexdigest(os.fsencode(list_path)) + SUFFIX)


def write_index(path: Path, domains: Iterable[str], summary: Summary) -> None:
    """Fills in the summary's `domains` and `digest`."""
    checksum = xxh3_64()
    with path.open("wb") as file, TemporaryFile(dir=path.parent) as spill:
        for part in _sorted_parts(map(xxh3_64_intdigest, map(str.encode, domains)), spill):
            summary.domains += len(part)
            checksum.update(part)
            file.write(part)
        summary.digest = checksum.hexdigest()
        checksum.update(trailer := (packed := pack(summary)) + len(packed).to_bytes(_LENGTH_BYTES))
        file.write(trailer + checksum.digest())


def _sorted_parts(hashes: Iterator[int], spill: IO[bytes]) -> Iterator["array[int]"]:
    """The distinct ones, by a bucket sort through a file. Hashes spread evenly, so one bucket fits in memory."""
    offsets, shift = [], 64 - _BUCKET_BITS  # for each batch, where each of its buckets begins in the file
    while batch := array("Q", islice(hashes, _BATCH_HASHES)):
        buckets = [array("Q") for _ in range(2**_BUCKET_BITS)]
        for number in batch:
            buckets[number >> shift].append(number)
        offsets.append(array("Q", accumulate(map(spill.write, buckets), initial=spill.tell())))
    spill.flush()
    for bucket in range(2**_BUCKET_BITS):
        distinct: set[int] = set()
        for start, stop in (it[bucket : bucket + 2] for it in offsets):
            distinct.update(array("Q", os.pread(spill.fileno(), stop - start, start)))
        yield array("Q", sorted(distinct))


class Index:
    """Raises OSError, or ValueError if the file is damaged. It outlives the file's replacement."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            mapped, checksum = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), xxh3_64()
            end = len(mapped) - checksum.digest_size
            for start in range(0, end, _CHUNK_BYTES):  # read, since the map's pages would count as our memory
                checksum.update(file.read(min(_CHUNK_BYTES, end - start)))
            if checksum.digest() != file.read():
                raise ValueError(f"{path} is damaged")
        stop = end - _LENGTH_BYTES
        start = stop - int.from_bytes(mapped[stop:end])
        self.summary = unpack(Summary, mapped[start:stop])
        self._hashes = memoryview(mapped)[:start].cast("Q")

    def __contains__(self, domain: str) -> bool:
        position = bisect_left(self._hashes, wanted := xxh3_64_intdigest(domain.encode()))
        return position < len(self._hashes) and self._hashes[position] == wanted


class Blocklists:
    """Those in force at one moment."""

    def __init__(self, indexes: Iterable[Index] = ()) -> None:
        self.indexes = list(indexes)
        digests = "".join(sorted({index.summary.digest for index in self.indexes}))
        self.version = digests and xxh3_64_hexdigest(digests.encode())

    def __bool__(self) -> bool:
        return bool(self.indexes)

    def find(self, site: str) -> tuple[str, str] | None:
        """The listed domain that covers a site, and the path of its list."""
        for domain in domains_over(site) if self.indexes else ():
            for index in self.indexes:
                if domain in index:
                    return domain, index.summary.path
        return None


def domains_over(site: str) -> Iterator[str]:
    """The entries that would cover it. www.example.org is the site example.org, but none of its other subdomains."""
    host = site.rpartition(":")[0] if ":" in site and not site.endswith("]") else site
    if "." in host:
        yield f"www.{host}"
    while host:
        yield host
        host = host.partition(".")[2]


def read_blocklists(folder: Path) -> Blocklists:
    """Those that the crawl obeys, or obeyed when it last ran."""
    indexes = []
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(OSError, ValueError):  # the crawl builds it again at its next start
            indexes.append(Index(path))
    return Blocklists(indexes)
