"""The state of a crawl, from its stores, its live file and psutil."""

import time
from contextlib import suppress
from typing import Any

import psutil

from storage.directory import CrawlDirectory
from storage.live import Live, Process
from storage.pages import PageStore
from storage.sites.local import LocalSiteQueue

CPU_SAMPLE_SECONDS = 0.25

Status = dict[str, Any]


def stored_status(
    directory: CrawlDirectory, queue: LocalSiteQueue, pages: PageStore, live: Live, *, running: bool
) -> Status:
    counters, sites = pages.counters(), queue.counts()
    counters.add(queue.counters())
    if not running:  # a killed crawl leaves sites marked as being visited
        sites["waiting"], sites["visiting"] = sites["waiting"] + sites["visiting"], 0
    return {
        "running": running,
        "pages": counters.pages,
        "pages_per_second": round(live.pages_per_second, 2) if running else 0,
        "sites": sites,
        "errors": _largest_first(counters.errors),
        "skipped": _largest_first(counters.skipped),
        "dns": {"queries": live.dns_queries, "hits": live.dns_hits, "outage": running and live.dns_is_down},
        "disk": {"used_bytes": directory.used_bytes(), "free_bytes": directory.free_bytes()},
        "limited_by": live.limited_by if running else None,
        "waiting_for": live.waiting_for if running else None,
        "processes": [],
    }


def measure(processes: list[Process]) -> list[dict[str, Any]]:
    watched = []
    for process in processes:
        with suppress(psutil.Error):  # it has just exited
            handle = psutil.Process(process.pid)
            handle.cpu_percent()
            watched.append((process, handle))
    time.sleep(CPU_SAMPLE_SECONDS if watched else 0)
    rows = []
    for process, handle in watched:
        with suppress(psutil.Error):
            usage = {"cpu_percent": handle.cpu_percent(), "rss_bytes": handle.memory_info().rss}
            rows.append({"role": process.role, "pid": process.pid, **usage, "sites": process.sites})
    return rows


def _largest_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: -item[1]))
