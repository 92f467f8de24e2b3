from itertools import pairwise
from math import inf

from hypothesis import given
from hypothesis import strategies as st

from crawler.worker.commit_schedule import (
    ENOUGH_BYTES,
    ENOUGH_PAGES,
    LONG_SECONDS,
    MAX_BYTES,
    SHORT_SECONDS,
    CommitSchedule,
)
from crawler.worker.cpu_shortage import CpuShortage
from storage.db.keys import SHARDS, shard_of

SITES = [f"site{number}.example" for number in range(200)]


def commits(schedule, until):
    """Each as its time and its sites."""
    while (at := schedule.due_at) <= until:
        sites = schedule.first_sites()
        for site in sites:
            schedule.remove(site)
        yield at, sites


def test_slow_sites_are_committed_a_shard_at_a_time():
    schedule = CommitSchedule(0)
    for number, site in enumerate(SITES):
        schedule.note(site, 10_000, 1, now=0.1 + number / 1000)
    made = list(commits(schedule, LONG_SECONDS + 0.1))
    assert len(made) == SHARDS and all(len(set(map(shard_of, sites))) == 1 for _, sites in made)
    assert (schedule.due_at, schedule.bytes) == (inf, 0)


def test_a_site_with_a_page_a_second_is_committed_every_ten():
    schedule, times = CommitSchedule(0), []
    for second in range(60):
        times += [at for at, _ in commits(schedule, second)]
        schedule.note("a.example", 10_000, 1, now=second)
    assert {round(later - earlier, 6) for earlier, later in pairwise(times)} == {LONG_SECONDS}


@given(st.lists(st.tuples(st.floats(0, 3), st.integers(0, 2 * ENOUGH_PAGES), st.booleans()), min_size=1))
def test_a_commit_is_never_put_off(notes):
    schedule, now, latest = CommitSchedule(0.3), 100, inf
    for seconds, pages, is_soon in notes:
        schedule.note("a.example", 1, pages, now := now + seconds, is_soon=is_soon)
        latest = min(latest, now + (SHORT_SECONDS if is_soon or pages >= ENOUGH_PAGES else LONG_SECONDS))
        assert schedule.due_at <= latest + 1e-9


def test_too_many_bytes_are_committed_at_once():
    schedule = CommitSchedule(0)
    schedule.note("a.example", ENOUGH_BYTES + 1, 1, now=5.5)
    assert list(commits(schedule, 5.5)) == [(5.5, ["a.example"])]
    for site in SITES:
        schedule.note(site, MAX_BYTES // 150, 1, now=6.01)
    assert list(commits(schedule, 6.01)) and 0 < schedule.bytes <= MAX_BYTES


def test_a_worker_is_short_of_cpu_only_while_it_hardly_waits():
    share, verdicts = CpuShortage(0), []
    for second, waited in enumerate([0.9] * 5 + [0.0] + [0.9] * 2 + [0.1] * 5 + [0.9] * 5, 1):
        share.waited(waited)
        verdicts.append(share.is_short_of_cpu(second))
    assert not any(verdicts[:8]) and all(verdicts[9:13]) and not any(verdicts[14:])
