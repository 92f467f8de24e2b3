"""The contract of a site queue. Each test that takes `queue` runs on LMDB and on PostgreSQL."""

from collections import Counter
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.check.site_queue import SiteQueueCheck
from storage.counters import Counters
from storage.frontier.records import FoundLinks
from storage.sites import bulk, queue_settings, rows
from storage.sites.intake import SUBDOMAINS_PER_LINKER, Seeding
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.own_settings import OwnSettings
from storage.sites.queue_settings import QueueSettings
from storage.sites.records import MAX_ENTRY_URLS, Block, Checked, ExtraHosts, History, NewSeed, Seed, Site
from storage.sites.watches import WATCHES_PER_TURN, Change
from tests.sharing import leased_queue

DRAINED = [0] * 16
FAR = 10**6


@pytest.fixture(params=["lmdb", "postgresql"])
def queue(request, tmp_path):
    is_local = request.param == "lmdb"
    queue = (
        LocalSiteQueue(tmp_path, writable=True)
        if is_local
        else leased_queue(request.getfixturevalue("coordinator"), "a")
    )
    yield queue
    assert +Counter(queue.counts()) == Counter(site.state for site in queue)
    queue.close()


def domain_of(name):
    return ".".join(name.split(".")[-2:])


def seed(name, path="/"):
    return NewSeed(name, domain_of(name), name, Seed(f"http://{name}{path}"))


def link(name, source, path="/"):
    return FoundLinks(name, domain_of(name), [name], [f"http://{name}{path}"], source)


def claim(queue, now=0, most=100):
    return [site.name for site in queue.claim(most, now, {})]


def visit(queue, name, **history):
    ((site, _, _),) = queue.begin([name], now=1)
    site.history = History(last_visit=1, **history)
    queue.release([site], Counters())


def test_seeds_go_in_order_then_found_sites_by_their_linkers(queue):
    queue.credit([link("few.org", "x.org"), link("many.org", "x.org"), link("many.org", "y.org")], DRAINED)
    queue.add_seeds([seed("z.org"), seed("a.org")], Seeding())
    assert claim(queue) == ["z.org", "a.org", "many.org", "few.org"]
    assert claim(queue) == []


def test_crediting_is_idempotent_and_bounded(queue):
    links = [link("a.org", "x.org", f"/{number}") for number in range(20)] + [link("a.org", "a.org")]
    queue.credit(links * 2, DRAINED)
    assert (queue.get("a.org").linked_from, len(queue.get("a.org").entry_urls)) == (1, MAX_ENTRY_URLS)


def test_a_site_comes_due_at_its_time_and_begins_a_new_visit(queue):
    queue.add_seeds([seed("a.org")], Seeding())
    claim(queue)
    visit(queue, "a.org", state="done", due_at=100, revisit_at=100)
    assert claim(queue, now=99) == [] and queue.next_due() == pytest.approx(100, abs=0.01)
    assert claim(queue, now=101) == ["a.org"]
    assert queue.begin(["a.org"], 101)[0][0].visit == (2 if isinstance(queue, LocalSiteQueue) else 101)


def test_kinds_of_visit_take_turns(queue):
    queue.add_seeds([seed(f"{kind}{number}.org") for kind in "cr" for number in (1, 2)], Seeding())
    for name in claim(queue):
        visit(queue, name, due_at=5, revisit_at=None if name.startswith("c") else 5)
    queue.add_seeds([seed("f1.org"), seed("f2.org")], Seeding())
    kinds = [name[0] for name in claim(queue, now=6)]
    assert set(kinds[:3]) == set(kinds[3:]) == set("fcr")


def test_only_a_new_seed_url_wakes_a_site_even_during_its_visit(queue):
    queue.add_seeds([seed("a.org")], Seeding())
    claim(queue)
    visit(queue, "a.org", state="done", due_at=100, revisit_at=100)
    queue.add_seeds([seed("a.org")], Seeding())
    assert claim(queue) == []
    queue.add_seeds([seed("a.org", "/new")], Seeding())
    ((site, seeds, _),) = queue.begin(claim(queue), 2)
    assert (site.visit, [it.url for it in seeds]) == (1, ["http://a.org/", "http://a.org/new"])

    queue.add_seeds([seed("a.org", "/newer")], Seeding())
    site.history = History("done", due_at=100, revisit_at=100)
    queue.release([site], Counters())
    assert claim(queue) == ["a.org"]


