"""Stopping, continuing, and the death of any process."""

import os
import resource
import signal

import psutil
import pytest

from bench.web.http import Reply
from tests.answers import page, routes, tree
from tests.running import until

PAGES = 40


@pytest.fixture
def busy(web, sitewalk):
    """A crawl of two sites that stays busy until `finish`."""
    for number in range(2):
        web.add(f"s{number}.example", tree(PAGES), latency=1)
    run = sitewalk.start(*web.sites.values())
    until(lambda: len(web.hits) > 6)
    return run


def hurry(web):
    for site in web.sites.values():
        site.latency = 0


def test_status_shows_the_processes_and_a_second_crawl_is_refused(web, sitewalk, busy):
    status = until(lambda: (now := sitewalk.status())["pages_per_second"] and now)
    roles = [process["role"] for process in status["processes"]]
    assert status["running"] and status["limited_by"] and status["sites"]["visiting"] == 2
    assert sorted(roles) == ["dns", "supervisor", "template", "worker", "worker"]
    assert {process["pid"] for process in status["processes"]} == set(busy.family())
    assert {site for it in status["processes"] for site in it["sites"]} == {it.name for it in web.sites.values()}
    assert "PROCESS" in sitewalk("status").stdout.decode()

    remembered = (sitewalk.dir / "settings.toml").read_text()
    assert "already running" in sitewalk.crawl(delay=9, status=1).output
    assert (sitewalk.dir / "settings.toml").read_text() == remembered


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_group_saves_everything(web, sitewalk, busy, number):
    busy.signal_all(number)
    assert f"Stopped by {number.name}" in busy.wait().output and not busy.family()
    status = sitewalk.status()
    assert (status["running"], status["limited_by"], status["sites"]["waiting"]) == (False, None, 2)
    hurry(web)
    sitewalk.crawl()
    assert len(sitewalk.pages()) == sum(len(site.page_targets) for site in web.sites.values()) == 2 * PAGES


def test_a_stop_does_not_wait_for_a_silent_server(web, sitewalk):
    site = web.add("a.example", tree(1), latency=600)
    run = sitewalk.start(site)
    until(lambda: site.hits)
    run.process.terminate()
    run.wait()
    assert sitewalk.sites()[site.name]["queued"] == 1


@pytest.mark.parametrize("roles", [["worker"], ["dns"], ["template", "worker"]], ids="+".join)
def test_dead_children_are_replaced(web, sitewalk, busy, roles):
    later = web.add("later.example", tree(1))
    first = web.sites["s0.example"]
    first.answer = lambda hit: page(later.url) if hit.target == f"/{PAGES - 1}" else tree(PAGES)(hit)
    for pid in [pid for role in roles for pid in sitewalk.pids(role)]:
        os.kill(pid, signal.SIGKILL)
    hurry(web)
    busy.wait()
    assert len(sitewalk.pages()) == 2 * PAGES + 1


@pytest.mark.parametrize("victims", ["all", "supervisor"])
def test_a_killed_crawl_leaves_no_process_and_continues(web, sitewalk, busy, victims):
    busy.signal_all(signal.SIGKILL) if victims == "all" else busy.process.kill()
    busy.process.wait()
    until(lambda: not busy.family())
    assert {row["state"] for row in sitewalk.sites().values()} == {"waiting"}
    hurry(web)
    sitewalk.crawl()
    assert len(sitewalk.pages()) == 2 * PAGES


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="this Python was built without prlimit")
def test_a_commit_that_fails_stops_the_crawl_and_blames_no_site(web, sitewalk, busy):
    for pid in sitewalk.pids("worker"):
        psutil.Process(pid).rlimit(resource.RLIMIT_FSIZE, (1, 1))
    assert "free space" in busy.wait(status=1).output
    hurry(web)
    sitewalk.crawl()
    assert len(sitewalk.pages()) == 2 * PAGES and not sitewalk.status()["errors"]


def test_retry_after_outlasts_a_restart_and_a_recrawl(web, sitewalk):
    site = web.add("a.example", routes({"/": Reply(b"", 503, {"Retry-After": "3600"})}))
    assert "due in 60 minutes" in sitewalk.crawl(site).output
    sitewalk.crawl(recrawl=True)
    assert site.page_targets == ["/"]


def test_an_outage_of_dns_marks_no_site_dead(web, sitewalk):
    site = web.add("a.example", tree(1))
    web.dns.broken.add("*")
    run = sitewalk.start(site)
    until(lambda: sum(asked[1:] == (site.host, "A") for asked in web.dns.log) >= 2)
    assert "DNS gives no answers" in run.output
    web.dns.broken.clear()
    run.wait()
    assert site.page_targets == ["/"]


@pytest.mark.parametrize("limit", [{"duration": 2, "forever": True}, {"max_pages": 5}], ids=["duration", "max-pages"])
def test_a_run_can_be_limited(web, sitewalk, limit):
    run = sitewalk.crawl(web.add("a.example", tree(10_000), latency=0.1), **limit)
    assert f"Stopped by --{next(iter(limit)).replace('_', '-')}" in run.output
    assert limit.get("max_pages", 0) <= sitewalk.status()["pages"] < 100


def test_forever_revisits(web, sitewalk):
    site = web.add("a.example", tree(1))
    run = sitewalk.start(site, forever=True, revisit=1)
    until(lambda: len(site.page_targets) >= 2)
    run.process.terminate()
    run.wait()
    assert site.hits[2].target == "/robots.txt" and site.hits[2].at - site.hits[1].at >= 1
