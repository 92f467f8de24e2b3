"""Which shards are read into the cache in advance."""

import random
from contextlib import closing

from storage.db.keys import shard_of
from storage.directory import CrawlDirectory
from storage.shards.store import PageStore
from tests.fixtures import answer, stock


def test_only_a_reader_of_much_of_a_shard_reads_all_of_it(tmp_path):
    index = shard_of("a.example")
    small = next(site for site in map("site{}.example".format, range(99)) if shard_of(site) == index)
    stock(tmp_path, *(answer(str(it), random.Random(it).randbytes(9000).hex()) for it in range(40)))
    stock(tmp_path, answer("", "Hello", root=f"http://{small}/"), root=f"http://{small}/")
    with closing(PageStore(CrawlDirectory(tmp_path), writable=False)) as store:
        last = store.positions()[index]
        readers = ([], 0), (["a.example"], 0), ([], last // 2), ([small], 0), ([], last - 1)
        assert [store.is_worth_reading_ahead(index, *it) for it in readers] == [True, True, True, False, False]
