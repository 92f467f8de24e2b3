"""Steers the C allocator, so that a worker takes only the memory that it uses."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # of glibc's malloc.h
_LARGE_BYTES = 2**20
_SPARE_BYTES = 8 * 2**20  # kept at the heap's end; a commit frees half as much, and the next needs it again
_LIBC = ctypes.CDLL(None)


def map_large_blocks_apart() -> None:
    """LMDB asks for 2 MB of zeros for each store, and touches few of them.

    Once glibc has seen so large a block freed, it takes the next from the heap and clears all of it.
    """
    if mallopt := getattr(_LIBC, "mallopt", None):  # musl has none
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _SPARE_BYTES)


def give_back_free_memory() -> None:
    if malloc_trim := getattr(_LIBC, "malloc_trim", None):
        malloc_trim(0)
