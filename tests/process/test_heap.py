import subprocess
import sys

from storage.db.keys import SHARDS

OPEN_ALL_SHARDS = """
import sys, psutil
from pathlib import Path
from crawler.process.heap import map_large_blocks_apart
from storage.directory import CrawlDirectory
from storage.create import make_crawl
from storage.shards.store import PageStore

map_large_blocks_apart()
make_crawl(directory := CrawlDirectory(Path(sys.argv[1])))  # which opens stores, and frees their blocks
pages, before = PageStore(directory, writable=True), psutil.Process().memory_info().rss
pages.all_shards()
print(psutil.Process().memory_info().rss - before)
"""


def test_an_open_store_takes_little_memory_after_large_blocks_were_freed(tmp_path):
    growth = subprocess.check_output([sys.executable, "-c", OPEN_ALL_SHARDS, tmp_path / "crawl"])
    assert int(growth) / SHARDS < 2**18
