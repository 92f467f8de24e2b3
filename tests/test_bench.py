import asyncio
import errno
import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from bench import nginx, practice, report
from bench.__main__ import main
from bench.figures import Figure
from bench.measure import most_within
from bench.peers import crawlers
from bench.peers.crawlers import BARE, SPIDER_RS
from bench.peers.naive import NaiveCrawler
from bench.scenarios import dns_cache, flat_out, freshness, scaling, slow_web, start_up
from bench.simulation.publishers import Story
from bench.software.backends import Answer, Request
from bench.software.products import PRODUCTS
from bench.software.tally import Tally
from bench.web.content import Plan
from bench.web.dead import add_dead_site
from bench.web.hosting import nth_address
from bench.web.process import Log
from crawler import open_crawl
from tests.answers import most_at_once, tree

ROOT = Path(__file__).parent.parent


def run_practice(folder):
    line = [sys.executable, "-m", "bench.practice", "--delay", "0", "--workers", "2", "--sites-per-worker", "12"]
    return subprocess.run(line, cwd=folder, env={"PYTHONPATH": str(ROOT)}, capture_output=True)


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


def break_down(_):
    raise RuntimeError("no server")


@pytest.mark.parametrize(
    ("scenario", "status", "words"),
    [
        (lambda _: [Figure("lost pages", 0, "at most", 0)], 0, "ok"),
        (lambda _: [Figure("lost pages", 1, "at most", 0)], 1, "FAILED"),
        (break_down, 1, "Failed: start-up."),
    ],
)
def test_a_run_fails_only_for_a_check_or_a_broken_scenario(tmp_path, monkeypatch, scenario, status, words):
    monkeypatch.setattr(start_up, "run", scenario)
    monkeypatch.setattr(scaling, "run", lambda *_: [Figure("pages a second", 1)])
    monkeypatch.setattr(dns_cache, "UNBOUND", None)
    monkeypatch.setattr(report, "draw_chart", lambda *_: None)  # matplotlib is not among the tests' packages
    done = CliRunner().invoke(main, ["start-up", "dns-cache", "scaling", "--output", str(tmp_path)])
    assert done.exit_code == status and words in done.output and "dns-cache is left out" in done.output
    assert json.loads((tmp_path / "results.json").read_text())["scenarios"]["scaling"][0]["measured"] == 1


def test_a_missing_peer_is_left_out_of_the_race(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(crawlers, "NODE_MODULES", tmp_path / "none")
    monkeypatch.setattr(flat_out, "_compare", lambda folder, manual, order: order)
    raced = flat_out.run(tmp_path)
    assert BARE in raced and SPIDER_RS not in raced and "spider-rs is left out; it needs" in capsys.readouterr().err


def test_crawlers_that_took_turns_are_compared_round_by_round():
    ours, theirs = ([SimpleNamespace(pages_per_cpu_second=it) for it in rates] for rates in ((8, 30, 12), (1, 5, 4)))
    assert [it.measured for it in flat_out.times("", ours, theirs)] == [6, 3, 8]


@pytest.mark.parametrize(
    ("way", "connecting"), [("black hole", errno.EAGAIN), ("refused", errno.ECONNREFUSED), ("silent", 0)]
)
def test_each_dead_server_is_dead_in_its_own_way(web, way, connecting):
    with ExitStack() as sockets, socket.socket() as client:
        add_dead_site(web, "dead.example", nth_address(0), way, sockets)
        client.settimeout(0.1)
        assert client.connect_ex((nth_address(0), web.port)) == connecting


def test_full_pace_is_reached_when_the_ramp_is_over():
    moments = [second + tenth / 10 for second in range(100) for tenth in range(1 if second < 20 else 10)]
    assert slow_web.seconds_to_full_pace(moments, 100) == 22.5


@pytest.mark.parametrize(("latency", "pages_a_second"), [(8, 2 / 8), (0.5, 1)])
def test_politeness_allows_two_requests_at_once_and_one_a_second(latency, pages_a_second):
    log = Log([SimpleNamespace(host="a.example", at=at) for at in (0, 50)], [], 0)
    assert slow_web.allowed_rate(log, [Plan("a.example", "", 9, latency)]) == pytest.approx(pages_a_second)


def test_a_scenario_without_its_peer_says_how_to_get_it(tmp_path):
    line = [sys.executable, "-m", "bench", "dns-cache", "--output", str(tmp_path)]
    done = subprocess.run(line, env={"PATH": str(tmp_path)}, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "dns-cache is left out; it needs `apt-get install unbound dnsperf`.\n")


@pytest.mark.skipif(not nginx.is_installed(), reason=f"needs {nginx.PACKAGES}")
def test_only_pages_that_are_stored_whole_count(tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "index.html").write_text('<a href="next.html">next</a>')
    (tmp_path / "pages" / "next.html").write_text("the end")
    cutting = BARE._replace(stored=lambda store: ((url, content[:10]) for url, content in BARE.stored(store)))
    with nginx.serve(root := nginx.gzipped_ahead(tmp_path / "pages", tmp_path / "root"), 2, tmp_path) as served:
        assert flat_out.crawl(BARE, served, root).pages == 4
        with pytest.raises(RuntimeError, match="served 4 pages, and lost or changed 2"):
            flat_out.crawl(cutting, served, root)


@pytest.mark.skipif(not nginx.is_installed() or SPIDER_RS in crawlers.missing_peers(), reason="needs spider-rs")
def test_spider_rs_follows_the_links_of_the_copy_and_keeps_to_its_site(tmp_path, web):
    other = web.add(nth_address(9), tree(1), address=nth_address(9))
    (tmp_path / "pages").mkdir()
    links = f'<a href="next.html">next</a><a href="{other.url}">elsewhere</a>'
    (tmp_path / "pages" / "index.html").write_text(f'<?xml version="1.0"?>\n<html><body>{links}</body></html>')
    (tmp_path / "pages" / "next.html").write_text("<html>the end</html>")
    root = nginx.gzipped_ahead(tmp_path / "pages", tmp_path / "root", flat_out.without_xml_declaration)
    with nginx.serve(root, 2, tmp_path) as served:
        assert flat_out.crawl(SPIDER_RS, served, root).pages == 4 and not other.hits


def test_only_the_view_of_one_article_counts_and_only_until_enough_are_found():
    tally = Tally(PRODUCTS["mediawiki"].is_article, articles=2)
    for target, status, body in [
        ("/index.php?title=A&action=edit", 200, b"marker001x"),
        ("/index.php/A", 500, b"marker001x"),
        ("/index.php/List", 200, b"marker001x marker002x"),
        ("/index.php/A", 200, b"marker001x"),
        ("/index.php?title=A", 200, b"marker001x"),
        ("/index.php/B", 200, b"marker002x"),
        ("/index.php/C", 200, b""),
    ]:
        tally.add(Request("GET", target, {}), Answer(status, [("Content-Type", "text/html")], body))
    assert (tally.requests, tally.has_enough) == (6, True)


def test_the_freshness_of_a_month_is_counted_from_the_edits_and_the_fetches():
    start, hour = freshness.START, 3600
    story = Story("/a", 0, 1, [start + hour, start + 4 * hour, start + 5 * hour, start + 9 * hour])
    site = SimpleNamespace(plan=None, stories=[story], fetched_at={"/a": [start + 3 * hour, start + 6 * hour]})
    month = freshness.Month([site], start + 13 * hour)
    assert (month.requests, month.delays(), month.stale_share()) == (2, [2], 60)
