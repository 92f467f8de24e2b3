"""A damaged file costs only what is damaged, and `check --repair` saves the rest. `bench/damage.py` tries many more."""

import json
import os
import random
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from bench.damage import damage
from crawler import CrawlError, open_crawl
from crawler.cli.main import sitewalk as commands
from crawler.cli.repair import Repair
from crawler.errors import CommandError
from crawler.settings.model import Settings
from crawler.supervisor.queue_client import queue_settings_of
from storage.db.keys import page_key, shard_of
from storage.directory import CrawlDirectory
from storage.repair.replacement import Replacement
from storage.sites.lmdb.queue import LocalSiteQueue
from tests.answers import tree
from tests.fixtures import answer, stock
from tests.running import until

PAGES = 30
NOISE = {f"http://a.example/{it}": random.Random(it).randbytes(6000).hex() for it in range(PAGES)}
ELSEWHERE = "http://b.example/"


def run(directory, *line):
    """Within this process. A refusal is the result's `exception`."""
    return CliRunner().invoke(commands, [line[0], "--dir", str(directory), *map(str, line[1:])])


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def file_of(directory, site):
    return CrawlDirectory(directory).shard(shard_of(site)) / "data.mdb"


def repair(directory, *files, coordinator=None):
    """Without the check before it, which starts 17 processes. The repair checks its own result."""
    Repair(CrawlDirectory(directory), {file.parent for file in files}, coordinator).run()


def stored(directory):
    with open_crawl(directory) as crawl:
        return {page.url: page.text() for page in crawl.pages() if page.url != ELSEWHERE}


def spoil_body(directory, url):
    with open_crawl(directory) as crawl:
        middle = crawl._view.pages.get("a.example", url).body.data[1000:1020]
    (file := file_of(directory, "a.example")).write_bytes(file.read_bytes().replace(middle, bytes(20)))
    return file


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    directory = tmp_path_factory.mktemp("original") / "crawl"
    stock(directory, *(answer(url.rpartition("/")[2], body) for url, body in NOISE.items()))
    assert not run(directory, "add", "http://a.example/0", "http://a.example/1", "--every", "1h").exception
    assert not run(directory, "block", "angry.example", "--note", "asked").exception
    return stock(directory, answer("", "b", root=ELSEWHERE), root=ELSEWHERE)


@pytest.fixture
def crawl(original, tmp_path):
    return shutil.copytree(original, tmp_path / "crawl")


@pytest.mark.parametrize("kind", ["cut", "tail", "all noise", "missing"])
def test_commands_name_a_damaged_shard_and_do_the_rest(crawl, tmp_path, kind):
    damage(file := file_of(crawl, "a.example"), kind, random.Random(1))
    out, cursor = tmp_path / "out.jsonl", tmp_path / "cursor"
    for line in ("export", "-o", out, "--changes", cursor), ("get", "a.example/1"), ("compact",), ("status", "--json"):
        assert f"{file} is damaged" in str((result := run(crawl, *line)).exception)
    assert rows(result)[0]["pages"] == 1 and json.loads(out.read_text())["url"] == ELSEWHERE and not cursor.exists()
    assert run(crawl, "get", ELSEWHERE).stdout == "b"
    purge = run(crawl, "block", "192.0.2.1", "--purge", "--yes")
    assert "Deleted 1 stored page" in purge.stderr and f"again later, since {file}" in str(purge.exception)
    assert file.exists() == (kind != "missing")


