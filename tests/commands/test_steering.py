"""Blocks, purges, pausing and stopping, beside a running crawl and between runs."""

import json
import os
import signal

import pytest
from click.testing import CliRunner

from crawler.cli import main
from storage.create import make_crawl
from storage.directory import CrawlDirectory
from storage.live import read_live
from tests.answers import page, plain, redirect, routes, tree
from tests.running import until


def states(sitewalk):
    return {name.partition(":")[0]: row["state"] for name, row in sitewalk.sites().items()}


def hits_after_a_while(clock_site, *sites):
    """Their requests while another site gets ten."""
    before, ticks = sum(len(site.hits) for site in sites), len(clock_site.hits)
    until(lambda: len(clock_site.hits) > ticks + 10)
    return sum(len(site.hits) for site in sites) - before


def test_blocks_take_hold_in_a_running_crawl_and_survive_a_restart(web, sitewalk, tmp_path):
    a, sub, hosted, free = (web.add(f"{name}.example", tree(5000)) for name in ("a", "x.a", "hosted", "nota"))
    waiting = web.add("waiting.example", tree(5000), address=hosted.address)
    run = sitewalk.start(a, sub, hosted, free, waiting, delay=0.05, sites_per_worker=3, sites_per_address=1)
    until(lambda: all(len(site.hits) > 3 for site in (a, sub, free)) and len(hosted.hits + waiting.hits) > 3)
    cursor = tmp_path / "cursor"
    until(lambda: len({row["site"] for row in sitewalk.pages().values()}) == 4)
    fed = {row["url"] for row in sitewalk.rows("export", "--changes", cursor)}

    sitewalk("block", "WWW.A.example", hosted.address, "--note", "asked\x1b[2J", "--purge", "--yes")
    assert hits_after_a_while(free, a, sub, hosted, waiting) == 0
    assert {row["site"] for row in sitewalk.pages("--all").values()} == {free.name}
    deleted = {row["url"]: row["reason"] for row in sitewalk.rows("export", "--changes", cursor) if "reason" in row}
    assert {url for url in fed if free.name not in url} <= deleted.keys() and set(deleted.values()) == {"blocked"}
    until(lambda: sitewalk.status()["sites"]["blocked"] == 4)
    assert hosted.address in sitewalk.why(waiting.url)["explanation"][0]

    run.signal_all(signal.SIGKILL)
    later = web.add("later.a.example", tree(3))
    run = sitewalk.start(later, delay=None, recrawl=True)
    assert hits_after_a_while(free, a, sub, hosted, waiting, later) == 0
    listed = [json.loads(line) for line in sitewalk.ask("block", "--list", "--json").stdout.splitlines()]
    assert [(row["what"], row["note"]) for row in listed] == [
        (it, "asked\\x1b[2J") for it in ("a.example", hosted.address)
    ]

    assert b"the block on a.example still covers it" in sitewalk("unblock", "x.a.example", status=1).stderr
    sitewalk("unblock", "a.example")
    until(lambda: {a.url, later.url} <= sitewalk.pages().keys())
    assert states(sitewalk)["hosted.example"] == "blocked"
    sitewalk("stop")
    assert run.process.poll() == 0 and not run.family()
    assert sitewalk.status()["pages"] == len(sitewalk.pages()) and sitewalk("check")


def test_a_prefix_is_purged_only_when_confirmed_and_returns_when_unblocked(web, sitewalk):
    site = web.add("a.example", routes({"/": page("/shop/1", "/sho%70/2", "/about"), "/about": page("/shop/3")}))
    sitewalk.crawl(site)
    everything, prefix = set(sitewalk.pages()), site.url.replace("http://", "https://www.") + "shop/"
    refused = sitewalk("block", prefix, "--purge", status=1).stderr
    assert b"Delete 3 stored pages" in refused and b"--yes" in refused and set(sitewalk.pages()) == everything
    sitewalk("block", prefix, "--purge", stdin=b"Y\n")
    site.hits.clear()
    sitewalk.crawl(recrawl=True)
    assert sorted(site.page_targets) == ["/", "/about"] and set(sitewalk.pages()) == {site.url, site.url + "about"}
    sitewalk("unblock", prefix)
    sitewalk.crawl()
    assert set(sitewalk.pages()) == everything


