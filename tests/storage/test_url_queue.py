import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from storage.frontier.records import Entry
from storage.frontier.session import Ledger

_site_numbers = itertools.count()
STEPS = st.lists(
    st.tuples(st.just("add"), st.integers(0, 3), st.sampled_from([1, 40, 700]))
    | st.tuples(st.just("fetch"), st.just(0), st.sampled_from([1, 40, 300]))
    | st.tuples(st.sampled_from(["commit", "reopen", "take"]), st.just(0), st.just(1)),
    max_size=12,
)


@settings(max_examples=60)
@given(STEPS)
def test_urls_come_shallow_first_then_in_order_whatever_is_in_memory(store, steps):
    shard, site, serial = store.shard(0), f"s{next(_site_numbers)}", itertools.count()
    ledger, waiting, taken = Ledger(shard, site, 1), [], []
    for step, depth, count in [*steps, ("reopen", 0, 1), ("fetch", 0, 10_000)]:
        if step == "add":
            for number in itertools.islice(serial, count):
                ledger.enqueue(Entry(str(number), depth))
                waiting.append((depth, number))
            waiting.sort()
        elif step in ("fetch", "take"):
            for expected in waiting[:count]:
                queued = ledger.fresh.take()
                assert (queued.entry.depth, int(queued.entry.url)) == expected
                if step == "fetch":
                    ledger.mark_fetched(queued)
                else:
                    taken.append(expected)
            del waiting[:count]
        else:
            shard.commit([ledger.batch])
            if step == "reopen":  # what was taken and never finished is there again
                ledger, waiting, taken = Ledger(shard, site, 1), sorted(waiting + taken), []
        assert ledger.state.queued == len(waiting) + len(taken)
    assert ledger.fresh.take() is None


def test_fetched_urls_are_rechecked_in_a_later_visit_oldest_first(store):
    shard = store.shard(0)
    ledger = Ledger(shard, "a.example", 1)
    for url in "abc":
        ledger.enqueue(Entry(url))
        ledger.mark_fetched(ledger.fresh.take())
    assert ledger.rechecks.take() is None
    shard.commit([ledger.batch])

    ledger = Ledger(shard, "a.example", 2)
    ledger.mark_fetched(ledger.rechecks.take())
    shard.commit([ledger.batch])

    ledger = Ledger(shard, "a.example", 3)
    assert [queued.entry.url for queued in iter(ledger.rechecks.take, None)] == ["b", "c", "a"]
    assert ledger.has_seen("a") and not ledger.has_seen("d")
