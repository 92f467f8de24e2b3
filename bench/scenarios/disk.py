"""What does a page take on disk, beside its gzipped size, and how many bytes are written to store it?"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import psutil

from bench import measure, nginx
from bench.figures import Figure
from bench.peers.crawlers import HOME, OURS
from bench.scenarios.flat_out import require_whole
from bench.web import templated
from bench.web.content import Plan
from bench.web.hosting import nth_address
from bench.web.process import WebProcess
from crawler import open_crawl
from storage.reader import Reader

COPIES = 8
POLITE_DELAY = 0.05  # at which the workers have CPU to spare
TEMPLATED_PAGES = 500
GROWING_SITES = 16  # one for each of the default workers
GROWN_PAGES = 500
NEW_LINKS = 20
WRITING_SECONDS = 150  # in which each site's seen set takes in its journal about once
_GROWING_SECONDS = 120  # at most


class Stored(NamedTuple):
    pages: int
    size: int  # of the bodies, their dictionaries and the pages' records, without keys


def run(folder: Path) -> list[Figure]:
    templated.write_site(folder / "pages", TEMPLATED_PAGES)
    sources = {**nginx.MANUALS, "templated": folder / "pages"}
    roots = {name: nginx.gzipped_ahead(source, folder / name) for name, source in sources.items()}
    with ThreadPoolExecutor(2) as pool:  # PostgreSQL's manual takes as long as the other two
        polite = list(pool.map(_polite, roots.values()))
    flat_out = [_flat_out(roots[name]) for name in nginx.MANUALS]
    return [figure for figures in (*polite, *flat_out, _writes(folder / "writes")) for figure in figures]


def _polite(root: Path) -> list[Figure]:
    folder, pages = _crawl(root, POLITE_DELAY)
    gzipped, disk = fmean((root / f"{path[1:]}.gz").stat().st_size for _, path in pages), _disk(folder, root, pages)
    return [
        Figure(f"{root.name}: pages served and stored whole", len(pages)),
        Figure(
            f"{root.name}: a page, kB", fmean((root / path[1:]).stat().st_size for _, path in pages) / 1e3, decimals=1
        ),
        Figure(f"{root.name}: a page gzipped, kB", gzipped / 1e3, decimals=1),
        Figure(f"{root.name}, polite: disk a page, kB", disk / 1e3, decimals=1),
        Figure(f"{root.name}, polite: share of the gzipped size", disk / gzipped, decimals=2),
    ]


def _flat_out(root: Path) -> list[Figure]:
    folder, pages = _crawl(root, 0)
    before, compacting = _disk(folder, root, pages), measure.run_command(folder, "compact")
    return [
        Figure(f"{root.name}, flat out: disk a page, kB", before / 1e3, decimals=1),
        Figure(f"{root.name}, flat out: the same after compact", _disk(folder, root, pages) / 1e3, decimals=1),
        Figure(f"{root.name}, flat out: seconds for compact", compacting.seconds, decimals=1),
    ]


def _crawl(root: Path, delay: float) -> tuple[Path, set[tuple[str, str]]]:
    (folder := root.with_name(f"{root.name}-{delay}")).mkdir()
    with nginx.serve(root, COPIES, folder) as served:
        flags = [*served.crawl_flags, "--delay", str(delay), "--scope", "site"]
        measure.run_crawl(folder, [url + HOME for url in served.urls], flags)
        pages = served.take_pages()
    if len(pages) != COPIES * len({path for _, path in pages}):
        raise RuntimeError(f"The copies of {root.name} were not all crawled to the end.")
    return folder, pages


def _disk(folder: Path, root: Path, pages: set[tuple[str, str]]) -> float:
    """Bytes a page, of all files."""
    require_whole(OURS, folder / "crawl", pages, root)
    return measure.disk_bytes(folder / "crawl") / len(pages)


def _writes(folder: Path) -> list[Figure]:
    """The sites are grown flat out. A second run then goes on with their visits, at the default delay."""
    folder.mkdir()
    plans = [
        Plan(f"site{number}.example", nth_address(number), 1_000_000, 0.02, articles=4096, children=NEW_LINKS)
        for number in range(GROWING_SITES)
    ]
    with WebProcess(plans) as web:
        _grow(folder, web)
        before, written_before = _stored(folder), _written()
        measure.run_command(folder, "crawl", "--delay", "1", "--duration", str(WRITING_SECONDS))
        written, after = _written() - written_before, _stored(folder)
    pages, size = after.pages - before.pages, after.size - before.size
    return [
        Figure("writes: pages a site at the start", before.pages / GROWING_SITES),
        Figure("writes: pages stored at the default delay", pages),
        Figure("writes: stored a page, kB", size / pages / 1e3, decimals=1),
        Figure("writes: written a page, kB", written / pages / 1e3, decimals=1),
        Figure("writes: bytes written for a byte stored", written / size, decimals=1),
    ]


def _grow(folder: Path, web: WebProcess) -> None:
    measure.run_command(folder, "add", *web.urls)
    deadline = time.monotonic() + _GROWING_SECONDS
    with measure.start(folder, "crawl", *web.crawl_flags, "--delay", "0") as process:
        try:
            while _fewest_pages(folder) < GROWN_PAGES:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The sites did not grow:\n{(folder / 'output.txt').read_text()[-2000:]}")
                time.sleep(0.5)
        finally:
            process.terminate()


def _fewest_pages(folder: Path) -> int:
    with open_crawl(folder / "crawl") as crawl:
        return min(site.pages for site in crawl.sites())


def _stored(folder: Path) -> Stored:
    with closing(Reader.open(folder / "crawl")) as reader:
        size = sum(state.stored_bytes for shard in reader.pages.all_shards() for state in shard.states())
        return Stored(reader.pages.counters().pages, size)


def _written() -> int:
    """`wchar` of /proc/self/io. Linux adds to it that of each child that has been waited for, and of its children."""
    return int(psutil.Process().io_counters().write_chars)
