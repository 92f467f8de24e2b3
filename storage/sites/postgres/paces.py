"""What a site has asked of all machines beyond --delay. Waits travel as lengths, so no two clocks need agree."""

from storage.sites.postgres.schema import Connection
from storage.sites.records import SitePace

_PUT = """
INSERT INTO paces SELECT site, clock_timestamp() + make_interval(secs => wait), crawl_delay
FROM unnest(%s::text[], %s::float[], %s::float[]) AS given(site, wait, crawl_delay)
ON CONFLICT (site) DO UPDATE
SET not_before = greatest(paces.not_before, excluded.not_before), crawl_delay = excluded.crawl_delay
"""
_GET = """
SELECT site, extract(epoch FROM not_before - clock_timestamp())::float, crawl_delay FROM paces WHERE site = ANY(%b)
"""


def put(connection: Connection, paces: list[SitePace], now: float) -> None:
    """It needs no lease: a machine that has lost a site may still tell of its Retry-After."""
    latest = {pace.site: pace for pace in sorted(paces, key=lambda pace: (pace.site, pace.ready_at))}
    waits = [float(max(0, pace.ready_at - now)) for pace in latest.values()]
    connection.execute(_PUT, [list(latest), waits, [float(pace.crawl_delay) for pace in latest.values()]])


def waits_of(connection: Connection, sites: list[str]) -> dict[str, tuple[float, float]]:
    """The seconds that are left to wait, and the Crawl-delay."""
    found = {site: (wait, crawl_delay) for site, wait, crawl_delay in connection.execute(_GET, [sites])}
    if spent := [site for site, (wait, crawl_delay) in found.items() if wait <= 0 and not crawl_delay]:
        query = "DELETE FROM paces WHERE site = ANY(%s) AND not_before <= clock_timestamp() AND crawl_delay = 0"
        connection.execute(query, [spent])
    return found
