"""What an export has gained, changed or lost between two sequence numbers of a shard.

A page is listed under each of its marks and under its last change, and is reported at the first of these in the span.
A mark stays where it is, so a crawl that changes the page meanwhile neither hides it nor repeats it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from storage.keys import number
from storage.records import MAX_MARKS, Mark
from storage.shard import Shard, StoredPage

Objection = Callable[[int, list[str]], str | None]  # why the export leaves out a page with this status and these wishes
_NOT_YET = "not fetched yet"


@dataclass(frozen=True, slots=True)
class Upsert:
    change: Literal["new", "changed"]
    stored: StoredPage


@dataclass(frozen=True, slots=True)
class Deletion:
    url: str
    reason: str


def changes(
    shard: Shard, site_key: bytes, since: int | None, until: int, objection: Objection
) -> Iterator[Upsert | Deletion]:
    """With no `since`, the reader holds nothing. An empty `site_key` stands for all sites."""
    start = since or 0
    for row, key in shard.environment.scan(shard.tables.changes, start=number(start + 1)):
        if (sequence := int.from_bytes(row)) > until:
            return
        record = shard.page_or_gone(key) if key.startswith(site_key) else None
        if not record or sequence != min(it for it in record.sequences if it > start):
            continue
        reasons = _reasons(record.marks, start, until, objection)
        if reasons[-1]:
            # Even if it came and went within the span: an export that was killed may have handed it over.
            if since is not None and None in reasons:
                yield Deletion(record.url, reasons[-1])
        elif (stored := shard.page(key)) and not objection(stored.page.status, stored.page.wishes):
            yield Upsert("changed" if start and not reasons[0] else "new", stored)


def _reasons(marks: list[Mark], start: int, until: int, objection: Objection) -> list[str | None]:
    """Why the page was out of the export, or None while it was in: at the start, then at each mark in the span."""
    reasons = [None if len(marks) == MAX_MARKS else _NOT_YET]  # its forgotten past may have been anything
    for mark in marks:
        reason = mark.removed_for or objection(mark.status, mark.wishes)
        if mark.sequence <= start:
            reasons = [reason]
        elif mark.sequence <= until:
            reasons.append(reason)
    return reasons
