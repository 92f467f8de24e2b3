"""The state of a crawl, from its stores, its live file and psutil."""

import time
from contextlib import suppress
from math import inf
from typing import Any

import psutil

from crawler.status.advice import advice
from storage.counters import Counters
from storage.directory import CrawlDirectory
from storage.live import Live, Process
from storage.shards.damage import Damage
from storage.shards.store import PageStore
from storage.sites.postgres.records import Overview
from storage.sites.queue import SiteQueue
from storage.sites.records import State

Status = dict[str, Any]


def status_of(
    directory: CrawlDirectory,
    queue: SiteQueue | Overview,
    pages: PageStore | None,
    live: Live,
    running: bool,
    damage: Damage | None = None,
) -> Status:
    """Of this machine alone, but for the sites. Without `pages` there is no directory."""
    counters, sites = pages.counters(damage) if pages else Counters(), queue.counts()
    counters.add(queue.counters())
    if not running:
        sites = with_none_visiting(sites)
        live = Live(dns_queries=live.dns_queries, dns_hits=live.dns_hits)
    free, used = (directory.free_bytes(), directory.used_bytes()) if pages else (0, 0)
    room = min(free - live.min_free_disk, live.max_disk - used if live.max_disk else inf)
    days_left = max(0, room) / live.disk_growth / 86_400 if live.disk_growth else None
    return {
        "running": running,
        "paused": directory.paused.exists(),
        "running_seconds": round(live.running_seconds),
        "pages": counters.pages,
        "pages_per_second": round(live.pages_per_second, 2),
        "requests_per_second": round(live.requests_per_second, 2),
        "bytes_per_second": round(live.bytes_per_second),
        **yield_of(counters),
        "history": live.history,
        "sites": sites,
        "errors": largest_first(counters.errors),
        "skipped": largest_first(counters.skipped),
        "dns": {"queries": live.dns_queries, "hits": live.dns_hits, "outage": live.dns_is_down},
        "disk": {
            "used_bytes": used,
            "free_bytes": free,
            "days_left": days_left and round(days_left, 4),
        },
        "limited_by": live.limited_by if running and live.waiting_for != "resume" else None,
        "waiting_for": live.waiting_for,
        "advice": advice(live) if running else None,
        "processes": [],
        "coordinator": None,
        "machines": [],
    }


def yield_of(counters: Counters) -> Status:
    share = round(counters.useful / counters.requests, 4) if counters.requests else None
    return {"requests": counters.requests, "useful": counters.useful, "wasted": counters.wasted, "useful_share": share}


def measure(processes: list[Process]) -> list[dict[str, Any]]:
    rows = []
    for process in processes:
        with suppress(psutil.Error):  # it has just exited
            handle = psutil.Process(process.pid)
            seconds = time.monotonic() - process.marked_at if process.marked_at else time.time() - handle.create_time()
            percent = round(100 * max(0, sum(handle.cpu_times()[:2]) - process.cpu_seconds) / max(seconds, 0.5), 1)
            memory = handle.memory_info()
            usage = {"rss_bytes": memory.rss, "memory_bytes": memory.rss - memory.shared, "sites": process.sites}
            rows.append({"role": process.role, "pid": process.pid, "cpu_percent": percent} | usage)
    return rows


def with_none_visiting(sites: dict[State, int]) -> dict[State, int]:
    """A killed crawl leaves sites marked as being visited."""
    return sites | {"waiting": sites["waiting"] + sites["visiting"], "visiting": 0}


def largest_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: -item[1]))
