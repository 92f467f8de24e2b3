"""Brings the coordinator of an earlier release to the current schema. A machine's start does so, and a new watch.

Schema 2 has the tables of schema 1. Its sites and its Meta have more fields, which a machine of schema 1 cannot read.
"""

from msgspec.structs import astuple

from storage.db.encoding import pack
from storage.errors import StorageError
from storage.sites.postgres import machines
from storage.sites.postgres.schema import SCHEMA_VERSION, Connection, one
from storage.sites.tables import Meta

_META_FIELDS, _COUNTERS_FIELDS = 12, 3  # in schema 1


def packed_meta(meta: Meta, version: int) -> bytes:
    """So that a command such as `block` does not stop the machines of an earlier release."""
    if version == SCHEMA_VERSION:
        return pack(meta)
    return pack([meta.counts, astuple(meta.counters)[:_COUNTERS_FIELDS], *astuple(meta)[2:_META_FIELDS]])


def upgrade(connection: Connection, machine: int) -> None:
    """The caller must have locked the row of `terms`."""
    if one(connection.execute("SELECT version FROM crawl"))[0] == SCHEMA_VERSION:
        return
    if older := [it.name for it in machines.listed(connection) if it.state == "running" and it.id != machine]:
        raise StorageError(
            f"An earlier release of sitewalk is crawling on {', '.join(older)}; stop and upgrade it there first."
        )
    connection.execute("UPDATE crawl SET version = %s", [SCHEMA_VERSION])
