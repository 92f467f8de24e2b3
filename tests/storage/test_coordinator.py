"""What only a shared site queue must do: leases, fences, lanes, caps, paces, its schema and its URL."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import quote

import msgpack
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from storage.counters import Counters
from storage.errors import LeaseLost, StorageError, Unreachable
from storage.sites.intake import Seeding
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.postgres import machines
from storage.sites.postgres.address import parse_address
from storage.sites.postgres.queue import SharedSiteQueue
from storage.sites.postgres.records import Report
from storage.sites.queue_settings import QueueSettings
from storage.sites.records import Block, History, SitePace, SiteTotals
from storage.sites.rows import row_of
from storage.sites.watches import Change
from tests.sharing import database, enrolled, identity, leased_queue, sql
from tests.storage.test_site_queue import DRAINED, claim, link, seed, visit


@pytest.fixture
def machine(coordinator):
    with ExitStack() as cleanup:
        yield lambda name, **traits: cleanup.enter_context(closing(leased_queue(coordinator, name, **traits)))


def beat(queue):
    queue.database.run(lambda connection: machines.renew(connection, queue.machine, queue.token), atomic=False)


def let_pass(coordinator, seconds, *living):
    for _ in range(seconds // 5):
        sql(coordinator, "UPDATE crawl SET ticked_at = ticked_at - interval '5 s'")
        for queue in living:
            beat(queue)


def test_machines_that_start_at_once_make_one_schema_and_share_the_work(coordinator):
    def work(name):
        with closing(leased_queue(coordinator, name)) as queue:
            queue.credit([link(f"s{number}.org", f"{name}.org") for number in range(300)], DRAINED)
            taken = []
            while names := claim(queue, most=7):
                taken += names
            return taken

    with ThreadPoolExecutor(4) as pool:
        taken = [name for names in pool.map(work, "abcd") for name in names]
    assert sorted(taken) == sorted(f"s{number}.org" for number in range(300))
    with closing(SharedSiteQueue(database(coordinator))) as queue:
        assert {site.linked_from for site in queue} == {4} and queue.counts()["waiting"] == 300


def test_a_claim_passes_over_the_rows_that_another_has_locked(coordinator, machine):
    (a := machine("a")).add_seeds([seed("locked.org"), seed("free.org")], Seeding())
    with psycopg.connect(coordinator) as other:
        other.execute("SELECT FROM sitewalk.sites WHERE name = 'locked.org' FOR UPDATE")
        assert claim(a) == ["free.org"]
    assert claim(a) == ["locked.org"]


def test_a_silent_machine_loses_its_sites_after_its_lease_and_is_fenced(coordinator, machine):
    a, b = machine("a"), machine("b")
    a.add_seeds([seed("x.org")], Seeding())
    assert a.reserve_caps({name: {"192.0.2.1": 1} for name in claim(a)}) == {}
    ((site, _, _),) = a.begin(["x.org"], 1)
    let_pass(coordinator, 55, b)
    b.renew(56)
    assert claim(b) == [] and b.caps_with_room({"192.0.2.1": 1}) == []

    let_pass(coordinator, 10, b)
    b.renew(66)
    ((taken, _, _),) = b.begin(claim(b), 66)
    assert (taken.machine, taken.visit, taken.history.interrupted_at) == (b.machine, 66, 66)
    assert b.caps_with_room({"192.0.2.1": 1}) == ["192.0.2.1"]
    for write in (lambda: a.release([site], Counters()), lambda: claim(a), lambda: beat(a)):
        with pytest.raises(LeaseLost):
            write()
    assert not a.recover(67)
    a.release([site], Counters())
    assert b.get("x.org").state == "visiting"


def test_no_lease_ends_while_no_machine_can_renew(coordinator, machine):
    a, b = machine("a"), machine("b")
    a.add_seeds([seed("x.org")], Seeding())
    claim(a)
    sql(coordinator, "UPDATE crawl SET ticked_at = ticked_at - interval '1 day'")
    beat(b)
    b.renew(0)
    assert claim(b) == []
    beat(a)


def test_a_site_returns_to_its_machine_while_that_lives(coordinator, machine):
    a, b = machine("a"), machine("b")
    a.add_seeds([seed("soon.org"), seed("late.org")], Seeding())
    for name, due_at in zip(claim(a), (10, 100), strict=True):
        visit(a, name, due_at=due_at, revisit_at=None)
    a.leave(Report(), 1)
    assert claim(b, now=11) == [] and b.overview().due_at == 0
    let_pass(coordinator, 65, b)
    assert claim(b, now=11) == ["soon.org"]
    a.recover(99)
    assert claim(b, now=101) == [] and claim(a, now=101) == ["late.org"]


def test_seats_hold_the_caps_across_machines_and_rest(coordinator, machine):
    a, b = machine("a", rest=1000), machine("b")
    a.add_seeds([seed(f"{name}.org") for name in "wxyz"], Seeding())
    w, _ = a.claim(2, 0, {})
    for _ in range(2):  # as after a commit that went unheard
        assert a.reserve_caps({"w.org": {"address": 2}}) == {}
    wanted = {"y.org": {"address": 2}, "z.org": {"domain": 1, "address": 2}}
    assert b.reserve_caps(wanted) == {"z.org": "address"}
    a.release([w], Counters())
    assert b.caps_with_room({"address": 2, "domain": 1}) == ["domain"]
    sql(coordinator, "UPDATE seats SET free_at = free_at - interval '1001 s'")
    assert b.reserve_caps({"z.org": wanted["z.org"]}) == {}


def test_machines_that_race_for_caps_never_overfill_one(machine):
    def take(queue):
        wanted = [{f"{queue.machine} {cap}": {f"cap {cap}": 2}} for cap in range(40)]
        return [cap for wish in wanted if not queue.reserve_caps(wish) for cap in next(iter(wish.values()))]

    with ThreadPoolExecutor(4) as pool:
        taken = Counter(cap for caps in pool.map(take, [machine(name) for name in "abcd"]) for cap in caps)
    assert list(taken.values()) == [2] * 40


def test_a_pause_only_grows_and_needs_no_common_clock(machine):
    a, b = machine("a"), machine("b")
    a.tell_paces([SitePace("x.org", 5300, 7), SitePace("spent.org", 4000, 0)], now=5000)
    b.tell_paces([SitePace("x.org", 20, 3)], now=10)
    assert b.waits_of(["x.org", "other.org"]) == {"x.org": (pytest.approx(290, abs=10), 3)}
    assert b.waits_of(["spent.org"]) and not b.waits_of(["spent.org"])


def test_due_times_are_kept_by_the_databases_clock(machine):
    slow, fast = machine("slow"), machine("fast")
    slow.ahead, fast.ahead = 1000, -1000
    slow.add_seeds([seed("x.org")], Seeding())
    (site,) = slow.claim(1, 5000, {})
    site.history = History(due_at=5100)
    slow.release([site], Counters())
    assert claim(fast, now=7099) == [] and fast.next_due() == pytest.approx(7100, abs=0.01)
    assert [site.history.due_at for site in fast.claim(1, 7101, {})] == [7100]


def test_a_claim_whose_answer_was_lost_strands_no_site(coordinator, machine):
    a = machine("a")
    a.add_seeds([seed(f"{name}.org") for name in "xyz"], Seeding())
    assert claim(a, most=1) == ["x.org"]
    with closing(SharedSiteQueue(database(coordinator), a.machine)) as unheard:
        assert claim(unheard, most=1) == ["y.org"]
    others = (
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> "
    )
    sql(coordinator, others + "pg_backend_pid()")
    with pytest.raises(Unreachable):
        claim(a)
    assert claim(a) == ["y.org", "z.org"]


def test_a_copy_of_a_running_machine_is_refused(coordinator, machine):
    a = machine("a")
    with closing(enrolled(coordinator, "b")) as joiner:

        def enrol_copy():
            copy = identity("a")._replace(whereabouts="elsewhere")
            joiner.enrol(copy, lambda shared: shared, QueueSettings("web", 0, 1000))

        with pytest.raises(StorageError, match="copy of this directory"):
            enrol_copy()
        sql(coordinator, "UPDATE machines SET renewed_at = renewed_at - interval '16 s'")
        enrol_copy()
    with pytest.raises(LeaseLost):
        beat(a)
    with pytest.raises(StorageError, match="copy of this directory"):
        a.recover(0)


def test_a_newer_schema_is_refused(coordinator, machine):
    machine("a")
    sql(coordinator, "UPDATE crawl SET version = version + 1")
    with pytest.raises(StorageError, match="upgrade sitewalk"):
        machine("b")


def test_schema_1_is_read_as_it_is_and_upgraded_once_no_earlier_release_crawls(coordinator, machine):
    (old := machine("old")).add_seeds([seed("x.org")], Seeding())
    ((site, _, _),) = old.begin(claim(old), 1)
    site.totals = SiteTotals(5, 600, 7)
    old.release([site], Counters())
    sql(coordinator, "UPDATE crawl SET version = 1")
    assert b"\x93\x05\xcd\x02\x58\x07" in row_of(old.get("x.org"))  # three counts, as schema 1 has them
    with closing(SharedSiteQueue(database(coordinator))) as reader:
        assert reader.get("x.org").totals == (5, 600, 7, 0, 0)
        reader.add_seeds([seed("y.org")], Seeding())
        meta = msgpack.unpackb(sql(coordinator, "SELECT meta FROM terms")[0][0])
        assert (len(meta), len(meta[1])) == (12, 3)  # as schema 1 has them
        with pytest.raises(StorageError, match="earlier release of sitewalk is crawling on old"):
            reader.watch([seed("y.org")], Change(every=60))
    with pytest.raises(StorageError, match="earlier release of sitewalk is crawling on old"):
        machine("new")
    assert sql(coordinator, "SELECT version FROM crawl") == [(1,)]
    old.leave(Report(), 1)
    assert machine("new").get("x.org").totals.pages == 5 and sql(coordinator, "SELECT version FROM crawl") == [(2,)]


def test_joining_merges_two_queues_and_may_be_done_again(coordinator, tmp_path, store):
    for name, seeds in ("a", [seed("both.org", "/a"), seed("z.org")]), ("b", [seed("both.org", "/b"), seed("b.org")]):
        with (
            closing(LocalSiteQueue(tmp_path / name, writable=True)) as local,
            closing(enrolled(coordinator, name)) as it,
        ):
            local.add_seeds([*seeds, seed(f"{name}.org", "/further")], Seeding())
            local.credit([link("found.org", f"{name}.org"), link(f"x.{name}.net", "c.org")], [7] * 16)
            local.block([Block(f"{name}.net", "site", f"{name}.net")])
            local.watch([seed(f"{name}.org", "/further")], Change(every=60))
            local.claim(1, 0, {})  # as a killed crawl leaves it
            for _ in range(2):
                it.bring_along(local, store, lambda: 5)
    with closing(leased_queue(coordinator, "b")) as queue:
        assert queue.drained() == [7] * 16 and queue.get("found.org").linked_from == 2
        assert [(it.seed.url, it.every) for it in queue.watches_of("a.org")] == [("http://a.org/further", 60)]
        assert queue.get("a.org").watching.count == 1
        claimed = claim(queue, now=10**10)
        assert [it for it in claimed if not queue.get(it).is_check_due] == ["both.org", "z.org", "found.org"]
        assert {*claimed} == {"both.org", "z.org", "a.org", "b.org", "found.org"}
        assert [[it.url for it in queue.seeds(queue.get(name))] for name in ("both.org", "b.org")] == [
            ["http://both.org/a", "http://both.org/b"],
            ["http://b.org/", "http://b.org/further"],
        ]
        assert +Counter(queue.counts()) == {"waiting": 5, "blocked": 2}


@pytest.mark.parametrize("story", range(3))
def test_both_queues_answer_any_story_alike(tmp_path, machine, story):
    def tell(queue):
        chance, held, answers = random.Random(story), {}, []

        def name():
            return chance.choice(["", "x.", "y."]) + chance.choice("abcdef") + ".org"

        for now in range(1, 150):
            match chance.randrange(9):
                case 0:
                    seeds = [seed(name(), chance.choice(["/", "/b"])) for _ in range(2)]
                    answers.append(queue.add_seeds(seeds, Seeding(chance.choice([None, 5]))))
                case 1:
                    changed = queue.credit([link(name(), name(), f"/{now}") for _ in range(5)], DRAINED)
                    answers.append([site.name for site in changed])
                case 2:
                    queue.adopt(QueueSettings(chance.choice(["web", "domain", "seeds"]), 10, 1, chance.random() < 0.3))
                case 3:
                    change, block = chance.choice([queue.block, queue.unblock, queue.unblock]), name()
                    answers.append(change([Block(block, "site", block)]))
                case 4 if held:
                    queue.park([(held.popitem()[0], chance.choice("pq"))])
                case 5:
                    unparked = queue.unpark({"p": 1, "q": 2})
                    held |= {site.name: site for sites in unparked.values() for site in sites or ()}
                    answers.append(queue.parked_caps())
                case 6 if held:
                    visit(queue, held.popitem()[0], due_at=now + 9, revisit_at=chance.choice([None, now + 9]))
                case _:
                    held |= {site.name: site for site in queue.claim(2, now, chance.choice([{}, {"first": 5}]))}
            answers.append((list(held), queue.next_due(), queue.counts(), queue.counters()))
        return answers + [replace(site, machine=0) for site in queue]

    with closing(LocalSiteQueue(tmp_path, writable=True)) as local:
        assert tell(machine("a")) == tell(local)


@given(st.text(st.characters(exclude_categories=["C"]), max_size=8), st.booleans(), st.booleans())
def test_no_part_of_a_password_is_shown_however_it_is_spelled(middle, is_encoded, in_query):
    password = f"hush{middle}hush"
    spelled = quote(password, safe="") if is_encoded else password
    url = f"postgresql://me@db/crawl?password={spelled}" if in_query else f"postgres://me:{spelled}@db/crawl"
    try:
        address = parse_address(url)
    except ValueError as expected:
        assert not is_encoded and "hush" not in str(expected)
        return
    assert address.shown == "postgresql://me@db/crawl" and "hush" not in repr(address)
    assert not is_encoded or address.parameters["password"] == password


@pytest.mark.parametrize(
    "url",
    ["postgresql://", "postgres:///a%20b?host=/run/postgresql", "POSTGRESQL://u%40x@[::1]:5/d", "postgres://a:1,b:2/d"],
)
def test_the_shown_url_means_the_same(url):
    address = parse_address(url)
    assert parse_address(address.shown) == address


def test_a_visits_number_is_none_that_a_machine_may_have_finished_unknown_to_the_database(machine):
    a = machine("a")
    a.add_seeds([seed("x.org")], Seeding())
    ((site, _, _),) = a.begin(claim(a), now=2_000_000_000)
    assert site.visit >= 2_000_000_000  # so above any count of its own, and any from before a restored backup
