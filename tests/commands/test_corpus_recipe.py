"""The commands of docs/recipes/corpus.md, as they stand there."""

import os
import re
import subprocess
from pathlib import Path

from bench.measure import SITEWALK
from tests.fixtures import FRENCH, GERMAN, answer, stock

RECIPE = (Path(__file__).parents[2] / "docs/recipes/corpus.md").read_text()


def test_the_corpus_has_each_german_text_once(tmp_path, monkeypatch, capsys):
    shell, python = re.findall(r"```\w+\n(.*?)```", RECIPE, re.DOTALL)
    text, mirror = " ".join([GERMAN] * 3), "http://mirror.example/"
    stock(tmp_path / "crawl-data", answer("de", text), answer("fr", FRENCH * 3))
    stock(tmp_path / "crawl-data", answer("", f"<nav>Menü</nav><p>{text}", root=mirror), root=mirror)
    monkeypatch.chdir(tmp_path)
    subprocess.run(["sh", "-ec", shell], env={"PATH": f"{Path(SITEWALK).parent}:{os.defpath}"}, check=True)
    exec(python, {})
    assert capsys.readouterr().out == f"[(1, {len(text)})]\n"
