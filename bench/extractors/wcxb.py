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

from bench.extractors.extractor import Extractors, Timed
from bench.extractors.words import words_in
from bench.report import print_table


@dataclass(slots=True)
class Score:
    pages: list[tuple[float, float, float, float]] = field(default_factory=list)

    def add(self, found: Counter[str], truth: Counter[str], cpu_seconds: float) -> None:
        if shared := (found & truth).total():
            precision, recall = shared / found.total(), shared / truth.total()
            self.pages.append((precision, recall, 2 * precision * recall / (precision + recall), cpu_seconds))
        else:
            is_right = not found and not truth
            self.pages.append((is_right, is_right, is_right, cpu_seconds))

    def cells(self) -> list[str]:
        *shares, cpu_seconds = map(fmean, zip(*self.pages, strict=True))
        return [str(len(self.pages)), *(f"{it:.3f}" for it in shares), f"{cpu_seconds * 1e3:.2f}"]


def compare(extractors: Extractors, checkout: Path, split: str, every: int) -> None:
    timed = {name: Timed(extract) for name, extract in extractors.items()}
    scores: dict[tuple[str, str], Score] = defaultdict(Score)
    for file in sorted((checkout / split / "ground-truth").glob("*.json"))[::every]:
        record = json.loads(file.read_bytes())
        truth = words_in(record["ground_truth"].get("main_content") or "")
        html = gzip.decompress((checkout / split / "html" / f"{file.stem}.html.gz").read_bytes())
        for name, extract in timed.items():
            found = words_in(extract(html.decode(errors="replace")))
            for page_type in "all", _page_type(record):
                scores[page_type, name].add(found, truth, extract.cpu_seconds[-1])
    rows = ([f"{page_type}: {name}", *score.cells()] for (page_type, name), score in sorted(scores.items()))
    print_table([[f"WCXB {split}", "pages", "precision", "recall", "F1", "CPU ms a page"], *rows])


def _page_type(record: dict[str, Any]) -> str:
    stated = (record.get("_internal") or {}).get("page_type") or {}
    name = stated if isinstance(stated, str) else stated.get("primary", "article")
    return "collection" if name == "category" else name
