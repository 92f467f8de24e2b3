"""Zyte's article extraction benchmark (MIT): news and blog pages, each with its article's body.

https://github.com/scrapinghub/article-extraction-benchmark. As in its evaluate.py, runs of four words are compared,
precision and recall are means over pages, and F1 is that of the two means. No rule was tuned on these pages.
"""

import gzip
import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, harmonic_mean

from bench.extractors.extractor import Extractors, run
from bench.report import print_table

_RUN_WORDS = 4


def compare(extractors: Extractors, checkout: Path, every: int) -> None:
    truths = sorted(json.loads((checkout / "ground-truth.json").read_bytes()).items())[::every]
    pages = ((gzip.decompress((checkout / f"html/{key}.html.gz").read_bytes()).decode(), it) for key, it in truths)
    precisions, recalls, costs = (defaultdict[str, list[float]](list) for _ in range(3))
    for name, text, record, cpu_ms in run(extractors, pages):
        found, truth = _runs(text), _runs(record["articleBody"])
        shared = (found & truth).total()
        precisions[name] += [shared / found.total()] if found else []
        recalls[name] += [shared / truth.total()] if truth else []
        costs[name].append(cpu_ms)
    rows = [[f"{len(truths)} articles", "precision", "recall", "F1", "CPU ms a page"]]
    for name in extractors:
        means = [fmean(precisions[name]), fmean(recalls[name])]
        rows.append([name, *(f"{it:.3f}" for it in (*means, harmonic_mean(means))), f"{fmean(costs[name]):.2f}"])
    print_table(rows)


def _runs(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + _RUN_WORDS]) for at in range(max(1, len(words) - _RUN_WORDS + 1)) if words)
