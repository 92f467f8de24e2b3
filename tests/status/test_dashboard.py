from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from crawler.status.advice import advice
from crawler.status.dashboard import BARS, Dashboard
from crawler.status.metrics import LIMITS
from crawler.status.snapshot import status_of
from crawler.supervisor.meter import Meter
from crawler.worker.messages import WorkerStats
from storage.live import Live, Process, SlotsBound
from storage.sites.lmdb.queue import LocalSiteQueue


def workers(count, sites=1):
    return [Process("worker", pid, [f"{'long-' * 20}{pid}.example"] * sites) for pid in range(count)]


@pytest.fixture
def status(store):
    queue = LocalSiteQueue(store.directory.sites, writable=True)
    live = Live(history=[0, 5, 10] * 30, disk_growth=1e6, dns_queries=8, dns_hits=6, processes=workers(128))
    live.min_free_disk = store.directory.free_bytes() - 864 * 10**9
    usage = {"role": "worker", "cpu_percent": 7, "memory_bytes": 10**7}
    processes = [usage | {"pid": it.pid, "sites": it.sites * (it.pid % 3)} for it in live.processes]
    processes[77]["cpu_percent"] = 100
    errors = {f"http {code}": 10**7 for code in range(400, 600)}
    yield status_of(store.directory, queue, store, live, True) | {"processes": processes, "errors": errors}
    queue.close()


@given(width=st.integers(20, 120), height=st.integers(1, 200))
def test_it_fits_any_terminal(status, width, height):
    lines = Dashboard("漢字\x1b[2J/" * 30, width, height, BARS).lines(status)
    assert len(lines) <= height and all(line.cell_len <= width and line.plain.isprintable() for line in lines)


def test_128_workers_on_a_small_screen_and_in_a_pipe(status):
    screen = "\n".join(line.plain for line in Dashboard("c", 80, 23).lines(status))
    for words in "85 of 128 have a site", "77  100%", "75% answered", "10 days left", "194 more", "sitewalk add":
        assert words in screen
    piped = [line.plain for line in Dashboard("c").lines(status)]
    assert sum(line.startswith("worker") for line in piped) == 128 and "".join(piped).isascii()


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize(("count", "sites", "is_crowded"), [(1, 9, False), (4, 0, True), (4, 1, False)])
def test_advice_names_a_flag_or_asks_for_more_sites(limit, count, sites, is_crowded):
    words = advice(Live(limited_by=limit, cores=4, is_crowded=is_crowded, processes=workers(count, sites)))
    assert ("More sites" in words and "--" not in words) if limit == "politeness" else "--" in words


@pytest.mark.parametrize("bound", [None, *get_args(SlotsBound)])
def test_a_crawl_below_its_rate_is_not_told_to_give_one(bound):
    live = Live(limited_by="workers", processes=workers(1, 1), slots_bound=bound)
    assert "give --rate" in advice(live) and "give --rate" not in advice(replace(live, rate=5))


def test_a_crawl_whose_workers_have_left_is_not_said_to_be_starting():
    assert "starting" in advice(Live()) and "stopping" in advice(Live(requests=9))


def test_the_history_and_the_growth_of_the_disk_follow_the_crawl(store):
    meter, live, file = Meter(0), Live(), store.directory.path / "grows"
    file.parent.mkdir()
    for second in range(1, 301):
        meter.add(1, WorkerStats(pages=3 if second < 250 else 9))
        with file.open("ab") as stream:
            stream.write(b"x" * 4096)
        meter.fill_in(live, meter.rates(second), store.directory)
    assert (len(live.history), live.history[0], live.history[-1]) == (90, 3, 9)
    assert live.disk_growth == pytest.approx(4096, rel=0.1)
