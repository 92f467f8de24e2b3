"""The file by which a crawl directory belongs to a shared crawl. It holds no password."""

from msgspec import Struct, json

from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.files import replace_file


class Membership(Struct, frozen=True):
    url: str  # of the coordinator, as last given
    crawl: str  # the random name of the shared crawl
    machine: str  # and that of this directory


def write_membership(directory: CrawlDirectory, membership: Membership) -> None:
    replace_file(directory.membership, json.format(json.encode(membership)) + b"\n")


def read_membership(directory: CrawlDirectory) -> Membership | None:
    try:
        return json.decode(directory.membership.read_bytes(), type=Membership)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, RecursionError):
        raise StorageError(f"{directory.membership} is damaged; restore it from a copy.") from None
