"""Pages that kill, a machine that is offline, and a disk, descriptors or a clock that fail us."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil
import pytest

from bench.web.http import Reply
from storage.db.keys import shard_of
from storage.directory import CrawlDirectory
from storage.live import read_live
from tests.answers import gaps, page, plain, routes, tree
from tests.running import until


def kill_workers(sitewalk):
    """An answer that no worker survives."""

    def answer(hit):
        supervisor = psutil.Process(read_live(CrawlDirectory(sitewalk.dir)).processes[0].pid)
        for process in supervisor.children(recursive=True):
            with suppress(psutil.Error):
                if any(it.raddr and it.raddr.ip == hit.address for it in process.net_connections("tcp")):
                    process.kill()
        return b""

    return answer


def patch_python(sitewalk, code):
    """Runs the code first in each interpreter of the crawl."""
    (folder := sitewalk.dir.parent / "patch").mkdir()
    (folder / "sitecustomize.py").write_text(code)
    sitewalk.environment["PYTHONPATH"] = str(folder)


def test_a_url_that_keeps_killing_workers_is_put_aside_and_its_neighbours_are_not(web, sitewalk):
    site = web.add("a.example", routes({"/": page("/1", "/poison", "/2"), "/poison": kill_workers(sitewalk)}))
    innocent = web.add("b.example", tree(3), latency=0.5)
    run = sitewalk.crawl(site, innocent, workers=1, sites_per_worker=2)
    assert f"killing its worker: {site.url}poison" in run.output
    assert f"{site.url}poison" in (sitewalk.dir / "crawl.log").read_text()
    assert site.page_targets.count("/poison") == 4 and len(sitewalk.pages()) == 6
    assert sitewalk.status()["errors"] == {"kills workers": 1}


@pytest.mark.parametrize("deadly", [["/robots.txt"], [f"/{number}" for number in range(9)]], ids=["robots", "pages"])
def test_a_site_that_keeps_killing_workers_is_put_aside(web, sitewalk, deadly):
    site = web.add("a.example", routes({"/": page(*deadly)} | dict.fromkeys(deadly, kill_workers(sitewalk))))
    run = sitewalk.crawl(site, web.add("b.example", tree(2)), connections=1)
    rows = sitewalk.sites()
    assert [row["state"] for row in rows.values()] == ["failed", "done"]
    assert "killing" in rows[site.name]["last_error"] and f"Failed: {site.name}" in run.output and len(site.hits) < 20


@pytest.mark.parametrize("role", ["worker", "template"])
def test_a_silent_child_is_replaced(web, sitewalk, role):
    # A clock that runs four times as fast
    patch_python(sitewalk, "import time; real = time.clock_gettime; time.clock_gettime = lambda which: real(which) * 4")
    site = web.add("a.example", tree(20), latency=0.3)
    run = sitewalk.start(site, workers=1)
    until(lambda: site.hits)
    (stopped,) = sitewalk.pids(role)
    os.kill(stopped, signal.SIGSTOP)
    site.latency = 0
    run.wait()
    assert len(sitewalk.pages()) == 20 and not run.family()
    assert "silent" in (sitewalk.dir / "crawl.log").read_text()


def test_a_child_that_cannot_start_stops_the_crawl_with_the_cause(web, sitewalk):
    patch_python(
        sitewalk, "import sys\nif 'crawler.worker.preload:main' in sys.orig_argv: sys.modules['pycurl'] = None"
    )
    assert "pycurl" in sitewalk.crawl(web.add("a.example", tree(1)), status=1).output
    assert {row["state"] for row in sitewalk.sites().values()} == {"waiting"}


def test_workers_that_die_on_every_site_stop_the_crawl_before_it_has_blamed_them_all(web, sitewalk):
    patch_python(sitewalk, "import pycurl; pycurl.SH_SHARE = None")
    run = sitewalk.crawl(*(web.add(f"s{number}.example", tree(1)) for number in range(30)), workers=1, status=1)
    assert "die at once" in run.output and sitewalk.status()["sites"]["failed"] == 0


def test_a_crawl_that_was_suspended_blames_no_site_for_the_time(web, sitewalk):
    site = web.add("a.example", tree(1), latency=0.5)
    run = sitewalk.start(site, timeout=2)
    until(lambda: site.hits)
    run.signal_all(signal.SIGSTOP)
    time.sleep(3)
    run.signal_all(signal.SIGCONT)
    run.wait()
    assert len(sitewalk.pages()) == 1


def test_a_crash_shortens_no_crawl_delay(web, sitewalk):
    site = web.add("a.example", routes({"/robots.txt": plain("User-agent: *\nCrawl-delay: 2"), "/": page("/1")}))
    run = sitewalk.start(site)
    until(lambda: site.page_targets)
    run.signal_all(signal.SIGKILL)
    sitewalk.crawl()
    assert min(gaps(site.hits)) > 1.9 and len(sitewalk.pages()) == 2


def test_no_found_site_is_lost_when_a_power_cut_undoes_commits_that_the_site_queue_has_read(web, sitewalk, tmp_path):
    first, second, table = web.add("first.example", tree(1)), web.add("second.example", tree(1)), {}
    site = web.add("a.example", routes(table))
    sitewalk.crawl(site)
    shutil.copytree(shard := CrawlDirectory(sitewalk.dir).shard(shard_of(site.name)), tmp_path / "before")
    table["/"] = page(*(f"/{number}" for number in range(5)))
    table["/4"] = page(first.url)
    sitewalk.crawl(recrawl=True)
    shutil.copytree(tmp_path / "before", shard, dirs_exist_ok=True)
    table["/"] = page(second.url)
    sitewalk.crawl(recrawl=True)
    assert first.page_targets and second.page_targets


def test_an_offline_machine_waits_says_so_and_blames_no_site(web, sitewalk):
    sites = [web.add(f"s{number}.example", tree(30), latency=0.1) for number in range(2)]
    run = sitewalk.start(*sites, timeout=1)
    until(lambda: all(site.page_targets for site in sites))
    web.dns.broken.add("*")
    for site in sites:
        site.latency = 600
    until(lambda: "seems to be offline" in run.output)
    assert (status := sitewalk.status())["waiting_for"] == status["limited_by"] == "network"
    web.dns.broken.clear()
    for site in sites:
        site.latency = 0
    run.wait()
    assert len(sitewalk.pages()) == 60 and not sitewalk.status()["errors"]
    assert {(row["state"], row["last_error"]) for row in sitewalk.sites().values()} == {("done", None)}


def test_a_low_disk_stops_the_crawl_or_makes_it_wait(web, sitewalk):
    site = web.add("a.example", tree(3))
    assert "--min-free-disk" in sitewalk.crawl(site, min_free_disk="1000TB", status=1).output
    run = sitewalk.start(forever=True)
    until(lambda: "waits for room" in run.output)
    assert (status := sitewalk.status())["running"] and status["limited_by"] == "disk"
    run.process.terminate()
    run.wait()
    assert not site.hits


@pytest.fixture
def small_disk(tmp_path, sitewalk):
    """A 30 MB tmpfs in a mount namespace of its own, reached through the process that holds it."""
    (mount := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=30m disk "$0" && echo mounted && cat'
    if not shutil.which("unshare"):
        pytest.skip("it needs unshare")
    line = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, mount]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine allows no mount namespace")
        sitewalk.prefix = ["nsenter", "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials"]
        sitewalk.dir = mount / "crawl"
        yield Path(f"/proc/{holder.pid}/root{mount}")
        sitewalk.kill_all()


@pytest.mark.parametrize("floor", [0, 5_000_000])
def test_a_full_disk_is_waited_out(web, sitewalk, small_disk, floor):
    def answer(hit):
        return (reply := tree(100)(hit)) and Reply(reply.body + random.Random(hit.target).randbytes(100_000))

    (small_disk / "filler").write_bytes(bytes(22_000_000))
    run = sitewalk.start(site := web.add("a.example", answer, latency=0.05), forever=True, min_free_disk=floor)
    until(lambda: "waits for room" in run.output)
    assert shutil.disk_usage(small_disk).free >= floor and sitewalk.status()["pages"] < 100
    (small_disk / "filler").unlink()
    until(lambda: len(set(site.page_targets)) == 100 and sitewalk.status()["pages"] == 100)
    sitewalk("check")
    assert "room again" in run.output and not sitewalk.status()["errors"]


def test_a_disk_that_is_full_at_the_start_is_waited_out(web, sitewalk, small_disk):
    sitewalk("add", (site := web.add("a.example", tree(1))).url, "--min-free-disk", 0)
    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free))
    assert "is full" in sitewalk.crawl(status=1).output
    run = sitewalk.start(forever=True, min_free_disk=0)
    until(lambda: "waits for room" in run.output)
    (small_disk / "filler").unlink()
    until(lambda: site.page_targets)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="this Python was built without prlimit")
def test_a_worker_without_descriptors_blames_no_site(web, sitewalk):
    def closing_each_connection(hit):
        return (reply := tree(20)(hit)) and Reply(reply.body, headers=reply.headers | {"Connection": "close"})

    site = web.add("a.example", closing_each_connection, latency=0.3)
    run = sitewalk.start(site, workers=1)
    until(lambda: site.page_targets)
    worker = psutil.Process(sitewalk.pids("worker")[0])
    soft, hard = worker.rlimit(resource.RLIMIT_NOFILE)
    worker.rlimit(resource.RLIMIT_NOFILE, (3, hard))
    until(lambda: (log := sitewalk.dir / "crawl.log").exists() and "no file descriptor" in log.read_text())
    worker.rlimit(resource.RLIMIT_NOFILE, (soft, hard))
    site.latency = 0
    run.wait()
    assert len(sitewalk.pages()) == 20 and not sitewalk.status()["errors"]


@pytest.mark.parametrize("jump", [-400 * 86_400, 400 * 86_400])
def test_setting_the_clock_changes_no_delay_and_no_due_time(web, sitewalk, tmp_path, jump):
    (offset := tmp_path / "offset").write_text("0")
    patch_python(
        sitewalk, f"import time; real = time.time; time.time = lambda: real() + int(open('{offset}').read() or 0)"
    )
    busy, site = (
        web.add("busy.example", routes({"/": Reply(b"", 503, {"Retry-After": "3600"})})),
        web.add("a.example", tree(8)),
    )
    run = sitewalk.start(busy, site, delay=0.4)
    until(lambda: busy.page_targets and site.page_targets)
    site.latency = 600
    offset.write_text(str(jump))
    for pid in sitewalk.pids("template") + sitewalk.pids("worker"):  # their successors start under the new clock
        os.kill(pid, signal.SIGKILL)
    site.latency = 0
    run.wait()
    assert len(sitewalk.pages()) == 8 and min(gaps(site.hits)) > 0.3
    requests = len(web.hits)
    assert "due in 60 minutes" in sitewalk.crawl().output and len(web.hits) == requests

    now = site.hits[-1].at + jump
    last_page, row = json.loads(sitewalk("get", site.url + "7", "--json").stdout), sitewalk.sites()[busy.name]
    assert abs(datetime.fromisoformat(last_page["fetched_at"]).timestamp() - now) < 60
    assert abs(datetime.fromisoformat(row["next_visit"]).timestamp() - now - 3600) < 60


def test_a_clock_that_went_back_between_runs_holds_no_site_up(web, sitewalk):
    site = web.add("a.example", tree(1))
    sitewalk.crawl(site)
    patch_python(sitewalk, "import time; real = time.time; time.time = lambda: real() - 400 * 86_400")
    sitewalk.crawl(recrawl=True)
    assert site.page_targets == ["/", "/"]


def test_a_request_that_is_held_up_as_it_leaves_does_not_bring_the_next_closer(web, sitewalk):
    # A clock that stalls after the gate, for every other request, as if the worker had lost its core
    patch_python(
        sitewalk,
        "import itertools, sys, time; real, stalls = time.time, itertools.cycle([0.4, 0])\n"
        "def stalling():\n"
        "    if sys._getframe(1).f_code.co_name == 'wall' and sys._getframe(2).f_code.co_name == 'sending':\n"
        "        time.sleep(next(stalls))\n"
        "    return real()\n"
        "time.time = stalling",
    )
    site = web.add("a.example", tree(3))
    sitewalk.crawl(site, delay=0.5)
    assert min(gaps(site.hits)) > 0.3 and max(gaps(site.hits)) > 0.7
