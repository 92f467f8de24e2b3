"""WCXB, the Web Content Extraction Benchmark of Murrough Foley (CC-BY-4.0): pages of seven types, with their text.

https://github.com/Murrough-Foley/web-content-extraction-benchmark. As in its evaluate.py, words are compared as bags,
and each figure is the mean over pages.
"""

import gzip
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from bench.extractors.extractor import Extractors, run
from bench.extractors.words import words_in
from bench.report import print_table


@dataclass(slots=True)
class Score:
    pages: list[tuple[float, float, float, float]] = field(default_factory=list)

    def add(self, found: Counter[str], truth: Counter[str], cpu_ms: float) -> None:
        if shared := (found & truth).total():
            precision, recall = shared / found.total(), shared / truth.total()
            self.pages.append((precision, recall, 2 * precision * recall / (precision + recall), cpu_ms))
        else:
            is_right = not found and not truth
            self.pages.append((is_right, is_right, is_right, cpu_ms))

    def cells(self) -> list[str]:
        *shares, cpu_ms = map(fmean, zip(*self.pages, strict=True))
        return [str(len(self.pages)), *(f"{it:.3f}" for it in shares), f"{cpu_ms:.2f}"]


def compare(extractors: Extractors, checkout: Path, split: str, every: int) -> None:
    scores: dict[tuple[str, str], Score] = defaultdict(Score)
    files = sorted((checkout / split / "ground-truth").glob("*.json"))[::every]
    for name, text, record, cpu_ms in run(extractors, map(_page, files)):
        found, truth = words_in(text), words_in(record["ground_truth"].get("main_content") or "")
        for page_type in "all", _page_type(record):
            scores[page_type, name].add(found, truth, cpu_ms)
    rows = ([f"{page_type}: {name}", *score.cells()] for (page_type, name), score in sorted(scores.items()))
    print_table([[f"WCXB {split}", "pages", "precision", "recall", "F1", "CPU ms a page"], *rows])


def _page(truth: Path) -> tuple[str, dict[str, Any]]:
    html = gzip.decompress((truth.parent.parent / "html" / f"{truth.stem}.html.gz").read_bytes())
    return html.decode(errors="replace"), json.loads(truth.read_bytes())


def _page_type(record: dict[str, Any]) -> str:
    stated = (record.get("_internal") or {}).get("page_type") or {}
    name = stated if isinstance(stated, str) else stated.get("primary", "article")
    return "collection" if name == "category" else name
