"""Sites of two pages, each with its own name and TLS handshake: what does a site cost?"""

import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from bench import measure, nginx
from bench.figures import Figure
from bench.web import content
from crawler import open_crawl

SITES = 20_000
FLAGS = ["--workers", "4", "--sites-per-worker", "400"]  # at the default delay a site holds its slot for 2 s
_PLAN = content.Plan("tiny.example", "", pages=2, sections=(8, 12))


class Outcome(NamedTuple):
    cost: measure.Cost
    finished_at: list[float]  # when each site's second page was served, in order
    connections: int
    server_cpu_seconds: float


def run(folder: Path) -> list[Figure]:
    (folder / "pages" / "article").mkdir(parents=True)
    (folder / "pages" / "index.html").write_bytes(content.page(_PLAN, 0, []).replace(b"/article/1", b"/article/1.html"))
    (folder / "pages" / "article" / "1.html").write_bytes(b"".join(content.page(_PLAN, 1, []).split(b"/article/1")))
    (folder / "pages" / "robots.txt").write_bytes(content.ROBOTS)
    with nginx.serve(nginx.gzipped_ahead(folder / "pages", folder / "root"), SITES, folder) as served:
        one, few, many = (_crawl(folder / str(count), served, count) for count in (1, SITES // 10, SITES))
    start_up = one.cost.cpu_seconds
    growth = (many.cost.cpu_seconds - start_up) / (few.cost.cpu_seconds - start_up) / 10
    # The first and the last tenth are left out, while the slots fill and empty.
    at = many.finished_at[:: SITES // 10]
    return [
        Figure("sites a second", SITES / many.cost.seconds),
        Figure("rate near the end, over that near the start", (at[4] - at[1]) / (at[9] - at[6]), decimals=2),
        Figure("CPU a site, over that with a tenth of the sites", growth, decimals=2),
        Figure("TLS connections", many.connections, "at least", SITES),
        Figure("memory, MB", many.cost.peak_anonymous_bytes / 1e6),
        Figure("CPU-seconds of the crawl", many.cost.cpu_seconds),
        Figure("CPU-seconds of nginx and the DNS server", many.server_cpu_seconds),
    ]


def _crawl(folder: Path, served: nginx.Served, count: int) -> Outcome:
    folder.mkdir()
    before = measure.cpu_seconds(served.pid) + time.process_time()
    cost = measure.run_crawl(folder, served.urls[:count], [*served.crawl_flags, *FLAGS])
    server_seconds = measure.cpu_seconds(served.pid) + time.process_time() - before
    log = [it for it in served.take_log() if it.status == "200" and it.target != "/robots.txt"]
    with open_crawl(folder / "crawl") as crawl:
        stored = Counter(page.site.partition(":")[0] for page in crawl.pages())
    if stored != Counter(it.host for it in log) or list(stored.values()) != [2] * count:
        raise RuntimeError(f"Of {2 * count:,} pages, {len(log):,} were served and {stored.total():,} stored.")
    finished_at = sorted({it.host: it.at for it in log}.values())
    return Outcome(cost, finished_at, len({it.connection for it in log}), server_seconds)
