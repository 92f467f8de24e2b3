"""A month of crawling in virtual time."""

import os
import random
import tempfile
from collections import defaultdict
from contextlib import closing
from itertools import chain, pairwise
from pathlib import Path

import pytest

from bench.simulation.crawl import SimulatedCrawl
from crawler.export.request import Export, Tally
from crawler.export.selection import Selection
from crawler.export.shard_export import ShardExport
from crawler.settings.model import Settings
from crawler.supervisor.revisit import MAX_DOUBLINGS
from crawler.web.domains import registered_domain
from storage.check.shard import ShardCheck
from storage.check.site_queue import SiteQueueCheck
from storage.shards.damage import Damage
from storage.sites.intake import Seeding
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.queue_settings import QueueSettings
from storage.sites.records import HEAD_START_SECONDS, SEED_PRIORITY, NewSeed, Seed
from tests.simulation.world import DAY, Server, World

START = 2_000_000_000
END = START + 30 * DAY
HOPELESS = {"dead.example", "private.example"}
LATENCY = 590  # so that weeks of overload are few requests, two to a turn


@pytest.fixture
def tmp_path():
    """In memory where that can be had: a month is tens of thousands of synced commits."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
        yield Path(folder)


@pytest.fixture
def queue(tmp_path):
    with closing(LocalSiteQueue(tmp_path / "sites", writable=True)) as opened:
        yield opened


def server(host, address, pages=5, **traits):
    return Server(host, address and f"203.0.113.{address}", {"/": 1} | {f"/{n}/": 1 for n in range(1, pages)}, **traits)


def add(queue, servers):
    seeds = [NewSeed(it.host, registered_domain(it.host), it.host, Seed(f"http://{it.host}/")) for it in servers]
    queue.add_seeds(seeds, Seeding())


def changing_world(chance):
    servers = [
        *(server(f"quiet{n}.example", 10 + n) for n in range(3)),
        *(server(f"lively{n}.example", 20 + n, changes_per_day=8) for n in range(2)),
        *(server(f"shared{n}.example", 30, changes_per_day=n % 2, latency=chance.uniform(0.1, 3)) for n in range(5)),
        *(server(f"u{n}.farm.example", 40 + n, pages=3) for n in range(4)),
        server("slow.example", 50, crawl_delay=20, changes_per_day=1),
        server("poisoned.example", 51, poison="/2/"),
        server("dead.example", None),
        Server("private.example", "10.0.0.1", {"/": 1}),
    ]
    for index, it in enumerate(servers[3:]):  # each found site is linked to from a single other
        servers[index // 2].neighbours.append(it.host)
    return World(servers), servers[:3]


def live_through_a_month(crawl, chance, each_day):
    world = crawl.world
    living = [it for it in world.servers.values() if it.changes_per_day]
    for day in range(30):
        for hour in range(0, 24, 3):
            for it in living:
                if chance.random() < it.changes_per_day / 8:
                    it.change(chance)
            end = START + day * DAY + (hour + 3) * 3600
            crawl.run_until(min(end, max(crawl.now, crawl.queue.next_due()) + chance.uniform(0.5, 5)))
            if crawl.is_busy:  # faults come in the midst of a visit
                befall(crawl, chance, living)
            crawl.run_until(end)
        each_day()


def befall(crawl, chance, living):
    fault = chance.choice(["restart", "restart", "worker", "worker", "busy", "robots", "dns", "routes", "silence"])
    crawl.world.faults.append(fault)
    if fault == "restart":
        crawl.restart()
    elif fault == "worker":
        crawl.kill_worker()
    elif fault == "busy":
        for it in living:
            it.busy_until = crawl.now + 60
    elif fault == "robots":
        it = chance.choice(living)
        it.closed = {chance.choice(sorted(set(it.versions) - {"/"}))}
    else:
        crawl.world.outage, failed = fault, set(crawl.failed)
        crawl.run_until(crawl.now + chance.uniform(60, 200))
        crawl.world.outage = None
        crawl.run_until(crawl.now + 60)
        assert crawl.failed <= failed | HOPELESS, "a site was blamed for our outage"


def assert_polite(world, settings):
    by_cap = defaultdict(list)
    for it in world.servers.values():
        gap = max(settings.delay, it.crawl_delay)
        # Until the first robots.txt is read and committed, only --delay is known.
        assert all(
            b.at - a.at >= (gap if b.target != "/robots.txt" or b.at > START + 60 else settings.delay) - 1e-6
            for a, b in pairwise(it.log)
        ), it.host
        assert not any(since < asked.at < until for since, until in it.pauses for asked in it.log), it.host
        by_cap[it.address] += it.log
        by_cap[registered_domain(it.host)] += it.log
    for name, log in by_cap.items():
        moments = sorted(asked.at for asked in log)
        assert all(c - a >= settings.delay - 1e-6 for a, c in zip(moments, moments[2:], strict=False)), name


def assert_whole(queue, store):
    faults = []
    SiteQueueCheck(queue, faults.append).run()
    for index, shard in enumerate(store.all_shards()):
        ShardCheck(shard, index, faults.append).run()
    assert faults == []


@pytest.mark.parametrize("seed", [1, 2])
def test_a_month_of_changes_outages_and_crashes(queue, store, seed):
    chance, settings = random.Random(seed), Settings(workers=1, sites_per_worker=4, revisit=2 * DAY, delay=0.5)
    world, seeds = changing_world(chance)
    add(queue, seeds)
    crawl, index, cursor = SimulatedCrawl(world, settings, queue, store, START), {}, None

    def feed_the_index():
        nonlocal cursor
        until, damage = store.positions(), Damage()
        export = Export(store.directory.path, Selection(), until, cursor, only_changes=True)
        parts = [ShardExport(export, store, it, None, Tally(), damage) for it in export.selection.shards]
        for record in chain.from_iterable(part.records() for part in parts):
            if record["change"] == "deleted":
                index.pop(record["url"], None)
            else:
                assert (record["url"] in index) == (record["change"] == "changed")
                index[record["url"]] = record["body"].encode()
        damage.report()
        cursor = until

    live_through_a_month(crawl, chance, feed_the_index)
    servers = world.servers
    assert len(set(world.faults)) == 7 and crawl.put_aside == {"http://poisoned.example/2/"}
    assert_polite(world, settings)
    assert not servers["private.example"].log and crawl.failed >= HOPELESS
    assert crawl.failed <= HOPELESS | {it.host for it in servers.values() if it.pauses}

    reachable = [it for it in servers.values() if it.host not in HOPELESS]
    longest = settings.revisit * 2**MAX_DOUBLINGS + 3600
    assert all(b - a <= longest for it in reachable for a, b in pairwise([START, *it.visits, END])), "a site starved"
    assert len(servers["lively0.example"].visits) > 5 * len(servers["quiet2.example"].visits)
    assert {asked.status for asked in servers["quiet2.example"].log[-4:]} == {304}
    waits = [b - a for a, b in pairwise(world.lookups["dead.example"]) if b - a > 300]
    assert len(waits) >= 5 and all(b > 2 * a for a, b in pairwise(waits))

    queue.adopt(QueueSettings("web", settings.pages_per_visit, settings.max_subdomains, recrawl=True))
    crawl.run_until(END + 3 * 3600)
    feed_the_index()
    assert index == {
        f"http://{it.host}{path}": it.body(path)
        for it in reachable
        for path in it.versions
        if path not in it.closed and path != it.poison
    }
    assert index == {stored.page.url: stored.content for stored in store.scan(None, lambda page: page.is_good)}
    assert_whole(queue, store)


def test_no_site_starves_in_a_fortnight_with_far_too_much_to_do(queue, store):
    """Seeds that are always due again, sites that take many turns, found sites, and a crowded address."""
    settings = Settings(workers=1, connections=1, revisit=60, delay=0, timeout=3600, sites_per_address=1)
    seeds = [server(f"seed{n}.example", 1 if n % 2 else 100 + n, pages=1, latency=LATENCY) for n in range(26)]
    long = [server(f"long{n}.example", 10 + n, pages=12, latency=LATENCY) for n in range(2)]
    found = [server(f"found{n}.example", 1 if n % 2 else 20 + n, pages=1, latency=LATENCY) for n in range(6)]
    seeds[0].neighbours = [it.host for it in found]
    add(queue, seeds + long)
    crawl = SimulatedCrawl(World(seeds + long + found), settings, queue, store, START)
    crawl.run_until(end := START + 14 * DAY)

    assert sum(len(it.log) for it in seeds + long + found) * LATENCY > 0.95 * (end - START), (
        "the worker had time to spare"
    )
    for servers, longest in (seeds + long, 2 * DAY), (found, SEED_PRIORITY * HEAD_START_SECONDS + 2 * DAY):
        for it in servers:
            assert max(b - a for a, b in pairwise([START, *it.visits, end])) < longest, it.host
    assert min(len(it.visits) for it in seeds) > 2 * max(len(it.visits) for it in found)
    assert_whole(queue, store)
