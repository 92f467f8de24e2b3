"""The evaluation pages of trafilatura, by Adrien Barbaresi and others (Apache-2.0): mostly articles, many in German.

https://github.com/adbar/trafilatura. Each page has snippets that its text must hold and snippets that it must not. As
in its tests/evaluate.py, they are counted over all pages, with white space collapsed.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from bench.extractors.extractor import Extractors, run
from bench.report import print_table


@dataclass(slots=True)
class Score:
    wanted: int = 0
    wanted_found: int = 0
    unwanted_found: int = 0
    cpu_ms: float = 0

    def add(self, text: str, wanted: list[str], unwanted: list[str]) -> None:
        text = _collapsed(text)
        self.wanted += len(wanted)
        self.wanted_found += sum(_collapsed(it) in text for it in wanted)
        self.unwanted_found += sum(_collapsed(it) in text for it in unwanted)

    def cells(self) -> list[str]:
        right, found = self.wanted_found, self.wanted_found + self.unwanted_found
        return [f"{it:.3f}" for it in (right / max(1, found), right / self.wanted, 2 * right / (found + self.wanted))]


def compare(extractors: Extractors, checkout: Path, every: int) -> None:
    from trafilatura.utils import decode_file

    tests = checkout / "tests"
    pages = list(json.loads((tests / "evaldata.json").read_bytes()).values())[::every]
    folders = tests / "cache", tests / "eval"
    files = (next(filter(Path.is_file, (it / page["file"] for it in folders))) for page in pages)
    htmls = (decode_file(file.read_bytes()) for file in files)
    scores = {name: Score() for name in extractors}
    for name, text, page, cpu_ms in run(extractors, zip(htmls, pages, strict=True)):
        scores[name].add(text, page["with"], page["without"])
        scores[name].cpu_ms += cpu_ms
    rows = ([name, *score.cells(), f"{score.cpu_ms / len(pages):.2f}"] for name, score in scores.items())
    print_table([[f"trafilatura's {len(pages):,} pages", "precision", "recall", "F1", "CPU ms a page"], *rows])


def _collapsed(text: str) -> str:
    return " ".join(text.split())
