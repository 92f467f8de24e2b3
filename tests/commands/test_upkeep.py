"""`add`, `check` and `compact`."""

import os
import random
import subprocess
import time
from contextlib import closing

from bench.measure import SITEWALK
from crawler import open_crawl
from storage.db.compaction import DRAFT_FILE
from storage.db.keys import shard_of
from storage.directory import CrawlDirectory
from tests.answers import page, plain, routes, tree
from tests.running import until


def test_a_site_added_to_a_running_crawl_passes_those_that_wait(web, sitewalk):
    usual = [web.add(f"s{number}.example", tree(1), latency=0.2) for number in range(60)]
    urgent = web.add("urgent.example", tree(1))
    assert b"Added 60 sites" in sitewalk("add", *(site.url for site in usual)).stderr
    run = sitewalk.start(workers=1)
    until(lambda: usual[0].hits)
    assert b"No crawl is running" not in sitewalk("add", urgent.url, usual[-1].url, "--priority", 500).stderr
    visited = sum(bool(site.hits) for site in usual)
    until(lambda: urgent.hits and usual[-1].hits)
    assert sum(bool(site.hits) for site in usual) < visited + 10
    run.process.terminate()
    run.wait()
    assert sitewalk.sites()[urgent.name]["priority"] == 500


def test_add_refuses_bad_input_before_it_makes_a_directory(sitewalk):
    assert b"nothing to add" in sitewalk("add", status=2).stderr
    assert b"--priority" in sitewalk("add", "a.example", "--priority", "high", status=2).stderr
    assert b"no seed" in sitewalk("add", "--seeds", "-", stdin=b"words only\n", status=1).stderr
    assert not sitewalk.dir.exists()


def test_check_names_a_damaged_body_and_survives_a_wrecked_file(web, sitewalk):
    noise = random.Random(1).randbytes(3000).hex()
    site = web.add("a.example", routes({"/": page("/x"), "/x": page(text=noise)}))
    sitewalk.crawl(site)
    assert sitewalk.rows("check", "--json")[0].items() >= {"pages": 2, "sites": 1, "faults": 0}.items()

    data = CrawlDirectory(sitewalk.dir).shard(shard_of(site.name)) / "data.mdb"
    with open_crawl(sitewalk.dir) as crawl:
        middle = crawl._view.pages.get(site.name, site.url + "x").body.data[1000:1020]
    data.write_bytes(data.read_bytes().replace(middle, bytes(20)))
    assert f"the body of {site.url}x does not match" in sitewalk("check", status=1).stdout.decode()
    sitewalk.crawl(recrawl=True)
    sitewalk("check")

    os.truncate(data, 3 * 4096)
    assert str(data.parent) in sitewalk("check", status=1).stdout.decode()
    data.unlink()
    assert "missing or empty" in sitewalk.crawl(status=1).output and not data.exists()


def test_compact_gives_space_back_and_is_safe_to_kill(web, sitewalk, tmp_path):
    table = {"/": page(*(f"/big/{number}" for number in range(20)), "/kept")}
    table |= {f"/big/{number}": page(text=random.Random(number).randbytes(200_000).hex()) for number in range(20)}
    sitewalk.crawl(web.add("a.example", routes(table)))
    sitewalk("export", "--changes", tmp_path / "cursor")
    table["/robots.txt"] = plain("User-agent: *\nDisallow: /big")
    sitewalk.crawl(recrawl=True)
    pages, before = sitewalk.pages(), sitewalk.status()["disk"]["used_bytes"]

    with subprocess.Popen([SITEWALK, "compact", "--dir", sitewalk.dir], stderr=subprocess.DEVNULL) as compact:
        while compact.poll() is None and not any(sitewalk.dir.glob(f"pages/*/{DRAFT_FILE}")):
            time.sleep(0.001)
        compact.kill()
    assert sitewalk.pages() == pages
    with closing(open_crawl(sitewalk.dir)):
        assert b"Another program" in sitewalk("compact", status=1).stderr
    sitewalk("compact")
    assert sitewalk.status()["disk"]["used_bytes"] < before - 3_000_000 and not any(sitewalk.dir.rglob(DRAFT_FILE))
    assert sitewalk.pages() == pages and len(sitewalk.rows("export", "--changes", tmp_path / "cursor")) == 20
    sitewalk.crawl(recrawl=True)
    sitewalk("check")


def test_compact_waits_for_no_crawl(web, sitewalk):
    site = web.add("a.example", tree(1))
    sitewalk.start(site, forever=True)
    until(lambda: site.hits)
    assert b"A crawl is already running" in sitewalk("compact", status=1).stderr


def test_closed_standard_streams_are_not_taken_for_damage(web, sitewalk):
    sitewalk.prefix = ["sh", "-c", '"$@" <&- 2>&-', "sh"]
    sitewalk.crawl(web.add("a.example", tree(3)))
    assert sitewalk.rows("check", "--json")[0]["faults"] == 0 and len(sitewalk.pages()) == 3
    sitewalk.prefix = ["sh", "-c", '"$@" >&-', "sh"]
    assert b"Cannot write the output" in sitewalk("export", status=1).stderr