def test_reach(queue):
    queue.adopt(QueueSettings("seeds", 10, 1000))
    queue.add_seeds([seed("a.org")], Seeding())
    queue.credit([link(name, "a.org") for name in ("blog.a.org", "blog.b.org", "c.org")], DRAINED)
    assert claim(queue) == ["a.org"]
    queue.adopt(QueueSettings("domain", 10, 1000))
    assert claim(queue) == ["blog.a.org"]
    queue.add_seeds([seed("b.org")], Seeding())
    assert claim(queue) == ["b.org", "blog.b.org"]
    assert queue.get("c.org").state == "found"


def test_parked_sites_come_back_only_for_their_cap(queue):
    queue.add_seeds([seed(f"s{number}.org") for number in range(4)], Seeding())
    queue.park(list(zip(claim(queue), ["192.0.2.1", "192.0.2.10"] * 2, strict=True)))
    assert claim(queue) == [] and queue.parked_caps() == ["192.0.2.1", "192.0.2.10"]
    assert [site.name for site in queue.unpark({"192.0.2.1": 5})["192.0.2.1"]] == ["s0.org", "s2.org"]
    assert queue.parked_caps() == ["192.0.2.10"]


def test_a_parked_site_whose_priority_is_raised_is_claimed_again(queue):
    queue.add_seeds([seed(f"s{number}.org") for number in range(3)], Seeding())
    queue.park([(name, "192.0.2.1") for name in claim(queue)])
    queue.add_seeds([seed("s1.org")], Seeding(priority=99))
    queue.add_seeds([seed("s2.org")], Seeding(priority=101))
    assert claim(queue) == ["s2.org"]
    assert [site.name for site in queue.unpark({"192.0.2.1": 5})["192.0.2.1"]] == ["s0.org", "s1.org"]


def test_recovery_frees_held_sites(queue):
    queue.add_seeds([seed("a.org")], Seeding())
    queue.begin(claim(queue), 1)
    assert queue.recover(7)
    assert queue.get("a.org").history.interrupted_at == 7 and claim(queue) == ["a.org"]


def test_a_higher_budget_wakes_only_unfinished_sites(queue):
    queue.adopt(QueueSettings("web", 10, 1000))
    queue.add_seeds([seed("big.org"), seed("small.org")], Seeding())
    for name in claim(queue):
        visit(queue, name, state="done", due_at=100, revisit_at=100, requests=10, unfinished=name == "big.org")
    queue.adopt(QueueSettings("web", 10, 1000))
    assert claim(queue) == []
    queue.adopt(QueueSettings("web", 11, 1000))
    assert claim(queue) == ["big.org"]


def test_a_sites_own_budget_and_interval_count_for_it_alone(tmp_path):
    def adopt(*own, revisit=100):
        queue.adopt(QueueSettings("web", 10, 1000, revisit=revisit, own=frozenset(own)))

    with closing(LocalSiteQueue(tmp_path, writable=True)) as queue:
        adopt(small := OwnSettings("small.org", budget=5), slow := OwnSettings("slow.org", revisit=900))
        queue.add_seeds([seed("small.org"), seed("slow.org"), seed("usual.org")], Seeding())
        for name, requests, due in zip(claim(queue), (5, 10, 10), (101, 901, 101), strict=True):
            visit(queue, name, state="done", ended_at=1, due_at=due, revisit_at=due, requests=requests, unfinished=True)
        adopt(small, slow, revisit=50)
        assert claim(queue) == [] and [site.history.due_at for site in queue] == [901, 51, 51]
        adopt(OwnSettings("slow.org", revisit=20), revisit=50)
        assert claim(queue) == ["small.org"] and claim(queue, now=30) == ["slow.org"]

        ((held, _, _),) = queue.begin(["slow.org"], now=30)  # its budget grows just before its turn ends
        adopt(OwnSettings("slow.org", budget=11), revisit=50)
        held.history = History("done", due_at=80, revisit_at=80, last_visit=30, requests=10, unfinished=True)
        queue.release([held], Counters())
        assert claim(queue, now=30) == ["slow.org"]
        (check := SiteQueueCheck(queue, pytest.fail)).run()
        assert not check.table_check.faults


