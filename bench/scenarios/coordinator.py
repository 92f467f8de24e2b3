"""Millions of sites in PostgreSQL, on its defaults: how fast do three machines take them and hand them back?"""

import multiprocessing
import random
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from bench.figures import Figure
from bench.measure import run_command
from bench.postgres import Postgres
from bench.scenarios.many_sites import write_ranking
from crawler.cluster.lease import BEAT_SECONDS
from crawler.settings.model import Settings
from crawler.settings.sharing import shared_part
from crawler.supervisor import revisit
from crawler.supervisor.caps import domain_cap, site_cap
from crawler.supervisor.resolver import BURST_NAMES
from crawler.visit.turn import TurnReport
from storage.counters import Counters
from storage.db.keys import SHARDS
from storage.frontier.records import FoundLinks
from storage.frontier.site_state import VisitStats
from storage.sites.postgres import machines
from storage.sites.postgres.address import parse_address
from storage.sites.postgres.database import Database
from storage.sites.postgres.join import Joiner
from storage.sites.postgres.leased_queue import LeasedQueue
from storage.sites.postgres.queue import SharedSiteQueue
from storage.sites.queue_settings import QueueSettings
from storage.sites.records import ExtraHosts, SiteTotals

MACHINES = 3
TURN_SECONDS, CREDIT_SECONDS = 90, 20  # the first spans a round of autovacuum
LINKS_AT_ONCE = 200
_STATS = VisitStats(1, 1234, answered=1234, responses=1235, response_seconds=700.1, seconds=1300.5)


def run(folder: Path, count: int) -> list[Figure]:
    write_ranking(folder / "ranking.csv", [], count)
    with Postgres() as server, closing(SharedSiteQueue(Database(parse_address(url := server.new_database())))) as queue:
        adding = run_command(folder, "add", "--seeds", str(folder / "ranking.csv"), "--coordinator", url)
        size = "SELECT pg_database_size(current_database())"
        disk = queue.database.run(lambda connection: connection.execute(size).fetchall()[0][0])

        turns, turn_cpu = _on_all_machines(server, partial(_work, url, _take_turns, TURN_SECONDS))
        if (done := queue.counts()["done"]) != turns:
            raise RuntimeError(f"{turns:,} sites were handed back, and {done:,} are done.")
        status = run_command(folder, "status", "--json", "--coordinator", url)
        credit = partial(_credit, [line.partition(",")[2] for line in _sample(folder / "ranking.csv", count)])
        links, link_cpu = _on_all_machines(server, partial(_work, url, credit, CREDIT_SECONDS))
    return [
        Figure("sites handed out and taken back a second", turns / TURN_SECONDS),
        Figure("CPU of PostgreSQL for each, ms", 1000 * turn_cpu / turns, decimals=2),
        Figure("links to other sites credited a second", links / CREDIT_SECONDS),
        Figure("CPU of PostgreSQL for each link, ms", 1000 * link_cpu / links, decimals=2),
        Figure("sites added a second", count / adding.seconds),
        Figure("bytes of disk a site", disk / count),
        Figure("seconds for status", status.seconds, decimals=2),
    ]


def _on_all_machines(server: Postgres, work: Callable[[int], int]) -> tuple[int, float]:
    """The sum of their results, and the server's CPU-seconds."""
    before = _cpu_seconds(server)
    with ProcessPoolExecutor(MACHINES, multiprocessing.get_context("spawn")) as pool:
        total = sum(pool.map(work, range(MACHINES)))
    return total, _cpu_seconds(server) - before


def _cpu_seconds(server: Postgres) -> float:
    time.sleep(0.5)  # in which it reaps the processes of closed connections
    first = psutil.Process(server.pid)
    return sum(first.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in first.children())


def _work(url: str, step: Callable[[LeasedQueue, random.Random], int], seconds: float, number: int) -> int:
    """Repeats the step, and between steps does all that a supervisor does to stay in the crawl."""
    address, name, settings = parse_address(url), f"machine {number}", Settings()
    identity, chance = machines.Identity(name, name, "", ""), random.Random(number)
    with closing(Joiner(Database(address))) as joiner:
        joiner.enrol(identity, lambda _: shared_part(settings), QueueSettings("web", 0, settings.max_subdomains))
    with closing(LeasedQueue(Database(address), joiner.machine, identity, settings.delay)) as queue:
        queue.recover(time.time())
        count, end, beat_at = 0, time.monotonic() + seconds, 0.0
        while (now := time.monotonic()) < end:
            if now >= beat_at:
                beat_at = now + BEAT_SECONDS
                queue.database.run(lambda it: machines.renew(it, queue.machine, queue.token), atomic=False)
                queue.overview()
                queue.renew(time.time())
            count += step(queue, chance)
    return count


def _take_turns(queue: LeasedQueue, chance: random.Random) -> int:
    """In batches no larger than a supervisor's claims, each site with its three caps."""
    now = time.time()
    claimed = queue.claim(BURST_NAMES, now, {})
    wanted = {it.name: {site_cap(it.name): 1, domain_cap(it.domain): 2, str(chance.random()): 2} for it in claimed}
    queue.reserve_caps(wanted)
    sites = [turn.site for turn in queue.begin(list(wanted), now)]
    queue.waits_of(list(wanted))
    for site in sites:
        report = TurnReport(site.name, "finished", _STATS, now, ExtraHosts())
        site.history, site.totals = revisit.after_turn(site.history, report, 604_800, now), SiteTotals(1234, 10**7, 0)
    queue.release(sites, Counters())
    return len(sites)


def _credit(known: list[str], queue: LeasedQueue, chance: random.Random) -> int:
    """Every link changes its site, and one in five leads to a new one."""
    names = [chance.choice(known) if index % 5 else f"{chance.getrandbits(48):x}.org" for index in range(LINKS_AT_ONCE)]
    source = f"{chance.getrandbits(48):x}.net"
    queue.credit([FoundLinks(name, name, [name], [f"https://{name}/{source}"], source) for name in names], [1] * SHARDS)
    return len(names)


def _sample(ranking: Path, count: int) -> list[str]:
    with ranking.open() as file:
        return [line.strip() for index, line in enumerate(file) if index % max(1, count // 200_000) == 0]
