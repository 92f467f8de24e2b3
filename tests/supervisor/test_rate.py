from bisect import bisect_left
from math import ceil

import pytest

from crawler.settings.model import MAX_SITES_AT_ONCE, Settings
from crawler.supervisor.bottleneck import Load
from crawler.supervisor.capacity import BYTES_PER_SLOT, SPARE_BYTES, Capacity
from crawler.supervisor.token_bucket import RequestBucket

FULL = dict.fromkeys(Load.__struct_fields__, 0) | {"ready": 1, "fetching": 1}


def settings_of(**given):
    return Settings(**given, given=frozenset(given))


def settled(rate, seconds_a_request, *, turns=10**5, room=10**5, most_requests=10**9, load=(), **given):
    capacity = Capacity(settings_of(rate=rate, **given), 2, turns)
    for _ in range(60):
        requests = min(capacity.slots / seconds_a_request, rate, most_requests)
        waiting = int(capacity.slots - requests * seconds_a_request) if requests == rate else 0
        now = FULL | {"is_at_rate": requests == rate, "at_rate": waiting} | dict(load)
        capacity.adjust(Load(**now), requests, SPARE_BYTES + (room - capacity.slots) * BYTES_PER_SLOT)
    return capacity


@pytest.mark.parametrize("rate", [0.2, 7, 150, 1500])
@pytest.mark.parametrize("seconds_a_request", [0.02, 1, 9])
def test_the_slots_come_to_what_the_rate_takes(rate, seconds_a_request):
    needed = rate * seconds_a_request
    assert needed <= settled(rate, seconds_a_request).slots <= max(1.5 * needed + 4, min(rate, 128))


@pytest.mark.parametrize(
    ("limits", "slots", "bound"),
    [
        ({"sites_per_worker": 1}, 2, "setting"),
        ({"workers": 5, "sites_per_worker": 70}, 350, "setting"),
        ({"turns": 200}, 300, "files"),
        ({"room": 400}, 400, "memory"),
        ({"load": {"busy_share": 0.9}}, 128, "cpu"),
        ({"most_requests": 100}, 1628, "answers"),
        ({}, MAX_SITES_AT_ONCE, "limit"),
        ({"load": {"lacks_bandwidth": True}}, 128, None),
        ({"load": {"at_plugin": 9}}, 128, None),
        ({"load": {"ready": 0}}, 128, None),
        ({"load": {"free_slots": 9}}, 128, None),
    ],
)
def test_a_rate_out_of_reach_takes_no_more_slots_than_help(limits, slots, bound):
    capacity = settled(10**6, 1, **limits)
    assert (capacity.slots, capacity.bound) == (slots, bound)


@pytest.mark.parametrize(
    ("given", "workers"), [({}, 16), ({"rate": 5}, 1), ({"rate": 9000}, 4), ({"rate": 5, "workers": 16}, 16)]
)
def test_the_rate_picks_no_more_workers_than_cores_and_none_that_were_given(given, workers):
    assert Capacity(settings_of(**given), 4, 1000).workers == workers


def test_the_slots_follow_a_change_of_the_rate():
    before = (capacity := settled(1000, 5)).slots
    capacity.change_settings(settings_of(rate=10), 10**5)
    assert (capacity.workers, capacity.slots) == (1, before // 100)
    capacity.change_settings(Settings(), 10**5)
    assert (capacity.workers, capacity.slots_per_worker) == (16, 1)


@pytest.mark.parametrize("rate", [0.25, 1, 2.5, 40, 1000])
@pytest.mark.parametrize("workers", [1, 5])
def test_greedy_workers_get_the_rate_and_no_second_has_more(rate, workers):
    bucket, sent = RequestBucket(), []
    for worker in range(workers):
        bucket.ask(worker)
    for tick in range(40 * 20):
        now, is_stalled = tick / 20, tick % 60 < 3  # as in a commit
        while not is_stalled and (grants := bucket.grants(rate, now)):
            for worker, count in grants:
                bucket.ask(worker)
                sent += [now] * count
    assert 0.95 * 40 * rate <= len(sent) <= 40 * rate + 1
    assert max(bisect_left(sent, at + 0.999) - index for index, at in enumerate(sent)) <= ceil(rate)