def test_a_new_link_or_a_higher_budget_for_each_wakes_a_found_site_that_had_used_up_its_own(queue):
    queue.adopt(QueueSettings("web", 25, 1000, pages_per_link=10))
    queue.credit([link("a.org", "x.org")], DRAINED)
    for requests, source in (10, "y.org"), (20, "z.org"), (25, "w.org"):
        assert claim(queue) == ["a.org"] and queue.get("a.org").budget(25, 10) == requests
        visit(queue, "a.org", state="done", due_at=100, revisit_at=100, requests=requests, unfinished=True)
        queue.credit([link("a.org", "x.org"), link("a.org", "a.org")], DRAINED)
        assert claim(queue) == []
        queue.credit([link("a.org", source)], DRAINED)
    queue.adopt(QueueSettings("web", 99, 1000, pages_per_link=5))
    assert claim(queue) == []
    queue.adopt(QueueSettings("web", 99, 1000, pages_per_link=7))
    assert claim(queue) == ["a.org"]


NAMES = st.sampled_from(["a.org", "www.a.org", "b.a.org", "a.org:81", "org"])
TEXTS = st.lists(NAMES | st.sampled_from(["https://", "/", " "])).map("".join)
SEEDS = st.builds(Seed, TEXTS | st.just("https://a.org/"), st.booleans(), st.integers(0, 2))
TIMES = st.sampled_from([0, 1, 2e9 + 0.5])
HISTORIES = st.builds(
    History,
    due_at=TIMES,
    revisit_at=TIMES | st.none(),
    last_error=TEXTS | st.none(),
    extra_hosts=st.builds(ExtraHosts, NAMES | st.none()),
)


@given(
    st.builds(
        Site,
        NAMES,
        NAMES,
        st.just(0),
        st.integers(-9, 9),
        SEEDS | st.none(),
        st.booleans(),
        st.lists(NAMES),
        entry_urls=st.lists(TEXTS),
        history=HISTORIES,
    )
)
def test_a_site_reads_back_from_its_row(site):
    assert rows.site_from(site.name, rows.with_schedule_key(b"", rows.row_of(site))) == site


@given(st.builds(NewSeed, NAMES, NAMES, NAMES, SEEDS, st.lists(st.just(80), max_size=1)))
def test_the_quick_row_of_a_seed_is_the_usual_one(new):
    site = Site(new.site, new.domain, 0, 5, new.seed, hosts=[new.host], typed_ports=new.typed_ports)
    assert rows.row_of_new(new, 5) == rows.row_of(site)


def test_a_long_list_keeps_its_order_across_batches_and_parts(queue, monkeypatch):
    monkeypatch.setattr(bulk, "SEEDS_PER_BATCH", 20)
    monkeypatch.setattr(bulk, "SEEDS_PER_PART", 7)
    names = [f"s{number * 37 % 50}.org" for number in range(50)]
    added = queue.add_seeds([seed(name, path) for name in names for path in ("/b", "/a", "/b")], Seeding())
    assert (added.seeds, added.new_sites) == (150, 50) and claim(queue) == names
    assert all([it.url[-2:] for it in seeds] == ["/b", "/a"] for _, seeds, _ in queue.begin(names, 1))


def test_add_leaves_a_schedule_alone_and_changes_a_priority_only_if_told(queue):
    queue.add_seeds([seed("done.org"), seed("held.org")], Seeding(7))
    claim(queue)
    visit(queue, "done.org", state="done", due_at=100, revisit_at=100)
    queue.add_seeds([seed("done.org", "/new")], Seeding(wakes="never"))
    assert (queue.get("done.org").priority, claim(queue), queue.renew(0)) == (7, [], [])
    queue.add_seeds([seed("done.org"), seed("held.org")], Seeding(-3, wakes="never"))
    assert (queue.get("done.org").priority, queue.get("done.org").history.due_at) == (-3, 100)
    assert [(site.name, site.priority) for site in queue.renew(0)] == [("held.org", -3)]


def test_a_claim_above_a_floor_takes_only_higher_priorities(queue):
    queue.add_seeds([seed("usual.org")], Seeding())
    queue.add_seeds([seed("urgent.org")], Seeding(101))
    assert [site.name for site in queue.claim(9, 0, {"first": 100})] == ["urgent.org"]


