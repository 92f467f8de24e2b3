from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler import disk_space
from crawler.rules.address_guard import Pin
from crawler.settings.model import Settings
from crawler.supervisor import revisit
from crawler.supervisor.bottleneck import Load, limited_by
from crawler.supervisor.connectivity import Connectivity
from crawler.supervisor.dns_outage import DnsOutage
from crawler.supervisor.ready_sites import ReadySites
from crawler.visit.turn import TurnReport
from crawler.worker.messages import PendingFailure
from dnscache.answer import Answer
from storage.directory import CrawlDirectory
from storage.frontier.site_state import VisitStats
from storage.sites.records import ExtraHosts, History, RoundRobin, Site


def enter(ready_sites, number, addresses, domain=None, **traits):
    site = Site(f"s{number}", domain or f"d{number}", number, **traits)
    if ready_sites.arrive(site):
        ready_sites.resolved(site.name, [Pin(site.name, list(addresses), 0)], 0)


@given(st.lists(st.tuples(st.sets(st.sampled_from("123"), min_size=1), st.sampled_from("abc"), st.integers(0, 3))))
def test_no_cap_is_overfull_and_every_site_gets_its_turn(sites):
    ready_sites = ReadySites(Settings(delay=2))
    for number, (addresses, domain, length) in enumerate(sites):
        enter(ready_sites, number, [f"192.0.2.{last}" for last in addresses], domain, priority=length)
    parked, stays = ready_sites.take_overflow(), []
    for now in range(6 * len(sites)):
        for ready in ready_sites.admit(3, now):
            stays.append((ready, now + sites[ready.site.order][2]))
        for ready, until in stays:
            if until == now:
                ready_sites.caps.give_back(ready.caps, now)
        held_or_resting = Counter(cap for ready, until in stays if now < until + 2 for cap in ready.caps)
        assert max(held_or_resting.values(), default=0) <= 2
    assert len(stays) + len(parked) == len(sites)


def test_a_crowded_address_is_parked_and_hides_no_other_site():
    ready_sites = ReadySites(Settings())
    for number in range(1000):
        enter(ready_sites, number, [f"2001:db8::{number:x}"])
    enter(ready_sites, 1000, ["192.0.2.1"])
    assert [ready.site.name for ready in ready_sites.admit(16, 0)] == ["s0", "s1", "s1000"]
    assert len(ready_sites.take_overflow()) == 984
    assert ready_sites.caps_to_refill(100) == {}
    ready_sites.remove_all()
    assert ready_sites.caps_to_refill(100) == {"2001:db8::/64": 16}


@pytest.mark.parametrize("shared", ["address", "domain"])
@pytest.mark.parametrize("urgent", [1, 40])
def test_a_higher_priority_takes_the_place_of_a_crowd(shared, urgent):
    ready_sites, parked, order = ReadySites(Settings(delay=0)), [], []
    for number in range(100 + urgent):
        address, domain = ("192.0.2.1", None) if shared == "address" else (f"192.0.2.{number}", "farm")
        enter(ready_sites, number, [address], domain, priority=int(number >= 100))
        parked += ready_sites.take_overflow()
        if number == 99:
            visiting = ready_sites.admit(16, 0)  # which finds the others capped
    while visiting:
        ready_sites.caps.give_back(visiting.pop().caps, 0)
        visiting += (admitted := ready_sites.admit(16, 0))
        order += [ready.site.order for ready in admitted]
    assert order[:urgent] == [*range(100, 100 + urgent)][: len(order)] and 14 <= len(order) <= 16
    assert len({*order, *(int(name[1:]) for name, _ in parked)}) == len(order + parked) == 98 + urgent


def test_only_a_higher_priority_passes_the_parked_sites():
    ready_sites = ReadySites(Settings())
    ready_sites.parked(["192.0.2.1"])
    for number, priority in enumerate([100, 101]):
        enter(ready_sites, number, ["192.0.2.1"], priority=priority)
    assert ready_sites.take_overflow() == [("s0", "192.0.2.1")] and len(ready_sites.admit(2, 0)) == 1


def test_a_higher_priority_leaves_each_kind_of_visit_a_place_and_the_resolver_its_sites():
    ready_sites = ReadySites(Settings(sites_per_domain=1))
    for number in range(7):
        assert ready_sites.arrive(Site(f"s{number}", "farm", number))
    enter(ready_sites, 7, ["192.0.2.7"], "farm", history=History(last_visit=1))
    for number in range(8, 20):
        enter(ready_sites, number, [f"192.0.2.{number}"], "farm", priority=1)
    assert [name for name, _ in ready_sites.take_overflow()] == ["s16", "s17", "s18", "s19"]


