"""Sorts more records of one size than fit in memory."""

import heapq
import os
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

RUN_RECORDS = 400_000  # 40 MB in memory, at 50 bytes each
MERGE_BYTES = 8 * 2**20  # the read buffers of all runs together
_READ_BYTES = 2**18


def external_sort(records: Iterable[bytes], size: int, folder: Path) -> Iterator[bytes]:
    """A merge sort. All its runs lie in one file, so that no limit on open files is reached."""
    records = iter(records)
    with TemporaryFile(dir=folder) as file:
        bounds = [0]
        while run := sorted(islice(records, RUN_RECORDS)):
            file.writelines(run)
            bounds.append(file.tell())
            run.clear()  # or two runs would be in memory at once
        file.flush()
        buffer_bytes = min(_READ_BYTES, MERGE_BYTES // len(bounds))
        yield from heapq.merge(*(read_records(file, size, range(*it), buffer_bytes) for it in pairwise(bounds)))


def read_records(file: IO[bytes], size: int, span: range, buffer_bytes: int = _READ_BYTES) -> Iterator[bytes]:
    """Those in a span of bytes. The file's position is not used, so several readers may take turns."""
    step = max(1, buffer_bytes // size) * size
    for offset in span[::step]:
        block = os.pread(file.fileno(), min(step, span.stop - offset), offset)
        for start in range(0, len(block), size):
            yield block[start : start + size]
