"""The default settings, and a third of the seeds dead: how much of their rate do the living sites keep?"""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench import measure
from bench.figures import Figure
from bench.web import content
from bench.web.dead import WAYS, add_dead_site
from bench.web.hosting import Web, nth_address
from crawler.process.open_files import raise_open_files_limit

SITE_PAGES = 3
LATENCY = 1
SITES_PER_SECOND = 8  # twice what the defaults can take


def run(folder: Path, seconds: float, seed: int) -> list[Figure]:
    """Both crawls run at once, each on its own copy of the living sites, which they are given in the same order."""
    raise_open_files_limit()
    living = round(seconds * SITES_PER_SECOND)
    with ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        plain, mixed = stack.enter_context(Web()), stack.enter_context(Web())
        dead = [
            add_dead_site(mixed, f"dead{n}.example", nth_address(living + n), WAYS[n % len(WAYS)], stack)
            for n in range(living // 2)
        ]
        seeds = _add_living(plain, living), mix(_add_living(mixed, living), dead, random.Random(seed))
        folders = folder / "plain", folder / "mixed"
        without, among = pool.map(partial(_living_rate, seconds), folders, (plain, mixed), seeds)
    return [
        Figure("living pages a second, with no dead seeds", without, decimals=1),
        Figure("living pages a second, with a third of the seeds dead", among, decimals=1),
        Figure("the second over the first", among / without, decimals=2),
    ]


def mix(living: list[str], dead: list[str], chance: random.Random) -> list[str]:
    """Each list keeps its order, so that the ways of being dead are met equally often."""
    sources = [iter(living)] * len(living) + [iter(dead)] * len(dead)
    chance.shuffle(sources)
    return [next(source) for source in sources]


def _add_living(web: Web, count: int) -> list[str]:
    plans = [content.Plan(f"site{number}.example", nth_address(number), SITE_PAGES) for number in range(count)]
    return [
        web.add(it.host, partial(content.answer, it, web.url_of), address=it.address, latency=LATENCY).url
        for it in plans
    ]


def _living_rate(seconds: float, folder: Path, web: Web, seeds: list[str]) -> float:
    folder.mkdir()
    end = time.time() + seconds
    measure.run_crawl(folder, seeds, [*web.crawl_flags, "--duration", str(seconds)])
    served = (hit for hit in web.hits if hit.status == 200 and hit.answered_at <= end)
    pages = {(hit.host, hit.target) for hit in served if hit.target != "/robots.txt"}
    if len(pages) == SITE_PAGES * len(web.sites):
        raise RuntimeError("The crawl ran out of living sites, so its rate would be too low.")
    return len(pages) / seconds
