"""The recipe docs/recipes/search_index.py, from a crawl to a search."""

import os
import runpy
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from bench.measure import SITEWALK
from storage.pages.records import Removal
from tests.fixtures import ROOT, answer, stock

RECIPE = Path(__file__).parents[2] / "docs/recipes/search_index.py"
search = runpy.run_path(str(RECIPE))["search"]
WITHOUT_LINKS = f"""
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE);
CREATE VIRTUAL TABLE pages USING fts5 (title, text, tokenize = 'porter unicode61');
INSERT INTO urls VALUES (7, '{ROOT}older');
INSERT INTO pages (rowid, title, text) VALUES (7, 'Older', 'quinces');
"""


def update(folder, *flags, path=str(Path(SITEWALK).parent)):
    line = [sys.executable, "-I", "-S", RECIPE, "update", *flags]  # with the standard library alone
    return subprocess.run(line, cwd=folder, env={"PATH": path, "TMPDIR": folder}, capture_output=True, text=True)


def test_the_index_follows_the_crawl_through_a_kill(tmp_path, capsys):
    def found(query):
        search(tmp_path / "search.db", query)
        output = capsys.readouterr().out
        assert output.replace("\n", "").isprintable()
        return [line.strip().removeprefix(ROOT) for line in output.splitlines()[1::3]]

    crawl = stock(
        tmp_path / "crawl-data",
        answer("first", "<title>\x1b[2JApples</title>red \x9b apples"),
        answer("twin", "<title>\x1b[2JApples</title>red \x9b apples"),
        answer("pears", "green pears AND C++"),
        answer("unlisted", "secret apples", ("Content-Signal", "search=no")),
        *(answer(name, f"<title>{name}</title>blue plums on a tree") for name in ("lonely", "popular", "promoted")),
        answer("moved", "", ("Location", "/popular"), status=301),
        answer("links", "<a href=/moved>damsons</a> <a href=/promoted rel=sponsored>damsons</a>"),
    )
    with closing(sqlite3.connect(tmp_path / "search.db")) as database:
        database.executescript(WITHOUT_LINKS)
    assert update(tmp_path).stdout == "6 added, 0 replaced, 0 removed.\n"
    assert sorted(found("damsons")) == ["links", "popular"] and found("plums")[0] == "popular"
    assert found("quinces") == ["older"]
    assert found("red apple") == ["first"] and found("c++ AND") == found('"pears') == ["pears"]
    for query in "", '"', "NEAR(", "title:", "* -x ^", "a\0b", "\udcff\x1b[2J":
        assert found(query) == []

    stock(crawl, Removal(ROOT + "first", "blocked"), answer("pears", "yellow pears"))
    (killer := tmp_path / "sitewalk").write_text(f'#!/bin/sh\n{SITEWALK} "$@"\nkill -9 $PPID\n')
    killer.chmod(0o755)
    assert update(tmp_path, path=os.fspath(tmp_path)).returncode == -signal.SIGKILL
    assert found("apples") == ["first"]

    assert update(tmp_path, "--no-links").stdout == "1 added, 1 replaced, 1 removed.\n"
    assert (found("apples"), found("yellow"), found("green")) == (["twin"], ["pears"], [])
