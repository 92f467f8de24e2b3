"""Chooses one page for each text, or for each group of nearly equal texts."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from crawler.extract.fingerprints import text_digest
from storage.db.keys import SHARDS


def entry(key: bytes, rank: int, text: str, *, near: bool) -> bytes:
    return bytes.fromhex(text_digest(text or key.hex())) + rank.to_bytes(4) + key


def choose(entries: Iterable[bytes], folder: Path, *, near: bool) -> int:
    ordered = sorted(item[at : at + 44] for item in entries for at in range(0, len(item), 44))
    kept = sorted({it[:16]: it[20:] for it in reversed(ordered)}.values())
    for shard in range(SHARDS):
        (folder / f"kept-{shard}").write_bytes(b"".join(key for key in kept if key[0] % SHARDS == shard))
    return len(ordered) - len(kept)


def kept_keys(folder: Path, shard: int) -> Iterator[bytes]:
    with (folder / f"kept-{shard}").open("rb") as file:
        while key := file.read(24):
            yield key
