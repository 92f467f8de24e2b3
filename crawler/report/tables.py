"""The status and the sites, as lines for people."""

import textwrap
from typing import Any

from crawler import text
from crawler.api import Site
from crawler.report.status import Status

_WIDTH = 80
_LABEL_WIDTH = 12
_SHOWN_SITES = 3
_LIMITS = {
    "workers": "sites are waiting; raise --sites-per-worker or --workers",
    "politeness": "--delay and the caps per address and domain",
    "cpu": "the workers are busy",
    "dns": "sites are waiting for their addresses",
    "network": "waiting for servers to answer",
    "disk": "the workers are waiting for commits",
    "sites": "none is due",
}
WAITS = {
    "dns": "DNS gives no answers, so sites are kept waiting; check the network, or see --dns-upstream.",
    "network": "This machine seems to be offline, so sites are kept waiting; check its network.",
    "disk": "The disk is nearly full, so the crawl waits for room; free some space, or see --min-free-disk.",
}
_SITE_ROW = "{:<32} {:<8} {:>8} {:>9} {:>8}  {:<20}  {}"
SITE_HEADING = _SITE_ROW.format("SITE", "STATE", "PAGES", "STORED", "QUEUED", "NEXT VISIT", "LAST ERROR")
_PROCESS_ROW = "{:<11} {:>7} {:>5} {:>9}  {}"


def status_lines(status: Status) -> list[str]:
    dns, disk, limit = status["dns"], status["disk"], status["limited_by"]
    rate = f", {status['pages_per_second']:,.1f} a second" if status["running"] else ""
    rows = {
        "Pages": f"{status['pages']:,} stored{rate}",
        "Sites": tally(status["sites"]),
        "Errors": reasons(status["errors"]),
        "Skipped": reasons(status["skipped"]),
        "DNS": f"{dns['queries']:,} asked, {dns['hits']:,} answered from the cache",
        "Disk": f"{text.size(disk['used_bytes'])} used, {text.size(disk['free_bytes'])} free",
        "Limited by": limit and not status["waiting_for"] and f"{limit}: {_LIMITS[limit]}",
        "Waiting": WAITS.get(status["waiting_for"]),
    }
    return [line for label, value in rows.items() if value for line in _wrapped(label, value)]


def _wrapped(label: str, value: str) -> list[str]:
    lines = textwrap.wrap(value, _WIDTH - _LABEL_WIDTH, break_on_hyphens=False)
    return [labelled(label if index == 0 else "", line) for index, line in enumerate(lines)]


def labelled(label: str, value: str) -> str:
    return f"{label:<{_LABEL_WIDTH}}{value}"


def process_lines(processes: list[dict[str, Any]]) -> list[str]:
    lines = [_PROCESS_ROW.format("PROCESS", "PID", "CPU", "RSS", "SITES")]
    for process in processes:
        usage = f"{process['cpu_percent']:.0f}%", text.size(process["rss_bytes"])
        sites = some_sites(process["sites"])
        lines.append(_PROCESS_ROW.format(process["role"], process["pid"], *usage, sites).rstrip())
    return lines


def site_line(site: Site) -> str:
    next_visit = text.timestamp(site.next_visit.timestamp()) if site.next_visit else ""
    counts = f"{site.pages:,}", text.size(site.stored_bytes), f"{site.queued:,}"
    return _SITE_ROW.format(site.site, site.state, *counts, next_visit, text.printable(site.last_error or "")).rstrip()


def tally(sites: dict[str, int]) -> str:
    words = {"found": "found out of scope"}
    return ", ".join(f"{count:,} {words.get(state, state)}" for state, count in sites.items() if count) or "none"


def reasons(counts: dict[str, int]) -> str:
    return ", ".join(f"{reason} ({count:,})" for reason, count in counts.items()) or "none"


def some_sites(names: list[str]) -> str:
    return some_of(names, len(names), _SHOWN_SITES)


def some_of(names: list[str], total: int, most: int) -> str:
    shown = names[:most]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")
