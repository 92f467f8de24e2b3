"""Each crawler of the flat-out comparison: how to start it, and how to read back what it stored."""

import gzip
import math
import shutil
import sys
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import lmdb

from bench.measure import SITEWALK
from bench.nginx import Served
from bench.web.hosting import NETWORK
from crawler import open_crawl
from crawler.process.pool import cores

HOME = "index.html"
NODE_MODULES = Path(sys.prefix, "spider-rs", "node_modules")  # where the Makefile installs it
Pages = Iterator[tuple[str, bytes]]  # each URL without its scheme, and the content


class Crawler(NamedTuple):
    name: str
    command: Callable[[Served, Path], list[str]]  # which stores into the path
    stored: Callable[[Path], Pages]


def _sitewalk(served: Served, store: Path) -> list[str]:
    seeds = [url + HOME for url in served.urls]
    return [SITEWALK, "crawl", *seeds, "--dir", str(store), *served.crawl_flags, "--delay", "0", "--scope", "site"]


def _sitewalk_tuned(served: Served, store: Path) -> list[str]:
    """As the manual advises where the CPU is the limit."""
    workers, sites = cores(), len(served.urls)
    return [*_sitewalk(served, store), "--workers", str(workers), "--sites-per-worker", str(math.ceil(sites / workers))]


def _scrapy(served: Served, store: Path) -> list[str]:
    return [sys.executable, "-m", "bench.peers.spider", str(store), *_seeds(served)]


def _wget(served: Served, store: Path) -> list[str]:
    """A process for each site. It asks for no gzip, which is its default and costs it less."""
    wget = (
        "wget --no-config --no-proxy --no-hsts --quiet --recursive --level=inf --follow-tags=a --accept=html "
        '--ca-certificate="$ca" --directory-prefix="$store" "$url"'
    )
    script = f"ca=$1 store=$2; shift 2; for url; do {wget} & done; wait"
    return ["sh", "-c", script, "sh", str(served.ca_file), str(store), *_seeds(served)]


def _spider_rs(served: Served, store: Path) -> list[str]:
    """It keeps to each seed's host. A request for any other would go to our own server, as its proxy, and fail."""
    proxy = served.urls_by_address[0].replace("https:", "http:")
    environment = [f"NODE_PATH={NODE_MODULES}", f"SSL_CERT_FILE={served.ca_file}", f"no_proxy={NETWORK}"]
    environment += [f"http_proxy={proxy}", f"https_proxy={proxy}"]
    script = Path(__file__).with_name("spider_rs.js")
    return ["env", "-i", *environment, str(shutil.which("node")), str(script), str(store), *_seeds(served)]


def _bare(served: Served, store: Path) -> list[str]:
    return [sys.executable, "-m", "bench.peers.bare", str(store), str(served.ca_file), *_seeds(served)]


def _seeds(served: Served) -> list[str]:
    """By address, since the peers cannot be given a DNS server. That spares them the lookups."""
    return [url + HOME for url in served.urls_by_address]


def _in_crawl(store: Path) -> Pages:
    with open_crawl(store) as crawl:
        yield from ((page.url.partition("://")[2], page.body) for page in crawl.pages())


def _in_files(store: Path) -> Pages:
    return ((str(file.relative_to(store)), file.read_bytes()) for file in store.rglob("*.html"))


def _in_lmdb(store: Path) -> Pages:
    with lmdb.open(str(store), readonly=True) as environment, environment.begin() as transaction:
        yield from ((url.decode().partition("://")[2], gzip.decompress(body)) for url, body in transaction.cursor())


OURS = Crawler("sitewalk", _sitewalk, _in_crawl)
TUNED = Crawler("sitewalk, a worker a core", _sitewalk_tuned, _in_crawl)
SCRAPY = Crawler("Scrapy", _scrapy, _in_files)
WGET = Crawler("wget", _wget, _in_files)
SPIDER_RS = Crawler("spider-rs", _spider_rs, _in_files)
BARE = Crawler("bare loop", _bare, _in_lmdb)


def missing_peers() -> dict[Crawler, str]:
    """With the command that installs each."""
    peers = [
        (SCRAPY, find_spec("scrapy"), "pip install scrapy"),
        (WGET, shutil.which("wget"), "apt-get install wget"),
        (
            SPIDER_RS,
            shutil.which("node") and NODE_MODULES.is_dir(),
            "apt-get install npm && make .venv/installed-spider-rs",
        ),
    ]
    return {crawler: command for crawler, is_installed, command in peers if not is_installed}
