"""The crawl's own time, in which sites come due. It never steps, so it may come to differ from the machine's clock."""

import json
from dataclasses import asdict, dataclass

from storage.directory import CrawlDirectory, replace_file


@dataclass(frozen=True, slots=True)
class Timeline:
    reached: float = 0
    ahead: float = 0  # of the machine's clock


def write_timeline(directory: CrawlDirectory, timeline: Timeline) -> None:
    replace_file(directory.clock, json.dumps(asdict(timeline)).encode())


def read_timeline(directory: CrawlDirectory) -> Timeline:
    try:
        stored = json.loads(directory.clock.read_bytes())
        return Timeline(float(stored["reached"]), float(stored["ahead"]))
    except (OSError, ValueError, TypeError, KeyError):
        return Timeline()
