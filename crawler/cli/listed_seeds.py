"""Tells the user of seeds that are on a blocklist."""

from collections.abc import Iterable, Iterator

from crawler.terminal import say
from crawler.text import counted, some_of
from storage.blocklists import Blocklists
from storage.sites.records import NewSeed

NAMED_SEEDS = 5


def noting_listed(seeds: Iterable[NewSeed], blocklists: Blocklists) -> Iterator[NewSeed]:
    """Passes all on, so that a listed one is crawled once it leaves the list. It speaks after the last."""
    count, first = 0, dict[str, None]()
    for seed in seeds:
        if blocklists and (found := blocklists.find(seed.site)):
            count += 1
            if count <= NAMED_SEEDS:
                first[f"{seed.seed.url} ({found[1]})"] = None
        yield seed
    if count:
        say(f"On a blocklist, and so not crawled: {counted(count, 'seed')}: {some_of([*first], count, NAMED_SEEDS)}.")
