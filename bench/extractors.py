"""Compares extractors of main text on Debian's manuals, whose templates say which part of a page is its content.

Run `python -m bench.extractors`, after `pip install trafilatura`.
"""

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import click
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree
from selectolax.lexbor import LexborHTMLParser

from bench import nginx
from bench.report import print_table
from crawler.extract.main_text import main_text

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
    cpu_seconds: float = 0

    def add(self, extract: Callable[[str], str | None], html: str, truth: Truth) -> None:
        began = time.process_time()
        text = extract(html) or ""
        self.cpu_seconds += time.process_time() - began
        words, letters = _words(text), _letters(text)
        shared = (words & truth.words).total()
        self.empty += not words
        self.precision += [shared / words.total()] if words else []
        self.recall.append(shared / truth.words.total())
        self.headings += [heading in letters for heading in truth.headings]
        self.code += [block in letters for block in truth.code]

    def cells(self) -> list[str]:
        shares = (f"{sum(it) / max(1, len(it)):.1%}" for it in (self.precision, self.recall, self.headings, self.code))
        return [*shares, str(self.empty), f"{self.cpu_seconds / len(self.recall) * 1e3:.2f}"]


@click.command()
@click.option("--every", default=1, type=click.IntRange(1), help="Take only each nth page.")
def main(every: int) -> None:
    if not (find_spec("trafilatura") and all(manual.root.is_dir() for manual in MANUALS.values())):
        raise click.ClickException(
            "This needs `pip install trafilatura`, and Debian's postgresql-doc-15 python3.11-doc debian-handbook."
        )
    import trafilatura

    extractors: dict[str, Callable[[str], str | None]] = {
        "trafilatura": trafilatura.extract,
        "trafilatura, favor_recall": partial(trafilatura.extract, favor_recall=True),
        "resiliparse, main_content": partial(extract_plain_text, main_content=True, list_bullets=False),
        "sitewalk": lambda html: main_text(HTMLTree.parse(html)),
    }
    print(f"trafilatura {version('trafilatura')}, resiliparse {version('resiliparse')}")
    for name, manual in MANUALS.items():
        scores, pages = {extractor: Score() for extractor in extractors}, 0
        for file in sorted(manual.root.rglob("*.html"))[::every]:
            html = file.read_text()
            if (truth := _truth(html, manual)).words:
                pages += 1
                for extractor, extract in extractors.items():
                    scores[extractor].add(extract, html, truth)
        heading = [f"{name}, {pages:,} pages", "precision", "recall", "headings", "code", "empty", "CPU ms a page"]
        print_table([heading, *([extractor, *score.cells()] for extractor, score in scores.items())])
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
    return Truth(_words(container.text()), headings, code)


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.lower()))


def _letters(text: str) -> str:
    """Without spacing and punctuation, so that an extractor's own markup does not count against it."""
    return "".join(re.findall(r"\w+", text))


if __name__ == "__main__":
    main()
