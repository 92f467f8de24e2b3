import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from storage.frontier.records import QueueEntry, Urgency
from storage.frontier.session import SiteSession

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
    session, waiting, taken = SiteSession(shard, site, 1), [], []
    for step, depth, count in [*steps, ("reopen", 0, 1), ("fetch", 0, 10_000)]:
        if step == "add":
            for number in itertools.islice(serial, count):
                session.enqueue(QueueEntry(str(number), depth))
                waiting.append((depth, number))
            waiting.sort()
        elif step in ("fetch", "take"):
            for expected in waiting[:count]:
                queued = session.new_urls.take()
                assert (queued.entry.depth, int(queued.entry.url)) == expected
                if step == "fetch":
                    session.mark_fetched(queued, level=0)
                else:
                    taken.append(expected)
            del waiting[:count]
        else:
            shard.commit([session.batch])
            if step == "reopen":  # what was taken and never finished is there again
                session, waiting, taken = SiteSession(shard, site, 1), sorted(waiting + taken), []
        assert session.state.queued == len(waiting) + len(taken)
    assert session.new_urls.take() is None


def test_fetched_urls_are_rechecked_in_a_later_visit_oldest_first(store):
    shard = store.shard(0)
    session = SiteSession(shard, "a.example", 1)
    for url in "abc":
        session.enqueue(QueueEntry(url))
        session.mark_fetched(session.new_urls.take(), level=3)
    assert session.levels[3].take() is None
    shard.commit([session.batch])

    session = SiteSession(shard, "a.example", 2)
    session.mark_fetched(session.levels[3].take(), level=3)
    shard.commit([session.batch])

    session = SiteSession(shard, "a.example", 3)
    assert [queued.entry.url for queued in iter(session.levels[3].take, None)] == ["b", "c", "a"]
    assert session.has_seen("a") and not session.has_seen("d")


def test_a_url_that_is_queued_anew_leaves_the_head_of_its_old_queue(store):
    session = SiteSession(store.shard(0), "b.example", 1)
    session.enqueue(QueueEntry("a"))
    session.move_forward(session.mark_fetched(session.new_urls.take(), level=3), urgency=Urgency.FETCH)
    session.requeue(session.first_rechecks.peek(), 0)
    assert session.first_rechecks.take() is None and session.new_urls.take().entry.url == "a"
