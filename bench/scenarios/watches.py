"""100,000 watched URLs, beside visits that could fill every slot: is each checked on time, and do the visits go on?"""

from itertools import pairwise
from pathlib import Path
from statistics import quantiles

from bench.figures import Figure
from bench.measure import finish, moments_by, run_command, start
from bench.web.content import Plan
from bench.web.hosting import nth_address
from bench.web.process import WebProcess

WATCHED_SITES, URLS_PER_SITE = 1000, 100
EVERY_SECONDS = 300
SLOTS = 200
VISIT_LATENCY = 2  # so a visit's two connections make one request a second
SECONDS = 2 * EVERY_SECONDS
FLAGS = ["--workers", "4", "--sites-per-worker", str(SLOTS // 4), "--delay", "0.2", "--scope", "site"]


def run(folder: Path) -> list[Figure]:
    watched = [Plan(f"w{it}.example", nth_address(it), URLS_PER_SITE, sections=(2, 4)) for it in range(WATCHED_SITES)]
    numbers = range(WATCHED_SITES, WATCHED_SITES + 2 * SLOTS)
    visited = [Plan(f"v{it}.example", nth_address(it), 10_000, VISIT_LATENCY, sections=(2, 4)) for it in numbers]
    with WebProcess(watched + visited) as web:
        paths = ["", *(f"article/{it}" for it in range(1, URLS_PER_SITE))]
        (folder / "watched.txt").write_text("\n".join(url + it for url in web.urls[:WATCHED_SITES] for it in paths))
        adding = run_command(folder, "add", "--seeds", str(folder / "watched.txt"), "--every", str(EVERY_SECONDS))
        line = [*web.urls[WATCHED_SITES:], *web.crawl_flags, *FLAGS, "--forever", "--duration", str(SECONDS)]
        crawling = finish(folder, start(folder, "crawl", *line))
        hits = [it for it in web.log().hits if it.target != "/robots.txt"]
    checks = moments_by((it for it in hits if it.host.startswith("w")), "host", "target").values()
    gaps = [later - earlier for moments in checks for earlier, later in pairwise(moments)]
    visit_requests = sum(it.host.startswith("v") for it in hits)
    return [
        Figure("URLs checked twice or more", sum(len(it) > 1 for it in checks), "at least", 100_000),
        Figure("seconds between checks, 99th percentile", quantiles(gaps, n=100)[-1]),
        Figure("the same, shortest", min(gaps), "at least", 0.9 * EVERY_SECONDS),
        Figure("share of the slots' time that visits had", visit_requests / SECONDS / SLOTS, decimals=2),
        Figure("seconds for add", adding.seconds, decimals=1),
        Figure("anonymous memory of the crawl, MB", crawling.peak_anonymous_bytes / 1e6),
    ]