def test_a_subdomain_farm_neither_floods_nor_lifts(queue):
    queue.adopt(QueueSettings("web", 10, max_subdomains=50))
    queue.credit([link(f"u{number}.farm.org", "farm.org") for number in range(500)], DRAINED)
    assert sum(queue.counts().values()) == 50 and queue.counters().skipped == {"too many subdomains": 450}
    queue.credit([link(f"v{number}.farm.org", "friend.org") for number in range(500)], DRAINED)
    queue.credit([link("farm.org", "farm.org"), link("blog.farm.org", "reader.org")], DRAINED)
    assert sum(queue.counts().values()) == 50 + SUBDOMAINS_PER_LINKER + 2
    assert queue.get("u0.farm.org").linked_from == 0


def test_new_settings_hold_for_a_site_that_their_review_has_yet_to_reach(queue, monkeypatch):
    monkeypatch.setattr(queue_settings, "REVIEWED_AT_ONCE", 1)
    monkeypatch.setattr(queue_settings, "REVIEWED_PER_STEP", 1)
    queue.add_seeds([seed(f"s{number}.org") for number in range(5)], Seeding())
    for name in claim(queue):
        visit(queue, name, state="done", due_at=100, revisit_at=100)
    queue.credit([link("z.org", "s0.org")], DRAINED)
    queue.adopt(QueueSettings("seeds", 10, 1000, recrawl=True))
    steps = []
    while queue.next_due() == 0:
        steps.append(claim(queue))
    assert len(steps) > 2 and [name for step in steps for name in step] == [f"s{number}.org" for number in range(5)]
    assert {site.kind for site in queue if site.seed} == {"revisit"} and queue.get("z.org").state == "found"


def test_a_blocked_site_keeps_its_schedule_and_returns_with_it(queue):
    queue.add_seeds([seed("a.org"), seed("x.a.org"), seed("nota.org")], Seeding())
    claim(queue, most=1)
    visit(queue, "a.org", state="done", due_at=500)
    block = Block("a.org", "site", "a.org")
    assert queue.block([block]) == [True] and queue.block([block]) == [False] and queue.blocks_version() == 1
    queue.reconsider(["a.org"])
    queue.add_seeds([seed("a.org"), seed("y.a.org")], Seeding(priority=5))
    queue.credit([link("z.a.org", "b.org")], DRAINED)
    assert claim(queue, now=999) == ["nota.org"] and queue.counts()["blocked"] == 4 and queue.next_due() is None
    assert queue.unblock([block]) == [True] and not list(queue.blocks())
    assert claim(queue) == ["x.a.org", "y.a.org", "z.a.org"] and claim(queue, now=999) == ["a.org"]


def test_a_block_that_was_lifted_while_its_site_was_held_is_forgotten(queue):
    queue.add_seeds([seed("a.org")], Seeding())
    queue.block([block := Block("192.0.2.1", "network", "192.0.2.1")])
    (site,) = queue.claim(1, 0, {})
    queue.unblock([block])
    site.blocked_by = block.key
    queue.release([site], Counters())
    assert claim(queue) == ["a.org"]


def test_lifting_a_prefix_begins_a_new_visit_even_to_a_site_that_is_held(queue):
    queue.add_seeds([seed("a.org")], Seeding())
    queue.block([block := Block("a.org/shop", "prefix", "a.org/shop")])
    claim(queue)
    visit(queue, "a.org", revisit_at=None)
    claim(queue)
    queue.unblock([block])
    assert queue.begin(["a.org"], now=2)[0][0].visit == 2


def test_a_revisit_that_has_come_due_begins_even_by_a_clock_that_is_behind(queue):
    queue.add_seeds([seed("a.example")], Seeding(wakes="if new"))
    claim(queue)
    visit(queue, "a.example", state="done", due_at=50, revisit_at=50)
    before = queue.get("a.example").visit
    assert claim(queue, now=50.2) == ["a.example"]
    assert queue.begin(["a.example"], now=49.6)[0][0].visit > before


