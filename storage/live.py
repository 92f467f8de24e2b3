"""What a running crawl says about itself, for `status`. It stays behind as the last word of the last run."""

import json
from dataclasses import asdict, dataclass, field

from storage.directory import CrawlDirectory, replace_file


@dataclass(slots=True)
class Process:
    role: str
    pid: int
    sites: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Live:
    started_at: float = 0
    pages_per_second: float = 0
    dns_queries: int = 0
    dns_hits: int = 0
    dns_is_down: bool = False
    waiting_for: str | None = None  # "dns", "network" or "disk"
    limited_by: str = "sites"
    processes: list[Process] = field(default_factory=list)


def write_live(directory: CrawlDirectory, live: Live) -> None:
    replace_file(directory.live, json.dumps(asdict(live)).encode(), durable=False)


def read_live(directory: CrawlDirectory) -> Live:
    try:
        live = json.loads(directory.live.read_bytes())
        return Live(**live | {"processes": [Process(**process) for process in live["processes"]]})
    except (OSError, ValueError, TypeError, KeyError):  # it is not synced, so a power cut may leave anything
        return Live()
