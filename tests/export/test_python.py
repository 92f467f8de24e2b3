"""`Page.extract` and `Crawl.changes`."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import psutil
import pytest
from msgspec.structs import replace

from crawler import CrawlError, open_crawl
from crawler.export import fields
from crawler.json_lines import json_line
from storage.pages import bodies
from storage.pages.records import Removal
from tests.fixtures import GERMAN, ROOT, answer, export, stock
from tests.running import until


def test_a_thread_extracts_what_the_export_does_and_leaves_no_process(tmp_path, monkeypatch):
    page = answer("", f"<title>Fähre</title><p>{GERMAN} <a href=/x>Mehr</a>")
    crawl = stock(tmp_path / "crawl", page, answer("paper", b"%PDF-1.4", kind="application/pdf"))
    (row,) = map(json.loads, export(crawl, "--text", "--language", "de").stdout.splitlines())
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    children = psutil.Process().children()
    with open_crawl(crawl) as opened, ThreadPoolExecutor(1) as thread:
        with pytest.raises(CrawlError, match=r"sitewalk\[pdf\]"):
            thread.submit(opened.get(ROOT + "paper").extract).result()
        thread.submit(opened.get(ROOT).extract).result()
        (idle,) = set(psutil.Process().children()) - set(children)
        idle.kill()
        until(lambda: idle.status() == psutil.STATUS_ZOMBIE)
        contents = thread.submit(opened.get(ROOT).extract).result()
    assert json.loads(json_line(asdict(contents))) == {name: row[name] for name in ("charset", *fields.TEXT)}
    assert contents.title == "Fähre" and set(psutil.Process().children()) <= set(children)


def read(crawl, cursor, **filters):
    with open_crawl(crawl) as opened, opened.changes(cursor, **filters) as changes:
        return [(it.kind, it.url.removeprefix(ROOT), it.page and it.page.body, it.reason) for it in changes]


def test_the_command_and_python_share_a_cursor(tmp_path):
    crawl, cursor = stock(tmp_path / "crawl", answer("a", "1"), answer("b", "2")), tmp_path / "cursor"
    assert read(crawl, cursor, site=ROOT) == [("new", "a", b"1", None), ("new", "b", b"2", None)]
    assert export(crawl, "--changes", cursor, "--site", "a.example").stdout == ""
    stock(crawl, answer("a", "3"), Removal(ROOT + "b", "blocked"))
    assert read(crawl, cursor, site=ROOT) == [("changed", "a", b"3", None), ("deleted", "b", None, "blocked")]
    assert read(crawl, cursor, site=ROOT) == []
    for name, words in (cursor, "made with --site"), (crawl / "lock", "of its own"):
        with pytest.raises(CrawlError, match=words):
            read(crawl, name)


def test_the_cursor_stays_unless_all_was_read_without_an_error(tmp_path):
    crawl, cursor = stock(tmp_path / "crawl", answer("a", "1")), tmp_path / "cursor"
    with open_crawl(crawl) as opened:
        with opened.changes(cursor) as changes:
            next(changes)
            (lock,) = (it.fd for it in psutil.Process().open_files() if it.path.endswith("cursor.next"))
            inherited = os.dup(lock)  # as by a fork
        with pytest.raises(OSError, match="indexer"), opened.changes(cursor) as changes:
            assert len(list(changes)) == 1
            raise OSError("the indexer is down")
        os.close(inherited)
    stock(crawl, replace(answer("spoilt", "right"), body=bodies.compress(b"wrong")))
    with open_crawl(crawl) as opened, opened.changes(cursor) as changes, pytest.raises(CrawlError, match="damaged"):
        list(changes)
    assert not os.path.exists(cursor)
