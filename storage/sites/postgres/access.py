"""The way to a coordinator for a command. psycopg is imported only once one is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from storage.directory import CrawlDirectory
from storage.errors import BadAddress, StorageError, missing_extra
from storage.sites.postgres.membership import read_membership

if TYPE_CHECKING:
    from storage.sites.postgres.address import Address
    from storage.sites.postgres.queue import SharedSiteQueue


def address_of(url: str) -> Address:
    try:
        from storage.sites.postgres.address import parse_address
    except ImportError:
        raise StorageError(missing_extra("A shared crawl", "psycopg", "postgres")) from None
    try:
        return parse_address(url)
    except ValueError as expected:
        raise BadAddress(f"The URL of --coordinator cannot be read; give {expected}.") from None


def shared_queue(directory: CrawlDirectory, url: str | None, *, may_create: bool = False) -> SharedSiteQueue | None:
    """That of the URL, or else of the crawl that the directory has joined, if it has."""
    membership = read_membership(directory)
    if not (url := url or (membership.url if membership else None)):
        return None
    address = address_of(url)
    if not membership and directory.holds_crawl():  # a block, say, would then miss the crawl that runs there
        raise StorageError(
            f"The crawl in {directory.path} has not joined a coordinator; "
            "join with `sitewalk crawl --coordinator URL`, leave out --coordinator and SITEWALK_COORDINATOR, "
            "or name another --dir."
        )
    from storage.sites.postgres import machines
    from storage.sites.postgres.database import Database
    from storage.sites.postgres.queue import SharedSiteQueue

    database = Database(address, membership.crawl if membership else None, may_create=may_create)
    key = membership.machine if membership else ""
    return SharedSiteQueue(database, database.run(lambda connection: machines.id_of(connection, key), atomic=False))
