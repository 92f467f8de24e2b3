"""What a running crawl says about itself, for `status`. It stays behind as the last word of the last run."""

import json
from dataclasses import dataclass, field
from typing import Any

from storage.directory import CrawlDirectory, replace_file

HISTORY_STEP_SECONDS, HISTORY_STEPS = 2, 90


@dataclass
class Process:
    role: str
    pid: int
    sites: list[str] = field(default_factory=list)
    cpu_seconds: float = 0  # that it had used by `marked_at`
    marked_at: float = 0  # a few seconds ago by the monotonic clock, or 0 for its birth


@dataclass
class Live:
    running_seconds: float = 0
    pages: int = 0
    requests: int = 0
    received_bytes: int = 0
    pages_per_second: float = 0
    requests_per_second: float = 0
    bytes_per_second: float = 0
    history: list[float] = field(default_factory=list)  # of the pages per second
    disk_growth: float = 0  # in bytes a second
    min_free_disk: int = 0
    dns_queries: int = 0
    dns_hits: int = 0
    dns_is_down: bool = False
    waiting_for: str | None = None  # "dns", "network", "disk", "coordinator" or "resume"
    trouble: str | None = None  # with the coordinator
    limited_by: str = "sites"
    is_crowded: bool = False  # sites wait for a place
    cores: int = 1
    blocks_obeyed: int | None = None  # their version; None while there are no workers
    processes: list[Process] = field(default_factory=list)
    overview: dict[str, Any] | None = None  # of a shared crawl, for when its coordinator is away


def write_live(directory: CrawlDirectory, live: Live) -> None:
    replace_file(directory.live, json.dumps(live, default=vars).encode(), durable=False)


def read_live(directory: CrawlDirectory) -> Live:
    try:
        live = json.loads(directory.live.read_bytes())
        return Live(**live | {"processes": [Process(**process) for process in live["processes"]]})
    except (OSError, ValueError, TypeError, KeyError):  # it is not synced, so a power cut may leave anything
        return Live()
