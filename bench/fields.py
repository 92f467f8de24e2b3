"""Scores the export's `detected_language` and `published_at` on public data.

Run `python -m bench.fields`. Languages are those of the translations of Debian's handbook. Dates need a copy of
https://github.com/adbar/htmldate, or of a split of the Web Content Extraction Benchmark (WCXB).
"""

import gzip
import json
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from importlib import import_module
from pathlib import Path

import click
from resiliparse.parse.html import HTMLTree

from bench.nginx import HANDBOOK
from bench.report import print_table
from crawler.extract import language
from crawler.extract.language import detected_language, language_code
from crawler.extract.metadata import published_at, published_locally
from crawler.extract.tree import select
from crawler.web import charsets

MIN_PARAGRAPH_CHARS = 100
_ORIGINAL = "en-US"
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

Labelled = tuple[bytes, object]  # a page, and its date if it has one


@click.command()
@click.option("--handbook", type=_FOLDER, default=HANDBOOK if HANDBOOK.is_dir() else None, help="Its html folder.")
@click.option("--paragraphs", default=200, type=click.IntRange(1), help="The most to take of each translation.")
@click.option("--detector", type=click.Choice(["cld2", "langid"]), help="In place of this platform's.")
@click.option("--htmldate", type=_FOLDER, help="A copy of htmldate's repository.")
@click.option("--wcxb", type=_FOLDER, help="A split of WCXB, with the folders html and ground-truth.")
def main(
    handbook: Path | None, paragraphs: int, detector: str | None, htmldate: Path | None, wcxb: Path | None
) -> None:
    if not (handbook or htmldate or wcxb):
        raise click.ClickException("This needs Debian's debian-handbook, or --htmldate, or --wcxb.")
    if detector:
        language.detector = import_module(f"crawler.extract.{detector}")
    if handbook:
        print_table([["language", "paragraphs", "right", "null", "wrong", "CPU ms"], *_languages(handbook, paragraphs)])
        print()
    rows = []
    if htmldate:
        pages = list(_htmldate_pages(htmldate / "tests"))
        rows += [_dates("htmldate", pages), _dates("  the half not tuned on", pages[1::2])]
    if wcxb:
        rows.append(_dates("WCXB", _wcxb_pages(wcxb)))
    if rows:
        heading = ["dates", "dated pages", "right", "none", "wrong", "by over a day", "undated given one", "CPU ms"]
        print_table([[*heading, "median"], *rows])


def _languages(handbook: Path, most: int) -> Iterator[list[str]]:
    english = set().union(*map(_trigrams, _paragraphs(handbook / _ORIGINAL)))
    total, total_seconds = Counter[str](), 0.0
    for folder in sorted(handbook.iterdir()):
        texts = [it for it in _paragraphs(folder) if len(it) >= MIN_PARAGRAPH_CHARS]
        if folder.name != _ORIGINAL:  # what is untranslated may be from an older edition, so it need not be equal
            texts = [it for it in texts if len((trigrams := _trigrams(it)) & english) <= len(trigrams) / 2]
        if not (texts := texts[:: max(1, len(texts) // most)][:most]):
            continue
        began = time.process_time()
        codes = list(map(detected_language, texts))
        seconds = time.process_time() - began
        truth = language_code(folder.name)
        verdicts = Counter("none" if code is None else "right" if code == truth else "wrong" for code in codes)
        total, total_seconds = total + verdicts, total_seconds + seconds
        yield [folder.name, *_shares(verdicts), f"{seconds / len(texts) * 1e3:.3f}"]
    yield ["all", *_shares(total), f"{total_seconds / total.total() * 1e3:.3f}"]


def _paragraphs(folder: Path) -> list[str]:
    trees = (HTMLTree.parse(file.read_text()) for file in sorted(folder.glob("*.html")))
    return list(dict.fromkeys(" ".join((it.text or "").split()) for tree in trees for it in select(tree, "div.para")))


def _trigrams(text: str) -> set[tuple[str, str, str]]:
    words = re.findall(r"\w+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def _dates(name: str, pages: Iterable[Labelled]) -> list[str]:
    """A label is a day in no stated zone, so the day in UTC and the day in the page's own zone are both right."""
    verdicts, undated, far_off, seconds = Counter[str](), [], 0, []
    for body, label in pages:
        tree = HTMLTree.parse(charsets.read(body, None).text)
        began = time.process_time()
        moment = published_at(tree)
        seconds.append(time.process_time() - began)
        if not isinstance(label, str) or not label:
            undated.append(moment is not None)
        elif moment is None:
            verdicts["none"] += 1
        elif any(it and it.isoformat().startswith(label) for it in (moment, published_locally(tree))):
            verdicts["right"] += 1
        else:
            verdicts["wrong"] += 1
            far_off += abs(moment.date() - date.fromisoformat(f"{label}-01-01"[:10])).days > 1
    costs = (f"{average(seconds) * 1e3:.2f}" for average in (statistics.fmean, statistics.median))
    return [name, *_shares(verdicts), f"{far_off / verdicts.total():.1%}", f"{sum(undated)} of {len(undated)}", *costs]


def _htmldate_pages(tests: Path) -> Iterator[Labelled]:
    for index in ("eval_default.json", "eval_mediacloud_2020.json"):
        for entry in json.loads((tests / index).read_text()).values():
            files = (tests / folder / entry["file"] for folder in ("test_set", "cache", "eval"))
            yield next(filter(Path.exists, files)).read_bytes(), entry["date"]


def _wcxb_pages(split: Path) -> Iterator[Labelled]:
    for file in sorted((split / "ground-truth").glob("*.json")):
        body = gzip.decompress((split / "html" / f"{file.stem}.html.gz").read_bytes())
        yield body, json.loads(file.read_text())["ground_truth"].get("publish_date")


def _shares(verdicts: Counter[str]) -> list[str]:
    return [f"{verdicts.total():,}", *(f"{verdicts[it] / verdicts.total():.1%}" for it in ("right", "none", "wrong"))]


if __name__ == "__main__":
    main()
