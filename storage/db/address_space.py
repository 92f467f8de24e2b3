"""LMDB maps each file whole, with room to grow. That costs nothing, unless `ulimit -v` limits the address space."""

import resource
from pathlib import Path

from storage.errors import StorageError
from storage.files import DATA_FILE

_STEP_BYTES = 2**22
_PROGRAM_BYTES = 2**30  # for the interpreter, its libraries and its threads


def limit() -> int | None:
    """In bytes."""
    soft = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if soft == resource.RLIM_INFINITY else soft


def with_little_room(size: int) -> int:
    """The size of a map for so many bytes, under a limit."""
    return ((size + size // 8) // _STEP_BYTES + 2) * _STEP_BYTES


def too_little_for(environment: Path) -> StorageError:
    """A process may map all the files of a crawl, so the advice counts them all."""
    crawl = next((it for it in environment.parents[:2] if (it / "pages").is_dir()), environment)
    needed = _PROGRAM_BYTES + sum(with_little_room(file.stat().st_size) for file in crawl.rglob(DATA_FILE))
    return StorageError(
        f"Cannot map {environment} into memory, since `ulimit -v` allows only {(limit() or 0) // 1024} kB of address "
        f"space; this crawl needs about {needed // 1024} kB, and more as it grows, so raise that limit or lift it."
    )


def out_of_memory() -> StorageError:
    """What to say of a MemoryError."""
    if allowed := limit():
        return StorageError(
            f"Memory ran out, since `ulimit -v` allows only {allowed // 1024} kB of address space; "
            f"allow {_PROGRAM_BYTES // 1024} kB more, or lift that limit."
        )
    return StorageError("Memory ran out; free some, then run the command again.")
