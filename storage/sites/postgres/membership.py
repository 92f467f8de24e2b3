"""The file by which a crawl directory belongs to a shared crawl. It holds no password."""

import json
from dataclasses import asdict, dataclass

from storage.directory import CrawlDirectory, replace_file
from storage.errors import StorageError


@dataclass(frozen=True, slots=True)
class Membership:
    url: str  # of the coordinator, as last given
    crawl: str  # the random name of the shared crawl
    machine: str  # and that of this directory


def write_membership(directory: CrawlDirectory, membership: Membership) -> None:
    replace_file(directory.membership, json.dumps(asdict(membership), indent=2).encode() + b"\n")


def read_membership(directory: CrawlDirectory) -> Membership | None:
    try:
        stored = json.loads(directory.membership.read_bytes())
        return Membership(str(stored["url"]), str(stored["crawl"]), str(stored["machine"]))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError, KeyError, RecursionError):
        raise StorageError(f"{directory.membership} is damaged; restore it from a copy.") from None
