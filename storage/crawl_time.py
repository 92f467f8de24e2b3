"""The crawl's own time, in which sites come due. It never steps, so it may come to differ from the machine's clock."""

from msgspec import Struct, json

from storage.directory import CrawlDirectory
from storage.files import replace_file


class Timeline(Struct, frozen=True):
    reached: float = 0
    ahead: float = 0  # of the machine's clock


def write_timeline(directory: CrawlDirectory, timeline: Timeline) -> None:
    replace_file(directory.clock, json.encode(timeline))


def read_timeline(directory: CrawlDirectory) -> Timeline:
    try:
        return json.decode(directory.clock.read_bytes(), type=Timeline)
    except (OSError, ValueError):
        return Timeline()
