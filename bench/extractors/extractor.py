"""Runs extractors of main text over pages, and times them."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

Extractors = dict[str, Callable[[str], str | None]]  # by name; each is given HTML, so parsing is timed too
Truth = TypeVar("Truth")

# Turns at every page would leave each with the other's data in the CPU's caches, and one turn each would put a
# change in the machine's load on only one of them.
_PAGES_A_TURN = 25


def run(extractors: Extractors, pages: Iterable[tuple[str, Truth]]) -> Iterator[tuple[str, str, Truth, float]]:
    """For each page and extractor: its name, the text that it found, the page's truth, and CPU milliseconds."""
    unread = iter(pages)
    while batch := list(islice(unread, _PAGES_A_TURN)):
        for name, extract in extractors.items():
            for html, truth in batch:
                began = time.process_time()
                text = extract(html) or ""
                yield name, text, truth, (time.process_time() - began) * 1e3