@pytest.mark.parametrize("flags", [[], ["--changes", "cursor"]])
def test_an_export_goes_on_past_a_leaf_on_which_lmdb_crashes(crawl, tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    data, keys = (file := file_of(crawl, "a.example")).read_bytes(), [page_key("a.example", it) for it in NOISE]
    leaves = [data[at : at + 4096] for at in range(0, len(data), 4096)]
    zeroed = next(it for it in leaves if b"text/html" in it and max(keys) in it)  # the last of the pages' records
    file.write_bytes(data.replace(zeroed, bytes(4096)))
    lost = (int.from_bytes(zeroed[12:14], sys.byteorder) - 16) // 2  # its header ends with the offsets of its records
    result = run(crawl, "export", "--fields", "url", *flags)
    assert 0 < lost < PAGES and len({row["url"] for row in rows(result)}) == len(rows(result)) == PAGES + 1 - lost
    assert f"{file} is damaged" in str(result.exception) and not Path("cursor").exists()


def test_the_api_raises_after_the_pages_that_it_can_read(crawl, tmp_path):
    os.truncate(file := file_of(crawl, "a.example"), 5 * 4096)
    os.truncate(crawl / "sites" / "data.mdb", 2 * 4096)
    with open_crawl(crawl) as opened, opened.changes(tmp_path / "cursor") as changes:
        for source in opened.pages(), changes:
            assert next(source).url == ELSEWHERE
            with pytest.raises(CrawlError, match=str(file)):
                next(source)
        with pytest.raises(CrawlError, match=r"sites/data\.mdb is damaged"):
            opened.site("a.example")
    assert not (tmp_path / "cursor").exists()


def test_a_cursor_goes_on_if_only_a_body_is_lost(crawl, tmp_path, capsys):
    run(crawl, "export", "--changes", tmp_path / "cursor")
    before = (file := spoil_body(crawl, lost := "http://a.example/7")).read_bytes()
    repair(crawl, file)
    assert f"saved {PAGES - 1} pages and lost 1;" in capsys.readouterr().err
    assert [it.read_bytes() for it in (crawl / "damaged").iterdir()] == [before]
    (change,) = rows(run(crawl, "export", "--changes", tmp_path / "cursor"))
    assert change.items() >= {"change": "deleted", "url": lost, "reason": "damaged"}.items()
    assert "It is queued" in run(crawl, "why", lost).stdout


def test_pages_are_found_without_the_header_and_only_the_cursors_that_cover_them_are_refused(crawl, tmp_path):
    lines = [("export", "--changes", tmp_path / "all"), ("export", "--changes", tmp_path / "b", "--site", "b.example")]
    assert [len(rows(run(crawl, *line))) for line in lines] == [PAGES + 1, 1]
    (file := file_of(crawl, "a.example")).write_bytes(bytes(8192) + file.read_bytes()[8192:])
    assert not run(crawl, *lines[1]).exception
    repair(crawl, file)
    assert stored(crawl) == NOISE
    assert isinstance(refusal := run(crawl, *lines[0]).exception, CommandError) and "before a repair" in str(refusal)
    assert not run(crawl, *lines[1]).exception


def test_a_purged_page_does_not_come_back_from_a_freed_leaf(crawl):
    before = (file := file_of(crawl, "a.example")).read_bytes()
    run(crawl, "block", "http://a.example/1", "--purge", "--yes")
    file.write_bytes(bytes(8192) + before[8192:])  # all that the purge wrote is lost
    repair(crawl, file)
    assert stored(crawl).keys() == {url for url in NOISE if not url.startswith("http://a.example/1")}


def test_a_repair_needs_room_and_may_be_cut_short(crawl, monkeypatch):
    before = (file := spoil_body(crawl, "http://a.example/7")).read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(CrawlError, match="MB of free space"):
        patch.setattr(CrawlDirectory, "free_bytes", lambda _: len(before))
        repair(crawl, file)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupt)
        repair(crawl, file)
    shutil.copytree(file.parent, Replacement(CrawlDirectory(crawl), file.parent).draft)  # as a kill would leave one
    assert file.read_bytes() == before
    repair(crawl, file)
    assert len(stored(crawl)) == PAGES - 1 and len(list((crawl / "damaged").iterdir())) == 1


@pytest.mark.parametrize("loses", ["a schedule key", "the header", "everything"])
def test_the_site_queue_keeps_its_blocks_or_pauses_the_crawl(crawl, capsys, loses):
    file = crawl / "sites" / "data.mdb"
    with closing(LocalSiteQueue(file.parent, writable=True)) as queue:
        queue.adopt(queue_settings_of(Settings(sites={"a.example": {"pages_per_visit": 5}})))
        watches, table = queue.watches_of("a.example"), queue.environment.tables["schedule"]
        queue.environment.write(lambda transaction: transaction.drop(table, delete=False))
    contents = {"the header": bytes(8192) + file.read_bytes()[8192:], "everything": b""}
    file.write_bytes(contents.get(loses, file.read_bytes()))
    repair(crawl, file)
    is_in_doubt = loses != "a schedule key"
    said = capsys.readouterr().err
    assert (crawl / "paused").exists() == ("blocks may be missing" in said) == ("may be lost" in said) == is_in_doubt
    with closing(LocalSiteQueue(file.parent, writable=False)) as queue:
        kept = [it.note for it in queue.blocks()], queue.watches_of("a.example")
    assert kept == (([], []) if loses == "everything" else (["asked"], watches))


def test_a_running_crawl_stops_at_damage_and_gets_its_pages_back_after_a_repair(web, sitewalk):
    site = web.add("a.example", tree(40))
    running = sitewalk.start(site, forever=True, workers=1)
    until(lambda: len(site.hits) > 40 and sitewalk.status()["sites"]["done"])
    os.truncate(file := file_of(sitewalk.dir, site.name), 2 * 4096)
    assert f"{file} is damaged" in running.wait(1).output
    (sitewalk.dir / "sites" / "data.mdb").write_bytes(
        bytes(8192) + (sitewalk.dir / "sites" / "data.mdb").read_bytes()[8192:]
    )
    assert b"saved 0 pages" in sitewalk("check", "--repair").stderr
    sitewalk.ask("resume")
    sitewalk.crawl(workers=1)
    assert len(sitewalk.pages()) == 40 and not sitewalk.status()["errors"]


def test_a_shared_crawl_visits_the_lost_sites_of_this_machine_again(web, sitewalk, coordinator):
    site = web.add("a.example", tree(5))
    sitewalk.crawl(site, coordinator=coordinator, workers=1)
    (file := file_of(sitewalk.dir, site.name)).unlink()
    (queue := sitewalk.dir / "sites" / "data.mdb").unlink()
    repair(sitewalk.dir, file, queue, coordinator=coordinator)
    sitewalk.crawl(coordinator=coordinator, workers=1)
    assert len(sitewalk.pages()) == 5


def test_a_limit_on_the_address_space_is_named_only_where_the_files_do_not_fit(crawl, sitewalk):
    sitewalk.prefix = ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh"]
    assert sitewalk.status()["pages"] == PAGES + 1
    os.truncate(file_of(crawl, "a.example"), 2**30)
    words = sitewalk("check", "--repair", status=1).stderr.decode()
    assert "`ulimit -v` allows only 1000000 kB" in words and "needs about 2" in words
    assert not (crawl / "damaged").exists()
