"""What a running crawl says about itself, for `status`. It stays behind as the last word of the last run."""

from typing import Literal

from msgspec import Struct, json

from storage.directory import CrawlDirectory
from storage.files import replace_file
from storage.sites.postgres.records import Overview

HISTORY_STEP_SECONDS, HISTORY_STEPS = 2, 90
SlotsBound = Literal["setting", "files", "memory", "cpu", "answers", "limit"]


class Process(Struct):
    role: str
    pid: int
    sites: list[str] = []
    cpu_seconds: float = 0  # that it had used by `marked_at`
    marked_at: float = 0  # a few seconds ago by the monotonic clock, or 0 for its birth


class Live(Struct):
    running_seconds: float = 0
    pages: int = 0
    requests: int = 0
    received_bytes: int = 0
    pages_per_second: float = 0
    requests_per_second: float = 0
    bytes_per_second: float = 0
    history: list[float] = []  # of the pages per second
    disk_growth: float = 0  # in bytes a second
    min_free_disk: int = 0
    max_disk: int | None = None
    dns_queries: int = 0
    dns_hits: int = 0
    dns_is_down: bool = False
    waiting_for: str | None = None  # "dns", "network", "proxy", "address", "disk", "coordinator" or "resume"
    trouble: str | None = None  # with the coordinator
    egress_trouble: str | None = None  # with the proxy or the source address
    limited_by: str = "sites"
    is_crowded: bool = False  # sites wait for room under a cap
    cores: int = 1
    blocks_obeyed: int | None = None  # their version; None while there are no workers
    processes: list[Process] = []
    overview: Overview | None = None  # of a shared crawl, for when its coordinator is away
    rate: float | None = None
    slots_bound: SlotsBound | None = None  # what keeps --rate from visiting more sites at once


def write_live(directory: CrawlDirectory, live: Live) -> None:
    replace_file(directory.live, json.encode(live), durable=False)


def read_live(directory: CrawlDirectory) -> Live:
    try:
        return json.decode(directory.live.read_bytes(), type=Live)
    except (OSError, ValueError):  # it is not synced, so a power cut may leave anything
        return Live()
