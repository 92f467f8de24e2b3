"""Real pages with no delay: what does a page cost in CPU?"""

from pathlib import Path

from bench import nginx
from bench.measure import run_crawl
from bench.report import Target, print_table
from crawler import open_crawl

PAGES_PER_CPU_SECOND = {"python": 250, "postgresql": 1000}


def run(folder: Path, copies: int) -> list[Target]:
    print(f"Manuals: {copies} copies of each from nginx, over TLS with HTTP/2 and gzip, with --delay 0.", flush=True)
    rows, targets = [["", "pages", "mean kB", "pages a second", "pages per CPU-second", "memory, MB"]], []
    for name, root in nginx.MANUALS.items():
        (here := folder / name).mkdir()
        with nginx.serve(root, copies, here) as served:
            seeds = [url + "index.html" for url in served.urls]
            cost = run_crawl(here, seeds, [*served.crawl_flags, "--delay", "0", "--scope", "site"])
        with open_crawl(here / "crawl") as crawl:
            sizes = [len(page.body) for page in crawl.pages()]
        pages = len(sizes)
        figures = (
            sum(sizes) / pages / 1e3,
            pages / cost.seconds,
            pages / cost.cpu_seconds,
            cost.peak_anonymous_bytes / 1e6,
        )
        rows.append([name, f"{pages:,}", *(f"{figure:,.0f}" for figure in figures)])
        targets.append(Target(f"{name}, pages per CPU-second", figures[2], "at least", PAGES_PER_CPU_SECOND[name]))
    print_table(rows)
    return targets
