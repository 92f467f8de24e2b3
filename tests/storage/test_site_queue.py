from collections import Counter

import pytest

from storage.records import Counters, Found
from storage.sites.intake import MAX_ENTRY_URLS, Seeding
from storage.sites.local import LocalSiteQueue
from storage.sites.records import History, NewSeed, Seed
from storage.sites.terms import Terms

DRAINED = [0] * 16


@pytest.fixture
def queue(tmp_path):
    queue = LocalSiteQueue(tmp_path / "sites", writable=True)
    yield queue
    assert +Counter(queue.counts()) == Counter(site.state for site in queue)
    queue.environment.close()


def domain_of(name):
    return ".".join(name.split(".")[-2:])


def seed(name, path="/"):
    return NewSeed(name, domain_of(name), name, Seed(f"http://{name}{path}"))


def link(name, source, path="/"):
    return Found(name, domain_of(name), [name], [f"http://{name}{path}"], source)


def claim(queue, now=0, most=100):
    return [site.name for site in queue.claim(most, now, {})]


def visit(queue, name, **history):
    ((site, _),) = queue.begin([name], now=1)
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
    assert queue.begin(["a.org"], 101)[0][0].visit == 2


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
    ((site, seeds),) = queue.begin(claim(queue), 2)
    assert (site.visit, [it.url for it in seeds]) == (1, ["http://a.org/", "http://a.org/new"])

    queue.add_seeds([seed("a.org", "/newer")], Seeding())
    site.history = History("done", due_at=100, revisit_at=100)
    queue.release([site], Counters())
    assert claim(queue) == ["a.org"]


def test_reach(queue):
    queue.adopt(Terms("seeds", 10, 1000))
    queue.add_seeds([seed("a.org")], Seeding())
    queue.credit([link(name, "a.org") for name in ("blog.a.org", "blog.b.org", "c.org")], DRAINED)
    assert claim(queue) == ["a.org"]
    queue.adopt(Terms("domain", 10, 1000))
    assert claim(queue) == ["blog.a.org"]
    queue.add_seeds([seed("b.org")], Seeding())
    assert claim(queue) == ["b.org", "blog.b.org"]
    assert queue.get("c.org").state == "found"


def test_parked_sites_come_back_only_for_their_place(queue):
    queue.add_seeds([seed(f"s{number}.org") for number in range(4)], Seeding())
    queue.park(list(zip(claim(queue), ["192.0.2.1", "192.0.2.10"] * 2, strict=True)))
    assert claim(queue) == [] and queue.parked_places() == ["192.0.2.1", "192.0.2.10"]
    assert [site.name for site in queue.recall({"192.0.2.1": 5})["192.0.2.1"]] == ["s0.org", "s2.org"]
    assert queue.parked_places() == ["192.0.2.10"]


def test_recovery_frees_held_sites(queue):
    queue.add_seeds([seed("a.org")], Seeding())
    queue.begin(claim(queue), 1)
    assert queue.recover(7)
    assert queue.get("a.org").history.interrupted_at == 7 and claim(queue) == ["a.org"]


def test_a_higher_budget_wakes_only_unfinished_sites(queue):
    queue.adopt(Terms("web", 10, 1000))
    queue.add_seeds([seed("big.org"), seed("small.org")], Seeding())
    for name in claim(queue):
        visit(queue, name, state="done", due_at=100, revisit_at=100, requests=10, unfinished=name == "big.org")
    queue.adopt(Terms("web", 10, 1000))
    assert claim(queue) == []
    queue.adopt(Terms("web", 11, 1000))
    assert claim(queue) == ["big.org"]
