"""One shard's part of an export: its pages that pass the filters, and their records."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from crawler.export import delivered, duplicates, fields
from crawler.export.link_graph import LinkGraph
from crawler.export.page import Page, page_from, page_record
from crawler.export.request import Export, Tally
from crawler.export.selection import rank_among_duplicates
from crawler.web.urls import origin_of
from storage.db.keys import hash_of, page_key
from storage.pages import records
from storage.pages.records import StoredPage
from storage.shards.changes import Deletion
from storage.shards.damage import Damage
from storage.shards.store import PageStore

if TYPE_CHECKING:
    from crawler.export.extractor import Extractor

Record = dict[str, Any]
OTHER_LANGUAGE = "language"


class ShardExport(Struct):
    """A format reads either its `pages` or its `records`."""

    export: Export
    store: PageStore
    index: int
    extractor: "Extractor | None"
    tally: Tally
    damage: Damage

    def pages(self) -> Iterator[Page]:
        for _, page, _ in self._selected(self.export.extracted_fields):
            self.tally.counts["pages"] += 1
            yield page

    def records(self) -> Iterator[Record]:
        """As --text, --fields, --links and --changes shape them."""
        if self.export.only_changes:
            return self._changes()
        return self._links() if self.export.only_links else self._page_records()

    def entries(self) -> Iterator[bytes]:
        """What --dedupe needs to know of each page."""
        selection = self.export.selection
        wanted = {"text", "canonical"} | ({"detected_language"} if selection.language else set())
        for stored, page, found in self._selected(wanted):
            rank = rank_among_duplicates(stored.page, found["canonical"])
            text = found["text"] if stored.page.is_good else ""  # a redirect or an error tells of its own URL
            yield duplicates.entry(page_key(page.site, page.url), rank, text, near=selection.dedupe == "near")

    def _page_records(self) -> Iterator[Record]:
        for _, page, found in self._selected(self.export.extracted_fields):
            self.tally.counts["pages"] += 1
            yield page_record(page, self.export.fields, found)

    def _links(self) -> Iterator[Record]:
        graph = LinkGraph(self.store, self.damage)
        for _, page, found in self._selected(self.export.extracted_fields):
            for record in graph.records(page.url, found["links"]):
                self.tally.counts["links"] += 1
                yield {name: record[name] for name in self.export.fields}

    def _selected(self, wanted: Collection[str]) -> Iterator[tuple[StoredPage, Page, Record]]:
        """Each with its wanted fields of `fields.TEXT`."""
        with_body = bool(wanted) or not set(self.export.fields) <= set(fields.PAGE)
        for stored in self._chosen(with_body) if self.export.chosen else self._admitted(with_body):
            found = self._extract(page := page_from(stored), wanted)
            if self._has_other_language(found):
                self.tally.counts[OTHER_LANGUAGE] += 1
            else:
                yield stored, page, found

    def _admitted(self, with_body: bool) -> Iterator[StoredPage]:
        selection, shard = self.export.selection, self.store.shard(self.index)
        for_any_purpose = replace(selection, purpose=None)

        def count_refused(page: records.Page) -> None:
            self.tally.counts["refused"] += for_any_purpose.admits(page)

        for site in sorted(selection.site, key=hash_of) or [""]:  # in key order; a shard has no key of another's site
            yield from shard.scan(site, selection.admits, self.damage, selection.unique, count_refused, with_body)

    def _chosen(self, with_body: bool) -> Iterator[StoredPage]:
        assert self.export.chosen
        for key in duplicates.kept_keys(self.export.chosen, self.index):
            if key < (self.damage.resumes_at or b""):
                continue
            stored, self.damage.next_key = None, key + b"\0"
            with self.damage:
                stored = self.store.shard(self.index).page(key, with_body)
            if stored and self.export.selection.admits(stored.page):  # a running crawl may have changed it
                yield stored

    def _changes(self) -> Iterator[Record]:
        hashes, changes = self.export.hashes, self._changes_with_bodies()
        for record in delivered.without_repeats(hashes, changes) if hashes else (it for it, _ in changes):
            self.tally.counts[record["change"]] += 1
            yield record

    def _changes_with_bodies(self) -> Iterator[tuple[Record, bytes]]:
        export, selection = self.export, self.export.selection
        since, until = export.since[self.index] if export.since else None, export.until[self.index]
        page_fields, wanted = tuple(it for it in export.fields if it not in fields.CHANGE), export.extracted_fields
        for it in selection.changes(self.store.shard(self.index), since, until, self.damage):
            if isinstance(it, Deletion):
                yield self._deletion(it), b""
            elif not self._has_other_language(found := self._extract(page := page_from(it.stored), wanted)):
                yield {"change": it.change} | page_record(page, page_fields, found), page.body
            elif since is not None and it.stored.page.has_changed:  # its earlier text may have been delivered
                yield self._deletion(Deletion(page.url, OTHER_LANGUAGE)), b""

    def _deletion(self, deletion: Deletion) -> Record:
        site = {"site": origin_of(deletion.url).site} if "site" in self.export.fields else {}
        return {"change": deletion.change, "url": deletion.url, **site, "reason": deletion.reason}

    def _extract(self, page: Page, wanted: Collection[str]) -> Record:
        return self.extractor.read(page, wanted) if self.extractor and wanted else {}

    def _has_other_language(self, found: Record) -> bool:
        languages = self.export.selection.language
        return bool(languages) and found["detected_language"] not in languages
