"""The blocks of a page that are still taken for its main text, and how much of them each element holds."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cache
from itertools import accumulate, compress
from operator import mul

from crawler.extract.blocks import Block, Element
from crawler.extract.labels import MAIN, labels_of

Measure = Callable[[Element], float]

MOSTLY_LINKS = 0.7  # the share of links in the text of a menu
_SHORT_LINE = 30  # bytes: a menu's entry, a date or a button's label has fewer
_WEIGHT_OF_ANY_TEXT = 0.1  # so that a page of links or of short lines is not weightless


class Selection:
    def __init__(self, blocks: list[Block], elements: list[Element]) -> None:
        self.blocks, self.elements, self.body = blocks, elements, elements[-1]
        cached_labels_of = cache(labels_of)
        self.labels = {it: labels for it in elements if (labels := cached_labels_of(it.tag, it.attributes))}
        self.is_kept = bytearray([True]) * len(blocks)
        self._sizes, self._link_sizes = [it.size for it in blocks], [it.link_size for it in blocks]
        # A block's weight is how much running text it has.
        self.weights = [max(0, it.size - it.link_size - _SHORT_LINE) + _WEIGHT_OF_ANY_TEXT * it.size for it in blocks]

    def drop(self, element: Element) -> None:
        self.is_kept[element.start : element.end] = bytes(element.end - element.start)

    def kept(self, start: int = 0, end: int | None = None) -> list[int]:
        return list(compress(range(len(self.blocks))[start:end], self.is_kept[start:end]))

    def labelled(self, labels: Iterable[str]) -> list[Element]:
        is_unlabelled = frozenset(labels).isdisjoint
        return [element for element, own in self.labels.items() if not is_unlabelled(own)]

    def holds_any(self, labels: Iterable[str]) -> Callable[[Element], bool]:
        """A test of whether an element has one of the labels, or holds an element that has."""
        spans = sorted((it.start, it.end) for it in self.labelled(labels))

        def test(element: Element) -> bool:
            starting_in_it = range(bisect_left(spans, (element.start,)), bisect_left(spans, (element.end,)))
            return any(spans[it][1] <= element.end for it in starting_in_it)

        return test

    def main(self) -> Element | None:
        marked = self.labelled(MAIN)
        return max(marked, key=self.weight()) if marked else None

    def weight(self) -> Measure:
        return self.measure(self.weights)

    def size(self) -> Measure:
        return self.measure(self._sizes)

    def link_size(self) -> Measure:
        return self.measure(self._link_sizes)

    def measure(self, values: Iterable[float]) -> Measure:
        """Given a value for each block, their sum in an element in constant time, over the blocks that are kept now."""
        sums = [0, *accumulate(map(mul, values, self.is_kept))]
        return lambda element: sums[element.end] - sums[element.start]
