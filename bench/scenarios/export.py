"""How fast do real pages come out, from the cache and the disk, and does the memory stay the same for more?"""

import gzip
import os
import subprocess
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from bench import nginx
from bench.figures import Figure
from bench.measure import Cost, run_command
from crawler.page.http import Request, Response
from crawler.page.process import process
from crawler.page.recheck import Stored
from crawler.settings.model import Settings
from crawler.web import headers
from crawler.web.urls import origin_of
from storage.create import make_crawl
from storage.db.keys import shard_of
from storage.directory import CrawlDirectory
from storage.files import DATA_FILE
from storage.frontier.session import SiteSession
from storage.pages.records import PutPage
from storage.shards.store import PageStore

MANUAL = nginx.MANUALS["postgresql"]
FEW, TIMED, MANY = 18, 36, 72  # copies of the manual; with fewer, the heaps still grow to fit the largest pages
_ORIGIN = "https://manual.example/"
_HEADERS = [
    ["server", "nginx"],
    ["date", "Sun, 01 Mar 2026 14:00:00 GMT"],
    ["content-type", "text/html"],
    ["last-modified", "Thu, 12 Feb 2026 09:30:00 GMT"],
    ["etag", 'W/"698d9d98-36b0"'],
    ["content-encoding", "gzip"],
]
_PLAIN = "-o pages.jsonl"
_RUNS = {
    6: [
        "--text -o text.jsonl",
        "--fields url,text -o text.parquet",
        "--fields url,text --dedupe near -o text.parquet",
        "-o text.warc.wet.gz",
        "--links -o links.jsonl",
    ],
    FEW: [_PLAIN, "-o pages.jsonl.gz", "-o pages.parquet", "-o pages.warc", "-o pages.warc.gz"],
    TIMED: [_PLAIN],
    MANY: [_PLAIN],
}


def run(folder: Path) -> list[Figure]:
    pages_to_put = [as_stored(file) for file in sorted(MANUAL.glob("*.html"))]
    figures = []
    costs: dict[tuple[int, str], Cost] = {}
    for stored, copies in pairwise([0, *_RUNS]):
        store(CrawlDirectory(folder / "crawl"), pages_to_put, range(stored, copies))
        for flags in _RUNS[copies]:
            *options, name = flags.split()
            cost = costs[copies, flags] = run_command(folder, "export", *options, str(output := folder / name))
            pages = copies * len(pages_to_put)
            figures.append(Figure(f"{flags}, {pages:,} pages: pages a second", pages / cost.seconds))
            figures.append(Figure(f"{flags}, {pages:,} pages: memory, MB", cost.peak_anonymous_bytes / 1e6))
            if flags == _PLAIN:
                _require_lines(output, pages)
            output.unlink()
    few, many = costs[FEW, _PLAIN], costs[MANY, _PLAIN]
    growth = many.peak_anonymous_bytes / few.peak_anonymous_bytes
    return [
        *figures,
        *_from_the_disk(folder),
        Figure("JSON Lines, pages a second", TIMED * len(pages_to_put) / costs[TIMED, _PLAIN].seconds),
        Figure(f"memory for {MANY // FEW} times the pages, as a multiple", growth, decimals=2),
    ]


def _from_the_disk(folder: Path) -> list[Figure]:
    """The store's megabytes a second, with the output thrown away."""
    files = [it / DATA_FILE for it in CrawlDirectory(folder / "crawl").environments]
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    drop_from_the_cache(files)
    began = time.monotonic()
    subprocess.run(["cat", *files], stdout=subprocess.DEVNULL, check=True)
    sequential = megabytes / (time.monotonic() - began)
    cached = megabytes / run_command(folder, "export", "-o", os.devnull).seconds
    drop_from_the_cache(files)
    cold = megabytes / run_command(folder, "export", "-o", os.devnull).seconds
    return [
        Figure(f"a store of {megabytes:,.0f} MB read by cat from the disk, MB a second", sequential),
        Figure("exported from the kernel's cache, MB a second", cached),
        Figure("exported from the disk, MB a second", cold),
    ]


def drop_from_the_cache(files: list[Path]) -> None:
    for path in files:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def as_stored(file: Path) -> PutPage:
    """What a crawl makes of the page as nginx sends it."""
    data = gzip.compress(file.read_bytes(), 1)
    response = Response(200, _HEADERS, headers.by_name(_HEADERS), data, "127.0.0.1", arrived_at=1772373600)
    request = Request(url := _ORIGIN + file.name, origin_of(url), [], 0)
    put_page = process(request, response, Stored(), Settings(), []).revision
    assert isinstance(put_page, PutPage)
    return put_page


def store(directory: CrawlDirectory, pages_to_put: list[PutPage], copies: range) -> None:
    make_crawl(directory)
    with closing(PageStore(directory, writable=True)) as pages:
        for site in map("copy{}.example".format, copies):
            session = SiteSession(shard := pages.shard(shard_of(site)), site, visit=1)
            for put_page in pages_to_put:
                url = put_page.url.replace(_ORIGIN, f"https://{site}/")
                session.revise(replace(put_page, page=replace(put_page.page, url=url)))
            shard.commit([session.batch])


def _require_lines(output: Path, pages: int) -> None:
    with output.open("rb", buffering=2**20) as file:
        if (lines := sum(1 for _ in file)) != pages:
            raise RuntimeError(f"The export has {lines:,} lines for {pages:,} pages.")
