"""The machines and their leases. One lease covers all that a machine holds, and its token fences every write.

Leases run on `crawl.clock`, which follows the database's clock but stands still while no machine renews. So after an
outage of the database, or a night with all machines off, the first to return does not take the others' sites.
"""

from itertools import count
from typing import NamedTuple

from msgspec import convert, to_builtins
from psycopg.types.json import Jsonb

from storage.errors import LeaseLost, StorageError
from storage.sites.postgres.records import MAX_MACHINES, PERMIT_SHARE, Machine, Report
from storage.sites.postgres.schema import Connection, one

_TICK = """
UPDATE crawl SET
    clock = clock + least(greatest(extract(epoch FROM clock_timestamp() - ticked_at)::float, 0), lease_seconds / 12),
    ticked_at = clock_timestamp()
RETURNING clock + lease_seconds, lease_seconds, extract(epoch FROM ticked_at)::float
"""
_SILENCE = "extract(epoch FROM clock_timestamp() - renewed_at)::float"
_LIST = f"""
SELECT machines.id, name, directory,
    CASE WHEN lease_until < clock THEN 'gone' WHEN NOT is_running THEN 'stopped'
         WHEN {_SILENCE} > lease_seconds * %s THEN 'silent' ELSE 'running' END,
    {_SILENCE}, report
FROM machines, crawl ORDER BY machines.id
"""
_RENEW = """
UPDATE machines SET lease_until = %s, renewed_at = clock_timestamp(), is_running = true, report = report || %s
WHERE id = %s AND (%s::bigint IS NULL OR token = %s)
"""


class Identity(NamedTuple):
    key: str  # from its directory
    host: str
    directory: str
    whereabouts: str  # differs between a directory and a copy of it


class Renewal(NamedTuple):
    permit_seconds: float
    database_time: float


def enrol(connection: Connection, identity: Identity) -> tuple[int, bool]:
    """Its id, and whether its own sites have been brought along. The caller must have locked the row of `terms`."""
    known = listed(connection)
    if not (machine := id_of(connection, identity.key)):
        if len(known) >= MAX_MACHINES:
            raise StorageError(f"{MAX_MACHINES:,} directories have joined this crawl, the limit; use one of those.")
        names = (identity.host + f"-{number}" * (number > 1) for number in count(1))
        name, machine = next(name for name in names if all(it.name != name for it in known)), len(known) + 1
        query = "INSERT INTO machines (id, key, name, directory, whereabouts) VALUES (%s, %s, %s, '', '')"
        connection.execute(query, [machine, identity.key, name])
    claim_name(connection, machine, identity)
    return machine, one(connection.execute("SELECT has_joined FROM machines WHERE id = %s", [machine]))[0]


def claim_name(connection: Connection, machine: int, identity: Identity) -> None:
    """Refuses a copy of a directory while the other may still be fetching."""
    (whereabouts,) = one(connection.execute("SELECT whereabouts FROM machines WHERE id = %s FOR UPDATE", [machine]))
    other = next(it for it in listed(connection) if it.id == machine)
    if whereabouts != identity.whereabouts and other.state == "running":
        raise StorageError(
            f"A copy of this directory is crawling as the machine {other.name}, or was until seconds ago; "
            "give each machine a --dir of its own, or stop the other and try again."
        )
    query = (
        "UPDATE machines SET directory = %s, whereabouts = %s, token = CASE WHEN %s THEN 0 ELSE token END WHERE id = %s"
    )
    connection.execute(query, [identity.directory, identity.whereabouts, whereabouts != identity.whereabouts, machine])


def id_of(connection: Connection, key: str) -> int:
    return next((row[0] for row in connection.execute("SELECT id FROM machines WHERE key = %s", [key])), 0)


def ids(connection: Connection) -> list[int]:
    return [machine for (machine,) in connection.execute("SELECT id FROM machines")]


def gone(connection: Connection) -> list[int]:
    query = "SELECT machines.id FROM machines, crawl WHERE lease_until < clock"
    return [machine for (machine,) in connection.execute(query)]


def listed(connection: Connection) -> list[Machine]:
    found = connection.execute(_LIST, [PERMIT_SHARE])
    return [Machine(it[0], it[1], it[2], it[3], it[4], convert(it[5], Report)) for it in found]


def renew(connection: Connection, machine: int, token: int | None, report: Report | None = None) -> Renewal:
    """Outside a transaction, so that a machine that freezes here holds no lock. With no token it holds no sites."""
    lease_until, lease_seconds, database_time = one(connection.execute(_TICK))
    said = Jsonb(to_builtins(report) if report else {"is_starting": True})
    if not connection.execute(_RENEW, [lease_until, said, machine, token, token]).rowcount:
        raise _lost()
    return Renewal(lease_seconds * PERMIT_SHARE, database_time)


def take_token(connection: Connection, machine: int) -> int:
    query = "UPDATE machines SET token = nextval('tokens') WHERE id = %s RETURNING token"
    return int(one(connection.execute(query, [machine]))[0])


def fence(connection: Connection, machine: int, token: int | None, *, after_all_others: bool = False) -> None:
    """Keeps the lease from being taken until the transaction ends."""
    query = "SELECT FROM machines WHERE id = %s AND token = %s FOR " + ("UPDATE" if after_all_others else "KEY SHARE")
    if not connection.execute(query, [machine, token]).rowcount:
        raise _lost()


def expire_one(connection: Connection) -> int | None:
    """Takes the token of a machine whose lease has ended. Its sites are to be freed in the same transaction."""
    query = """
        UPDATE machines SET token = NULL, is_running = false WHERE id = (
            SELECT id FROM machines WHERE token IS NOT NULL AND lease_until < (SELECT clock FROM crawl)
            LIMIT 1 FOR UPDATE SKIP LOCKED
        ) RETURNING id
    """
    return next((machine for (machine,) in connection.execute(query)), None)


def leave(connection: Connection, machine: int, report: Report) -> None:
    """Its lease runs on, so that a quick restart finds its sites still its own."""
    query = "UPDATE machines SET token = NULL, is_running = false, report = %s WHERE id = %s"
    connection.execute(query, [Jsonb(to_builtins(report)), machine])


def _lost() -> LeaseLost:
    return LeaseLost("This machine's lease has ended, and the others have its sites; it starts anew.")
