"""A crawl directory that a release wrote opens whole, and its crawl goes on."""

import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

from bench.web.hosting import Web
from storage.db.keys import shard_of
from storage.directory import CrawlDirectory
from storage.frontier.session import SiteSession
from storage.live import read_live, write_live
from storage.shards.store import PageStore
from tests.answers import page
from tests.released.archive import LARGE_PAGES, PORT, ROOT, serve
from tests.running import Sitewalk


def test_each_format(tmp_path):
    """One after the other, since their sites' names hold the same port."""
    for number in 2, 3:
        (folder := tmp_path / str(number)).mkdir()
        unpack_archive(number, folder)
        read_and_go_on(folder)


def unpack_archive(number, folder):
    subprocess.run(["tar", "-xof", Path(__file__).with_name(f"format-{number}.tar.xz"), "-C", folder], check=True)


def read_and_go_on(tmp_path):
    answers, cursor = json.loads((tmp_path / "answers.json").read_text()), tmp_path / "cursor"
    with Web(port=PORT) as web:
        pages, sitewalk = serve(web), Sitewalk(tmp_path / "crawl-data", web)
        sitewalk("check")
        assert not sitewalk.rows("export", "--changes", cursor)
        for question, expected in answers.items():
            rows = sitewalk.rows(*question.split())
            for row in expected:
                row.pop("explanation", None)  # which says how long it is until the next visit
            assert len(rows) == len(expected) > 0, question
            for old, new in zip(
                *(sorted(it, key=lambda row: row.get("url", "")) for it in (expected, rows)), strict=True
            ):
                assert old.items() <= new.items(), question

        stored = {row["url"] for row in answers["export --all"]}
        pages["/edited"] = page(text="after")
        try:
            sitewalk.crawl(recrawl=True, delay=None, allow_network=None)
        finally:
            sitewalk.kill_all()
        changes = {row["url"]: row["change"] for row in sitewalk.rows("export", "--changes", cursor)}
        large = {web.url_of("large.example") + str(number or "") for number in range(LARGE_PAGES)}
        assert 0 < len(large - stored) < LARGE_PAGES
        assert changes == dict.fromkeys(large - stored, "new") | {ROOT + "edited": "changed", ROOT + "deleted": "new"}
        assert not web.sites["blocked.example"].hits and "/login" not in web.sites["a.example"].page_targets
        sitewalk("check")


def test_compact_takes_format_2_whole_to_the_present_one(tmp_path, web):
    unpack_archive(2, tmp_path)
    sitewalk = Sitewalk(folder := tmp_path / "crawl-data", web)
    before = sitewalk.rows("export", "--all")
    assert (folder / "FORMAT").read_text().endswith(" 2\n")
    sitewalk("compact")
    assert (folder / "FORMAT").read_text().endswith(" 3\n")
    assert sitewalk.rows("export", "--all") == before
    assert not sitewalk.rows("export", "--changes", tmp_path / "cursor")
    sitewalk("check")


def test_a_url_that_format_2_has_queued_is_found_for_a_check(tmp_path):
    unpack_archive(2, tmp_path)
    with closing(PageStore(CrawlDirectory(tmp_path / "crawl-data"), writable=False)) as pages:
        name = f"large.example:{PORT}"
        session = SiteSession(pages.shard(shard_of(name)), name, pages.state(name).stats.visit)
        *_, last = iter(session.new_urls.take, None)
        assert session.among_new(last.entry.url) is None
        assert session.among_new(last.entry.url, may_search=True) == last


def test_what_a_machine_last_heard_of_its_shared_crawl(tmp_path):
    shutil.copy(Path(__file__).with_name("shared-live.json"), (directory := CrawlDirectory(tmp_path)).live)
    written = json.loads(directory.live.read_text())
    write_live(directory, read_live(directory))
    assert is_part_of(written, json.loads(directory.live.read_text())) and written["overview"]["own_counters"]["errors"]


def is_part_of(old, new):
    """Records may have gained fields, by name or at their end."""
    if isinstance(old, dict):
        return all(name in new and is_part_of(value, new[name]) for name, value in old.items())
    return len(old) <= len(new) and all(map(is_part_of, old, new)) if isinstance(old, list) else old == new