def test_a_cap_that_empties_and_overflows_in_one_step_is_not_forgotten():
    ready_sites = ReadySites(Settings())
    ready_sites.parked(["domain farm"])
    enter(ready_sites, 0, ["192.0.2.1"], "farm")  # and may not pass those that are parked
    ready_sites.emptied("domain farm")
    assert ready_sites.take_overflow() == [("s0", "domain farm")]
    ready_sites.remove_all()
    assert "domain farm" in ready_sites.caps_to_refill(100)


def test_a_waiting_site_that_gains_links_moves_up():
    ready_sites = ReadySites(Settings())
    for number in range(2):
        enter(ready_sites, number, [f"192.0.2.{number}"])
    ready_sites.update(Site("s1", "d1", 1, linkers=b"1234"))
    assert [ready.site.name for ready in ready_sites.admit(5, 0)] == ["s1", "s0"]


@pytest.mark.parametrize(
    ("ending", "stats", "state", "due_at"),
    [
        ("finished", VisitStats(answered=1, last_error="HTTP 404"), "done", 9000),
        ("finished", VisitStats(last_error="HTTP 404"), "failed", 600),
        ("failing", VisitStats(answered=1, last_error="HTTP 503"), "waiting", 600),
        ("failing", VisitStats(last_error="HTTP 503"), "failed", 600),
        ("postponed", VisitStats(answered=1, last_error="HTTP 503"), "waiting", 600),
        ("paused", VisitStats(), "waiting", 30),
    ],
)
def test_after_a_turn(ending, stats, state, due_at):
    history = revisit.after_turn(
        History(revisit_at=None), TurnReport("a", ending, stats, 30, ExtraHosts()), 9000, now=0
    )
    assert (history.state, history.due_at) == (state, due_at)


@pytest.mark.parametrize(("ending", "state", "due_at"), [("postponed", "done", 90_000), ("failing", "waiting", 21_600)])
def test_a_visit_is_not_put_off_for_ever(ending, state, due_at):
    report = TurnReport("a", ending, VisitStats(answered=1, last_error="HTTP 503"), 0, ExtraHosts())
    history = revisit.after_turn(History(failures=3), report, 90_000, now=0)
    assert (history.state, history.due_at) == (state, due_at)


def test_a_dead_site_is_tried_ever_more_rarely():
    history, waits = History(), []
    for _ in range(1000):
        history = revisit.failed(history, "dead", now=0)
        waits.append(history.due_at)
    assert waits[:3] == [600, 2400, 9600] and waits[-1] == 30 * 86_400


def test_a_site_that_keeps_killing_workers_is_put_aside():
    site, states = Site("a", "a", 1), []
    for progress in [*range(1, 20), *[20] * revisit.MAX_CRASHES]:
        site.history = revisit.after_lost_worker(site, progress, 0)
        states.append(site.history.state)
    assert set(states[:-1]) == {"waiting"} and states[-1] == "failed"


@pytest.mark.parametrize("probe_fails", [True, False])
def test_dns_is_down_only_if_it_cannot_deny_an_unknown_name(probe_fails):
    watch = DnsOutage(lambda: "probe")
    watch.note_failure("a.example", 0)
    assert not watch.knows_about(0)
    for host in watch.probes_to_send(0):
        watch.answered(Answer(host, failed=probe_fails))
    assert watch.knows_about(0) and not watch.knows_about(1) and watch.is_down == probe_fails
    assert bool(watch.probes_to_send(10)) == probe_fails


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        ({}, "sites"),
        ({"pacing": 1}, "politeness"),
        ({"fetching": 1}, "network"),
        ({"fetching": 1, "capped": 9}, "politeness"),
        ({"resolving": 5}, "dns"),
        ({"free_slots": 0, "ready": 1, "pacing": 9}, "workers"),
        ({"free_slots": 0, "ready": 1, "cpu_share": 1}, "cpu"),
        ({"commit_share": 0.9}, "disk"),
        ({"free_slots": 0, "ready": 1, "lacks_bandwidth": True}, "bandwidth"),
        ({"free_slots": 0, "ready": 1, "at_plugin": 2, "fetching": 1}, "plugin"),
        ({"at_plugin": 1, "pacing": 2}, "politeness"),
        ({"free_slots": 0, "ready": 1, "is_at_rate": True, "rate_share": 0.95, "pacing": 9}, "rate"),
        ({"is_at_rate": True, "at_rate": 1}, "rate"),
        ({"is_at_rate": True, "rate_share": 0.5, "at_rate": 1, "pacing": 9}, "politeness"),
    ],
)
def test_limited_by(changes, limit):
    idle = dict.fromkeys(Load.__struct_fields__, 0) | {"free_slots": 1}
    assert limited_by(Load(**idle | changes)) == limit


