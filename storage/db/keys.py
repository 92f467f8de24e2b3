"""Keys begin with the site's hash, so that one site's records lie together and a commit touches few disk pages."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

HASH_BYTES = 12
SHARDS = 16


@lru_cache(maxsize=256)  # a link is looked up, queued and marked as seen in a row
def hash_of(text: str) -> bytes:
    # Strangers choose the URLs, so collisions must be hard to make.
    return blake2b(text.encode(), digest_size=HASH_BYTES).digest()


def shard_of(site: str) -> int:
    """It depends on the name alone, never on the number of workers."""
    return hash_of(site)[0] % SHARDS


def page_key(site: str, url: str) -> bytes:
    return hash_of(site) + hash_of(url)


def shards_for(sites: Iterable[str]) -> list[int]:
    """With no site, all of them."""
    return sorted(set(map(shard_of, sites)) or range(SHARDS))


def number(value: int) -> bytes:
    """Bytes that sort as the numbers do."""
    return value.to_bytes(8)
