"""The caps across machines: a turn has a row in `seats` for each cap, which counts until --delay after its end."""

from collections import Counter

from storage.sites.postgres.schema import LOCKS, RESERVING, Connection

Limits = dict[str, int]  # by cap

_TAKEN = """
SELECT place, count(*) FROM seats WHERE place = ANY(%b) AND (free_at IS NULL OR free_at > clock_timestamp())
GROUP BY place
"""
_GIVE_BACK = (
    "UPDATE seats SET free_at = clock_timestamp() + make_interval(secs => %s) WHERE machine = %s AND free_at IS NULL"
)


def take(connection: Connection, machine: int, wanted: dict[str, Limits]) -> dict[str, str]:
    """All the caps of a site or none. Returns the sites that got none, each with a cap that is full."""
    connection.execute("SELECT pg_advisory_xact_lock(%s, %s)", [LOCKS, RESERVING])
    # Those of an attempt whose commit came through unheard.
    query = "DELETE FROM seats WHERE machine = %s AND site = ANY(%b) AND free_at IS NULL"
    connection.execute(query, [machine, [*wanted]])
    taken = _taken(connection, list({cap for limits in wanted.values() for cap in limits}))
    refused: dict[str, str] = {}
    caps: list[str] = []
    sites: list[str] = []
    for site, limits in wanted.items():
        if full := next((cap for cap, limit in limits.items() if taken[cap] >= limit), None):
            refused[site] = full
        else:
            taken.update(list(limits))
            caps += limits
            sites += [site] * len(limits)
    connection.execute("INSERT INTO seats SELECT *, %s FROM unnest(%b::text[], %b::text[])", [machine, caps, sites])
    return refused


def with_room(connection: Connection, limits: Limits) -> list[str]:
    taken = _taken(connection, list(limits))
    return [cap for cap, limit in limits.items() if taken[cap] < limit]


def give_back(connection: Connection, machine: int, sites: list[str], rest: float) -> None:
    connection.execute(_GIVE_BACK + " AND site = ANY(%b)", [rest, machine, sites])


def give_all_back(connection: Connection, machine: int, rest: float) -> None:
    connection.execute(_GIVE_BACK, [rest, machine])


def clear_rested(connection: Connection, machine: int) -> None:
    connection.execute("DELETE FROM seats WHERE machine = %s AND free_at <= clock_timestamp()", [machine])


def _taken(connection: Connection, caps: list[str]) -> Counter[str]:
    return Counter(dict(connection.execute(_TAKEN, [caps]).fetchall()))
