"""What an export has gained, changed or lost between two sequence numbers of a shard.

A page is listed under each of its marks and under its last change, and is reported at the first of these in the span.
A mark stays where it is, so a crawl that changes the page meanwhile neither hides it nor repeats it.

Without duplicates, a body belongs to the first of its pages that the export admits, so one page's change can let its
duplicate in or put it out. The writer cannot know which, since that depends on the export. It *relists* the next one
under a new sequence number, and the reader walks on from there.
"""

from collections.abc import Callable, Collection, Iterator
from itertools import chain
from typing import Literal

from msgspec import Struct

from storage.db.keys import HASH_BYTES, hash_of, number
from storage.pages.records import MAX_MARKS, Mark, Page, StoredPage, Tombstone
from storage.shards.damage import Damage
from storage.shards.shard import Shard

Exclusion = Callable[[int, list[str], bool], str | None]  # why the export leaves out a page of this `Page.standing`
DUPLICATE = "duplicate"
_NOT_YET = "not fetched yet"


class Upsert(Struct, frozen=True):
    change: Literal["new", "changed"]
    stored: StoredPage


class Deletion(Struct, frozen=True):
    url: str
    reason: str
    change: str = "deleted"


class Span(Struct, frozen=True):
    shard: Shard
    since: int | None  # None if the reader holds nothing
    until: int
    exclusion: Exclusion
    unique: bool = False

    def changes(self, site_keys: Collection[bytes], damage: Damage) -> Iterator[Upsert | Deletion]:
        """Of these sites or, if there are none, of all."""
        for row, key in damage.scan(self.shard.environment, "changes", start=number(self._start + 1)):
            if (sequence := int.from_bytes(row)) > self.until:
                return
            change = None
            with damage:
                change = self._change_at(sequence, key) if not site_keys or key[:HASH_BYTES] in site_keys else None
            if change:
                yield change

    @property
    def _start(self) -> int:
        return self.since or 0

    def _change_at(self, sequence: int, key: bytes) -> Upsert | Deletion | None:
        record = self.shard.page_or_gone(key)
        if record and sequence == min((it for it in record.own_sequences if it > self._start), default=None):
            return self._own_change(key, record)
        if self.unique and isinstance(record, Page) and sequence == record.relisted:
            return self._change_of_duplicate(key[:HASH_BYTES], record)
        return None

    def _own_change(self, key: bytes, record: Page | Tombstone) -> Upsert | Deletion | None:
        reasons = _reasons(record.marks, self._start, self.until, self.exclusion)
        if reasons[-1]:
            # Even if it came and went within the span: an export that was killed may have handed it over.
            return self._deletion(record, reasons[-1]) if None in reasons else None
        if self.unique and isinstance(record, Page):
            is_duplicate, is_relisted = self._look_back(key[:HASH_BYTES], record)
            if is_duplicate:
                was_admitted_before = None in reasons[:-1] or record.sequence != record.marks[-1].sequence
                return self._deletion(record, DUPLICATE) if was_admitted_before or is_relisted else None
        return self._upsert(key, "changed" if self._start and not reasons[0] else "new")

    def _change_of_duplicate(self, site_key: bytes, relisted: Page) -> Upsert | Deletion | None:
        """Only the first admitted page from the relisted one on can have come in or gone out."""
        for page in chain([relisted], self.shard.duplicates(site_key, relisted, later=True)):
            if page is not relisted and page.relisted > self._start:
                break  # that relisting leads to the same page
            if self._admits(page):
                if page.sequence > self._start:
                    break  # it is told as a change of its own
                is_duplicate, key = self._look_back(site_key, page)[0], site_key + hash_of(page.url)
                return self._deletion(page, DUPLICATE) if is_duplicate else self._upsert(key, "new")
        return None

    def _look_back(self, site_key: bytes, page: Page) -> tuple[bool, bool]:
        """Whether an earlier duplicate is admitted, and whether a relisting since the start leads to this page."""
        is_relisted = page.relisted > self._start
        for duplicate in self.shard.duplicates(site_key, page, later=False):
            if self._admits(duplicate):
                return True, is_relisted
            is_relisted |= duplicate.relisted > self._start
        return False, is_relisted

    def _admits(self, page: Page) -> bool:
        return not self.exclusion(*page.standing)

    def _upsert(self, key: bytes, change: Literal["new", "changed"]) -> Upsert | None:
        stored = self.shard.page(key)
        return Upsert(change, stored) if stored and self._admits(stored.page) else None

    def _deletion(self, record: Page | Tombstone, reason: str) -> Deletion | None:
        return None if self.since is None else Deletion(record.url, reason)


def _reasons(marks: list[Mark], start: int, until: int, exclusion: Exclusion) -> list[str | None]:
    """Why the page was out of the export, or None while it was in: at the start, then at each mark in the span."""
    reasons = [None if len(marks) == MAX_MARKS else _NOT_YET]  # its forgotten past may have been anything
    for mark in marks:
        reason = mark.removed_for or exclusion(mark.status, mark.directives, mark.soft_404)
        if mark.sequence <= start:
            reasons = [reason]
        elif mark.sequence <= until:
            reasons.append(reason)
    return reasons