def test_a_kind_of_visit_with_a_low_priority_still_gets_turns():
    turns, waiting, taken = RoundRobin(), {"first": 0, "revisit": 100}, []
    for _ in range(10):
        turns.took(kind := turns.choose(waiting), waiting)
        taken.append(kind)
    assert taken == (["revisit"] * 4 + ["first"]) * 2


def test_enough_ready_sites_of_one_kind_leave_room_for_the_others_and_let_stale_addresses_go():
    ready_sites = ReadySites(Settings())
    for number in range(16):
        assert ready_sites.floors() == {}
        enter(ready_sites, number, [f"192.0.2.{number}"])
    assert ready_sites.floors() == {"first": 0} and ready_sites.remove_stale(3600) == []
    assert len(ready_sites.remove_stale(3601)) == 16 and ready_sites.is_empty and ready_sites.admit(1, 3601) == []


@pytest.mark.parametrize(
    ("routes", "witnesses", "host", "probe_fails", "is_ours"),
    [
        ({}, "", "a.example", True, True),
        ({}, "", "a.example", False, False),
        ({}, "", None, True, False),
        ({"a": "none"}, "", None, False, True),
        ({"a": "none"}, "b", None, False, False),
        ({"a": "barred"}, "a", "a.example", False, False),
        (dict.fromkeys("abc", "barred"), "bc", "a.example", False, True),
    ],
)
def test_who_is_to_blame_for_a_failed_connection(routes, witnesses, host, probe_fails, is_ours):
    watch = DnsOutage(lambda: "probe")
    connectivity, failure = (
        Connectivity(watch, lambda address: routes.get(address, "open")),
        PendingFailure(0, host, ["a"], 5, 6),
    )
    for witness in witnesses:
        connectivity.heard_from(witness, 1)
    connectivity.is_our_fault(failure, 6)
    for probe in watch.probes_to_send(6):
        watch.answered(Answer(probe, failed=probe_fails))
    assert connectivity.is_our_fault(failure, 7) is connectivity.is_offline is is_ours
    connectivity.heard_from("b", 20)
    assert not connectivity.is_offline
    connectivity.heard_from("b", 60)
    assert connectivity.is_our_fault(PendingFailure(2, host, ["a"], 10, 40), 60) is is_ours
    assert connectivity.is_our_fault(PendingFailure(3, host, ["a"], 21, 51), 60) is False


def test_the_disk_runs_out_sooner_the_faster_it_fills():
    assert [disk_space.is_running_out(rate, room=10**7) for rate in (10**6, 10**7)] == [False, True]


def test_the_nearer_limit_on_the_disk_counts_and_is_named(tmp_path):
    directory = CrawlDirectory(tmp_path)
    (directory.path / "crawl.log").write_bytes(b"x" * 2**20)
    assert disk_space.DiskLimits(directory, 0, None).room(0) == float("inf")
    limits = disk_space.DiskLimits(directory, 1, directory.used_bytes() + 5)
    assert limits.room(0) == 5 and "--max-disk" in str(limits.reached(0))
    assert "--min-free-disk" in str(disk_space.DiskLimits(directory, 10**15, 1).reached(0))


def test_a_run_of_dead_sites_neither_floods_dns_nor_waits_for_a_probe_each():
    watch, probes, now = DnsOutage(lambda: "probe"), 0, 0
    connectivity = Connectivity(watch, lambda _: "open")
    for case in range(1000):
        failure = PendingFailure(case, "a.example", ["a"], now, now := now + 0.01)
        while connectivity.is_our_fault(failure, now) is None:
            for probe in watch.probes_to_send(now := now + 0.01):
                watch.answered(Answer(probe))
                probes += probe.endswith(".com")
    assert now < 15 and probes < 30
