"""The records of one export, and a count of what it held."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from crawler.api import Page, page_from
from crawler.report import feed
from crawler.selection import Selection
from storage import records
from storage.errors import DamagedBody
from storage.pages import PageStore

Item = TypeVar("Item")


class Export:
    def __init__(self, store: PageStore, selection: Selection) -> None:
        self.counts = Counter[str]()  # "pages" and "refused", or by kind of change
        self.damage: DamagedBody | None = None  # kept back, so that the output can be finished first
        self._store, self._selection = store, selection

    def pages(self) -> Iterator[Page]:
        selection, for_any_purpose = self._selection, replace(self._selection, purpose=None)

        def count_refused(page: records.Page) -> None:
            self.counts["refused"] += for_any_purpose.admits(page)

        scan = self._store.scan(selection.site, selection.admits, unique=selection.unique, passed_over=count_refused)
        for stored in self._past_damage(scan):
            self.counts["pages"] += 1
            yield page_from(stored)

    def changes(
        self, since: list[int] | None, until: list[int], record_of: Callable[[Page], dict[str, Any]]
    ) -> Iterator[dict[str, Any]]:
        for record in self._past_damage(feed.change_records(self._store, self._selection, since, until, record_of)):
            self.counts[record["change"]] += 1
            yield record

    def _past_damage(self, items: Iterable[Item]) -> Iterator[Item]:
        try:
            yield from items
        except DamagedBody as damage:
            self.damage = damage