def test_a_block_holds_for_links_redirects_and_sitemaps_of_other_sites(web, sitewalk):
    named, hosted = web.add("named.example", tree(3)), web.add("hosted.example", tree(3))
    rules = plain(f"Sitemap: {named.url}map\nSitemap: {hosted.url}map")
    table = {"/robots.txt": rules, "/": page(named.url, hosted.url, "/go"), "/go": redirect(named.url + "1")}
    seeds = [web.add("linking.example", routes(table))]
    seeds += [
        web.add(f"to-{it.host}", routes({"/robots.txt": redirect(it.url + "robots.txt")})) for it in (named, hosted)
    ]
    assert b"nothing has been crawled" in sitewalk("block", "named.example", f"{hosted.address}/32").stderr
    assert b"Blocked, and so not crawled: 1 seed" in sitewalk("add", named.url).stderr
    sitewalk.crawl(*seeds)
    assert not named.hits and not hosted.hits and list(sitewalk.pages()) == [seeds[0].url]
    assert {name for name, state in states(sitewalk).items() if state != "blocked"} == {"linking.example"}
    sitewalk("unblock", "named.example")
    sitewalk("block", f"{seeds[0].address}:{web.port}", "--purge", "--yes")
    sitewalk.crawl()
    assert {row["site"] for row in sitewalk.pages().values()} == {named.name, seeds[1].name} and not hosted.hits


def test_a_purge_drops_the_answer_that_is_under_way(web, sitewalk):
    site = web.add("a.example", tree(9))
    site.answer = lambda hit: setattr(site, "latency", 600) or tree(9)(hit)
    run = sitewalk.start(site)
    until(lambda: len(site.hits) == 2)
    sitewalk("block", "a.example", "--purge", "--yes")
    assert "1 blocked" in run.wait().output and [row["status"] for row in sitewalk.log("a.example")] == [404, None]


def test_a_pause_outlasts_a_restart(web, sitewalk):
    site = web.add("a.example", tree(5000))
    run = sitewalk.start(site, delay=0.05)
    until(lambda: len(site.hits) > 3)
    sitewalk.ask("pause")
    until(lambda: (now := sitewalk.status())["waiting_for"] == "resume" and not now["sites"]["visiting"])
    sent = len(site.hits)
    assert len(sitewalk.pages()) == sent - 1 and "paused" in sitewalk.ask("status").stdout
    os.kill(run.process.pid, signal.SIGSTOP)
    sitewalk.ask("stop")
    assert run.process.poll() == 0 and "No crawl is running" in sitewalk.ask("stop").stderr

    run = sitewalk.start(delay=None)
    until(lambda: len(sitewalk.pids("worker")) == 2 and read_live(CrawlDirectory(sitewalk.dir)).running_seconds > 1)
    assert len(site.hits) == sent and "`sitewalk resume`" in run.output and sitewalk.status()["limited_by"] is None
    sitewalk.ask("resume")
    until(lambda: len(site.hits) > sent + 3)
    assert len(set(site.page_targets)) == len(site.page_targets)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
@pytest.mark.parametrize("words", ["pause", "resume", "stop", "add a.example", "block a.example", "unblock a.example"])
def test_another_user_cannot_steer_even_a_directory_that_all_may_write_to(tmp_path, monkeypatch, words):
    make_crawl(CrawlDirectory(tmp_path))
    tmp_path.chmod(0o777)
    monkeypatch.chdir(tmp_path)
    name, *arguments = words.split()
    command = main.sitewalk.get_command(None, name)
    os.seteuid(65534)
    try:
        result = CliRunner().invoke(command, [*arguments, "--dir", "."])
    finally:
        os.seteuid(0)
    assert "Only the owner" in str(result.exception)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_crawl_that_root_makes_belongs_to_the_owner_of_its_directory(tmp_path):
    os.chown(tmp_path, 65534, 65534)
    make_crawl(CrawlDirectory(tmp_path))
    assert {path.stat().st_uid for path in tmp_path.rglob("*")} == {65534}
