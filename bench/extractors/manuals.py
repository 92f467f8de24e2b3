"""Debian's manuals, whose templates say which part of a page is its content."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from bench import nginx
from bench.extractors.extractor import Extractors, run
from bench.extractors.words import words_in
from bench.report import print_table

_BLOCKS = "p, div, li, dt, dd, td, th, pre, br, h1, h2, h3, h4, h5, h6"


class Manual(NamedTuple):
    root: Path
    container: str
    furniture: str  # within the container


MANUALS = {
    "PostgreSQL": Manual(nginx.MANUALS["postgresql"], "body", ".navheader, .navfooter"),
    "Python": Manual(nginx.MANUALS["python"], "div.body", ".headerlink"),
    "Handbook": Manual(nginx.HANDBOOK / "en-US", "body", "#banner, p#title, .docnav"),
}


class Truth(NamedTuple):
    words: Counter[str]
    headings: list[str]
    code: list[str]


@dataclass(slots=True)
class Score:
    """Each list has a share for each page, or a 0 or 1 for each heading or block of code."""

    precision: list[float] = field(default_factory=list)
    recall: list[float] = field(default_factory=list)
    headings: list[float] = field(default_factory=list)
    code: list[float] = field(default_factory=list)
    empty: int = 0
    cpu_ms: float = 0

    def add(self, text: str, truth: Truth) -> None:
        words, letters = words_in(text), _letters(text)
        shared = (words & truth.words).total()
        self.empty += not words
        self.precision += [shared / words.total()] if words else []
        self.recall.append(shared / truth.words.total())
        self.headings += [heading in letters for heading in truth.headings]
        self.code += [block in letters for block in truth.code]

    def cells(self) -> list[str]:
        shares = (f"{sum(it) / max(1, len(it)):.1%}" for it in (self.precision, self.recall, self.headings, self.code))
        return [*shares, str(self.empty), f"{self.cpu_ms / len(self.recall):.2f}"]


def compare(extractors: Extractors, every: int) -> None:
    for title, manual in MANUALS.items():
        htmls = map(Path.read_text, sorted(manual.root.rglob("*.html"))[::every])
        pages = [(html, truth) for html in htmls if (truth := _truth(html, manual)).words]
        scores = {name: Score() for name in extractors}
        for name, text, truth, cpu_ms in run(extractors, pages):
            scores[name].add(text, truth)
            scores[name].cpu_ms += cpu_ms
        heading = [f"{title}, {len(pages):,} pages", "precision", "recall", "headings", "code", "empty"]
        print_table([[*heading, "CPU ms a page"], *([name, *score.cells()] for name, score in scores.items())])
        print()


def _truth(html: str, manual: Manual) -> Truth:
    if not (container := LexborHTMLParser(html).css_first(manual.container)):
        return Truth(Counter(), [], [])
    for node in container.css(f"script, style, {manual.furniture}"):
        node.decompose()
    for node in container.css(_BLOCKS):
        node.insert_before(" ")
        node.insert_after(" ")
    headings, code = ([_letters(it.text()) for it in container.css(tags)] for tags in ("h1, h2, h3, h4, h5, h6", "pre"))
    return Truth(words_in(container.text()), headings, code)


def _letters(text: str) -> str:
    """Without spacing and punctuation, so that an extractor's own markup does not count against it."""
    return "".join(re.findall(r"\w+", text))