@pytest.mark.parametrize("is_begun", [True, False])
def test_a_recrawl_reaches_a_site_that_is_held(queue, is_begun):
    queue.add_seeds([seed("a.example")], Seeding(wakes="if new"))
    claim(queue)
    visit(queue, "a.example", state="waiting", due_at=1, revisit_at=None)
    (site,) = queue.claim(1, 2, {})
    if is_begun:
        ((site, _, _),) = queue.begin([site.name], now=2)
        site.history = History("done", due_at=1000, revisit_at=1000, last_visit=1)
    queue.adopt(QueueSettings("web", 10, 1000, recrawl=True))
    queue.release([site], Counters())
    assert claim(queue, now=3) == [site.name]
    assert queue.begin([site.name], now=3)[0][0].visit > site.visit


def watched(queue, *paths, **change):
    seeds = [seed("a.org", it) for it in paths]
    if not queue.get("a.org"):
        queue.add_seeds(seeds, Seeding())
        claim(queue)
        visit(queue, "a.org", state="done", due_at=FAR, revisit_at=FAR)
    return queue.watch(seeds, Change(**change))


def check(queue, now, meanwhile=lambda: None, is_finished=True):
    """Returns the paths that were due."""
    if not (turns := queue.begin(claim(queue, now), now)):
        return None
    ((site, _, watches),) = turns
    assert site.state == "done"
    meanwhile()
    site.checked = Checked(watches, is_finished)
    queue.release([site], Counters())
    return sorted(it.seed.url.removeprefix("http://a.org") for it in watches)


def test_each_watch_comes_due_on_its_own(queue):
    watched(queue, "/fast", every=10)
    watched(queue, "/slow", every=25)
    assert [check(queue, now) for now in (1, 10, 11, 21, 26)] == [
        ["/fast", "/slow"],
        None,
        ["/fast"],
        ["/fast"],
        ["/slow"],
    ]
    assert (watched(queue, "/slow", every=25), watched(queue, "/slow", every=3)) == (0, 1)
    assert check(queue, 29) == ["/slow"] and queue.get("a.org").watching.count == 2
    assert watched(queue, "/fast", "/slow", "/never", ends=True) == 2
    assert check(queue, 1000) is None and queue.get("a.org").watching is None


def test_a_turn_takes_the_most_overdue_watches_and_the_next_the_rest(queue):
    watched(queue, *(paths := [f"/{it}" for it in range(WATCHES_PER_TURN + 5)]), every=100)
    first, second = check(queue, 1), check(queue, 2)
    assert len(first) == WATCHES_PER_TURN and sorted(first + second) == sorted(paths) and check(queue, 3) is None


def test_what_is_asked_for_during_a_check_is_not_lost(queue):
    watched(queue, "/a", now=True)
    assert check(queue, 1, lambda: watched(queue, "/a", now=True)) == ["/a"]
    assert check(queue, 2, is_finished=False) == ["/a"]
    assert check(queue, 3) == [] and check(queue, 4) is None


def test_a_check_passes_the_line_of_visits_and_a_held_sites_holder_is_told(queue):
    queue.add_seeds([seed(f"s{it}.org") for it in range(50)], Seeding())
    queue.begin(claim(queue, most=1), 0)
    queue.watch([seed("s0.org"), seed("s49.org")], Change(now=True))
    assert "s49.org" in claim(queue, 1, most=2)
    assert [(it.name, it.is_check_due) for it in queue.renew(1)] == [("s0.org", True)]


def test_a_blocked_site_is_checked_only_once_it_is_unblocked(queue):
    watched(queue, "/a", every=10)
    queue.block(blocks := [Block("a.org", "site", "a.org")])
    assert check(queue, 1) is None
    queue.unblock(blocks)
    assert check(queue, 2) == ["/a"]


def test_the_first_crawl_of_a_queue_reviews_no_site_for_its_revisit(tmp_path, monkeypatch):
    monkeypatch.setattr(queue_settings, "REVIEWED_AT_ONCE", 1)
    with closing(LocalSiteQueue(tmp_path, writable=True)) as local:
        local.add_seeds([seed("a.org"), seed("b.org")], Seeding())
        local.adopt(QueueSettings("web", 100, 1000, revisit=600))
        assert local.meta().review_from is None
        local.adopt(QueueSettings("web", 100, 1000, revisit=60))
        assert local.meta().review_from == b"b.org"
