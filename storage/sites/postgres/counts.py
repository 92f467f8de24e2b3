"""Counts of sites, errors and skipped URLs. Each machine adds to rows of its own, so that none waits for another."""

from storage.counters import Counters
from storage.sites.postgres.schema import Connection
from storage.sites.records import STATES, State

_ADD = """
INSERT INTO tallies SELECT %s, * FROM unnest(%s::text[], %s::text[], %s::bigint[])
ON CONFLICT (machine, kind, name) DO UPDATE SET count = tallies.count + excluded.count
"""


def add(connection: Connection, machine: int, sites: dict[State, int], counters: Counters) -> None:
    kinds = {"sites": sites.items(), "errors": counters.errors.items(), "skipped": counters.skipped.items()}
    if changes := sorted((kind, str(name), count) for kind, counts in kinds.items() for name, count in counts if count):
        connection.execute(_ADD, [machine, *map(list, zip(*changes, strict=True))])


def sites(connection: Connection) -> dict[State, int]:
    """Of the whole crawl."""
    query = "SELECT name, sum(count)::bigint FROM tallies WHERE kind = 'sites' GROUP BY name"
    return dict.fromkeys(STATES, 0) | dict(connection.execute(query).fetchall())


def counters(connection: Connection, machine: int) -> Counters:
    query = "SELECT name, count FROM tallies WHERE machine = %s AND kind = %s"
    errors, skipped = (connection.execute(query, [machine, kind]).fetchall() for kind in ("errors", "skipped"))
    return Counters(0, dict(errors), dict(skipped))
