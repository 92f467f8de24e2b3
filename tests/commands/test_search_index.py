"""The recipe docs/recipes/search_index.py, from a crawl to a search."""

import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

from bench.measure import SITEWALK
from storage.pages.records import Removal
from tests.fixtures import ROOT, answer, stock

RECIPE = Path(__file__).parents[2] / "docs/recipes/search_index.py"
search = runpy.run_path(str(RECIPE))["search"]


def update(folder, path=str(Path(SITEWALK).parent)):
    line = [sys.executable, "-I", "-S", RECIPE, "update"]  # with the standard library alone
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
    )
    assert update(tmp_path).stdout == "2 added, 0 replaced, 0 removed.\n"
    assert found("red apple") == ["first"] and found("c++ AND") == found('"pears') == ["pears"]
    for query in "", '"', "NEAR(", "title:", "* -x ^", "a\0b", "\udcff\x1b[2J":
        assert found(query) == []

    stock(crawl, Removal(ROOT + "first", "blocked"), answer("pears", "yellow pears"))
    (killer := tmp_path / "sitewalk").write_text(f'#!/bin/sh\n{SITEWALK} "$@"\nkill -9 $PPID\n')
    killer.chmod(0o755)
    assert update(tmp_path, os.fspath(tmp_path)).returncode == -signal.SIGKILL
    assert found("apples") == ["first"]

    assert update(tmp_path).stdout == "1 added, 1 replaced, 1 removed.\n"
    assert (found("apples"), found("yellow"), found("green")) == (["twin"], ["pears"], [])
