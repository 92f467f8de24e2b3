import asyncio
import subprocess
import sys

from bench import practice
from bench.figures import Figure
from bench.measure import most_within
from bench.peers.naive import NaiveCrawler
from crawler import open_crawl
from tests.answers import most_at_once, tree


def run_practice(folder):
    line = [sys.executable, "-m", "bench.practice", "--delay", "0", "--workers", "2", "--sites-per-worker", "12"]
    return subprocess.run(
        line, cwd=folder, env={"PYTHONPATH": practice.__file__.rsplit("/", 2)[0]}, capture_output=True
    )


def test_the_practice_crawl_takes_the_whole_practice_web(tmp_path):
    done = run_practice(tmp_path)
    assert done.returncode == 0 and b"make status" in done.stdout
    with open_crawl(tmp_path / "demo-data") as crawl:
        assert len(list(crawl.pages())) == sum(plan.pages for plan in practice.plans())


def test_the_practice_crawl_replaces_only_its_own_directory(tmp_path):
    (tmp_path / "demo-data").mkdir()
    (tmp_path / "demo-data" / "mine").touch()
    assert run_practice(tmp_path).returncode == 1 and (tmp_path / "demo-data" / "mine").exists()


def test_the_naive_crawler_follows_links_in_parallel(web):
    site = web.add("a.example", tree(9, fan=8), latency=0.2)
    asyncio.run(NaiveCrawler([site.url], web.dns_endpoint).run(parallel=5, seconds=3))
    assert len(site.hits) == 9 and most_at_once(site.hits) == 5


def test_the_busiest_window():
    assert most_within([9, 0, 10, 11, 18.9, 19], 10) == 4


def test_a_target_can_be_missed():
    assert Figure("pages", 9, "at least", 10).cells()[-1] == "MISSED" and not Figure("MB", 9, "under", 10).is_missed
