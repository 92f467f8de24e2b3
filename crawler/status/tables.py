"""Sites, blocks, requests and counts, as lines for people."""

from typing import TYPE_CHECKING, Any

from crawler import text
from storage.sites.records import Block

if TYPE_CHECKING:  # `status` and `log` have no other use for the API
    from crawler.api import Site

_SITE_ROW = "{:<32} {:<8} {:>8} {:>9} {:>8}  {:<20}  {}{}"
_MACHINE_CELL = "{:<16}  "
_BLOCK_ROW = "{:<32} {:<8} {:<20}  {}"
BLOCK_HEADING = _BLOCK_ROW.format("WHAT", "KIND", "SINCE", "NOTE")
_REQUEST_ROW = "{:<24}  {:<15} {:>6} {:>8}  {}"
REQUEST_HEADING = _REQUEST_ROW.format("TIME", "ADDRESS", "STATUS", "BYTES", "URL")


def site_heading(is_shared: bool) -> str:
    machine = _MACHINE_CELL.format("MACHINE") * is_shared
    return _SITE_ROW.format("SITE", "STATE", "PAGES", "STORED", "QUEUED", "NEXT VISIT", machine, "LAST ERROR")


def site_line(site: "Site", is_shared: bool) -> str:
    next_visit = text.timestamp(site.next_visit.timestamp()) if site.next_visit else ""
    counts = f"{site.pages:,}", text.size(site.stored_bytes), f"{site.queued:,}"
    machine = _MACHINE_CELL.format(site.machine or "") * is_shared
    return text.printable(
        _SITE_ROW.format(site.site, site.state, *counts, next_visit, machine, site.last_error or "").rstrip()
    )


def block_line(block: Block) -> str:
    return text.printable(_BLOCK_ROW.format(block.what, block.kind, text.timestamp(block.since), block.note).rstrip())


def request_line(record: dict[str, Any]) -> str:
    return _REQUEST_ROW.format(
        record["time"], record["address"], record["status"] or "-", record["bytes"], record["url"]
    )


def site_counts(sites: dict[str, int]) -> str:
    words = {"found": "found out of scope"}
    return ", ".join(f"{count:,} {words.get(state, state)}" for state, count in sites.items() if count) or "none"


def reasons(counts: dict[str, int], most: int | None = None) -> str:
    named = [f"{reason} ({count:,})" for reason, count in counts.items()]
    return text.some_of(named, len(named), most or len(named)) or "none"
