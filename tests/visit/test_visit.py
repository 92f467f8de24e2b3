import itertools

import pytest

from bench.web.http import Reply
from crawler.page.http import ErrorKind, Failure, Response
from crawler.supervisor import revisit
from crawler.visit.redirects import MAX_REDIRECTS
from storage.db.keys import shard_of
from storage.frontier.records import QueueEntry
from storage.frontier.session import SiteSession
from tests.answers import html, page, plain, redirect, routes, tree
from tests.visit.driver import ADDRESS, Driver

TIMEOUT = Failure(ErrorKind.TIMEOUT, "timed out")


def test_robots_first_then_shallow_pages_each_once(store):
    driver = Driver(store, tree(30), connections=1)
    assert driver.turn().ending == "finished"
    assert driver.targets == ["/robots.txt", "/", *(f"/{number}" for number in range(1, 30))]


def test_the_next_visit_shares_its_budget_between_new_pages_and_rechecks(store):
    driver = Driver(store, tree(100), pages_per_visit=6, connections=1)
    assert driver.turn().ending == "budget"
    driver.site.visit, driver.sent = 2, []
    driver.turn()
    assert driver.targets == ["/robots.txt", "/6", "/", "/7", "/1", "/8", "/2"]


def test_a_long_visit_takes_turns_and_reads_robots_again_after_a_day(store):
    driver = Driver(store, tree(1000))
    assert driver.turn(contended=True).ending == "paused"
    assert 590 < len(driver.sent) <= 602
    driver.now += 86_400
    assert driver.turn().ending == "finished"
    assert len(driver.sent) == 1002 and driver.targets.count("/robots.txt") == 2


def test_robots_rules_hold_for_links_redirects_and_each_origin(store):
    def rules(hit):
        return plain("User-agent: *\nDisallow: " + ("/w" if hit.host.startswith("www.") else "/no"))

    def home(hit):
        return page("/no", "/r", "/w", f"//www.{hit.host}/w", f"//www.{hit.host}/no")

    driver = Driver(store, routes({"/robots.txt": rules, "/": home, "/r": redirect("/no2")}))
    driver.turn()
    urls = [sent.url.replace(driver.site.name, "a") for sent in driver.sent if sent.target != "/robots.txt"]
    assert sorted(urls) == ["http://a/", "http://a/r", "http://a/w", "http://www.a/no"]
    assert store.counters().skipped == {"robots.txt": 3}


@pytest.mark.parametrize("answer", [Reply(b"", 500), Reply(b"", 429), TIMEOUT])
def test_no_page_is_asked_for_while_robots_is_unavailable(store, answer):
    table = {"/robots.txt": answer}
    driver = Driver(store, routes(table))
    assert driver.turn().stats.last_error and set(driver.targets) == {"/robots.txt"}
    table.clear()
    driver.site.visit = 2
    assert driver.turn().stats.answered == 1


def test_a_robots_redirect_to_another_site_counts_under_its_cap_and_obeys_its_pace(store):
    table = {"/robots.txt": redirect("http://cdn.example/rules"), "/rules": plain("User-agent: *\nDisallow: /x")}
    driver = Driver(store, routes(table | {"/": page("/x", "/y")}))
    driver.dns["cdn.example"] = "203.0.113.2"
    store.delay_site("cdn.example", ready_at := driver.now + 40)
    assert (driver.turn().extra_hosts.other_site, driver.targets) == ("cdn.example", ["/robots.txt"])
    assert (driver.turn().extra_hosts.other_site, driver.targets) == (None, ["/robots.txt", "/rules"])
    assert driver.sent[1].at >= ready_at
    assert (driver.turn().ending, driver.targets[2:]) == ("finished", ["/", "/y"])


def test_a_robots_redirect_to_a_private_address_is_not_followed(store):
    driver = Driver(store, routes({"/robots.txt": redirect("http://0x7f000001/robots.txt")}))
    driver.turn()
    assert "not at a public address" in driver.turn().stats.last_error
    assert len(driver.sent) == 1


def test_a_host_whose_address_rotates_is_fetched_after_a_long_wait_for_a_worker(store):
    driver = Driver(store, tree(10))
    driver.waiting_seconds = 3000
    driver.dns[driver.site.name] = map("203.0.113.{}".format, itertools.count()).__next__
    assert driver.turn().stats.answered == 10


@pytest.mark.parametrize("trouble", ["robots", "dns", "pages", "connect"])
def test_an_outage_costs_no_page(store, trouble):
    def answer(hit):
        if not hit.host.startswith("www."):
            return None if hit.target == "/robots.txt" else redirect(f"http://www.{hit.host}/")
        if is_down and (trouble == "robots" or hit.target not in ("/", "/robots.txt")):
            return Failure(ErrorKind.CONNECT, "refused") if trouble == "connect" else Reply(b"", 503)
        return tree(20)(hit)

    driver, is_down = Driver(store, answer), True
    www = f"www.{driver.site.name}"
    address, driver.dns[www] = driver.dns[www], None if trouble == "dns" else driver.dns[www]
    assert driver.visit().ending == "postponed"
    is_down, driver.dns[www], driver.now = False, address, driver.now + revisit.FIRST_RETRY_SECONDS
    assert driver.turn().ending == "finished" and store.state(driver.site.name).pages == 20


def test_a_page_that_is_always_unavailable_is_given_up(store):
    driver = Driver(store, routes({"/": page("/busy"), "/busy": Reply(b"", 503)}))
    assert [driver.turn().ending for _ in range(4)] == ["postponed"] * 3 + ["finished"]


def test_links_too_many_to_check_at_once_still_obey_robots(store):
    rules = plain("User-agent: *\nDisallow: /no\n" + "".join(f"Disallow: /x*{n}\n" for n in range(5000)))
    driver = Driver(
        store, routes({"/robots.txt": rules, "/": page(*(f"/no{number}" for number in range(500)), "/yes")})
    )
    driver.turn()
    assert driver.targets == ["/robots.txt", "/", "/yes"] and store.counters().skipped == {"robots.txt": 500}


def test_a_recheck_keeps_a_page_through_an_outage_but_not_past_its_deletion(store):
    table = {"/": page("/flaky", "/slow", "/gone")}
    driver = Driver(store, routes(table))
    driver.turn()
    table |= {"/flaky": Reply(b"", 503), "/slow": TIMEOUT, "/gone": None}
    driver.site.visit = 2
    driver.turn()
    assert [driver.page(path).page.status for path in ("/flaky", "/slow", "/gone")] == [200, 200, 404]


def test_a_bare_host_falls_back_to_http_without_an_error(store):
    refused = Failure(ErrorKind.CONNECT, "refused")
    driver = Driver(store, lambda hit: refused if "https" in hit.headers["url"] else tree(3)(hit), ["https://{}/"])
    stats = driver.turn().stats
    assert (stats.answered, stats.last_error) == (3, None)
    driver.now, driver.sent = driver.now + 1000, []
    driver.turn()
    assert not driver.sent


def test_prefix_scope_follows_its_seed_but_no_other_redirect(store):
    table = {"/old/": redirect("/new/"), "/new/": page("a", "/newer", "/", "out"), "/new/out": redirect("/shop")}
    driver = Driver(store, routes(table), ["http://{}/old/"], scope="prefix")
    driver.turn()
    assert driver.targets == ["/robots.txt", "/old/", "/new/", "/new/a", "/new/out"]


def test_an_endless_chain_of_redirects_ends(store):
    driver = Driver(store, lambda hit: None if hit.target == "/robots.txt" else redirect(hit.target + "x"))
    driver.turn()
    assert len(driver.sent) == 2 + MAX_REDIRECTS


def test_what_is_not_followed_or_kept_is_counted(store):
    table = {
        "/": page("/a.jpg", "/picture", "/closed", "/marked", "mailto:a@b"),
        "/marked": Reply(b'<a rel="nofollow" href="/behind">'),
        "/picture": Reply(b"x", headers={"Content-Type": "image/png"}),
        "/closed": Reply(html("/behind").encode(), headers={"X-Robots-Tag": "nofollow"}),
    }
    driver = Driver(store, routes(table))
    driver.turn()
    assert driver.targets == ["/robots.txt", "/", "/picture", "/closed", "/marked"] and driver.page("/picture") is None
    assert store.counters().skipped == {"media type": 2, "nofollow": 2, "unusable link": 1}


def test_links_elsewhere_go_to_the_outbox(store):
    driver = Driver(store, routes({"/": page("http://www.b.example/1", "https://b.example/2")}))
    driver.turn()
    ((_, found),) = store.shard(shard_of(driver.site.name)).outbox(0, 10)
    assert (found.site, found.hosts, found.from_domain) == (
        "b.example",
        ["www.b.example", "b.example"],
        driver.site.name,
    )


def test_a_name_that_turns_private_during_a_turn_gets_no_more_requests(store):
    driver = Driver(store, tree(2000))
    driver.dns[driver.site.name] = lambda: "10.0.0.1" if driver.sent else ADDRESS
    driver.turn()
    assert len(driver.sent) < 340 and store.counters().errors == {"private address": 1}


@pytest.mark.parametrize(("hops", "is_obeyed"), [(5, True), (6, False)])
def test_five_redirects_of_robots_are_followed(store, hops, is_obeyed):
    table = {f"/{hop}": redirect(f"/{hop - 1}") for hop in range(1, hops)} | {"/robots.txt": redirect(f"/{hops - 1}")}
    driver = Driver(store, routes(table | {"/0": plain("User-agent: *\nDisallow: /")}))
    driver.turn()
    assert ("/" not in driver.targets) == is_obeyed


def test_a_rule_far_down_in_robots_holds(store):
    rules = plain("User-agent: *\n" + "".join(f"Disallow: /private/{number}/\n" for number in range(38_000)))
    driver = Driver(store, routes({"/robots.txt": rules, "/": page("/private/37999/", "/private/38000/")}))
    driver.turn()
    assert len(rules.body) > 900_000 and driver.targets[2:] == ["/private/38000/"]


@pytest.mark.parametrize(("links", "has_moved"), [("", True), ("<a href=/old/a>", False)])
def test_a_seed_that_only_refreshes_has_moved(store, links, has_moved):
    stub = Reply(f"<meta http-equiv=refresh content='0; url=/new/'><a href=/new/>{links}".encode())
    driver = Driver(store, routes({"/old/": stub, "/new/": page("b")}), ["http://{}/old/"], scope="prefix")
    driver.turn()
    assert ("/new/b" in driver.targets) == has_moved


def test_a_loop_of_redirects_is_walked_once(store):
    driver = Driver(store, routes({"/": redirect("/a"), "/a": redirect("/b"), "/b": redirect("/a")}))
    driver.turn()
    assert driver.targets[1:] == ["/", "/a", "/b"] and store.counters().skipped == {"redirect loop": 1}


@pytest.mark.parametrize("were_fetched", [False, True], ids=["new URLs", "rechecks"])
def test_any_number_of_urls_on_a_dead_origin_hide_none_on_a_healthy_one(store, were_fetched):
    def answer(hit):
        return Failure(ErrorKind.CONNECT, "refused") if "https" in hit.headers["url"] else routes({})(hit)

    driver = Driver(store, answer, seeds=[])
    name, shard = driver.site.name, store.shard(shard_of(driver.site.name))
    session = SiteSession(shard, name, visit=1)
    for url in [f"https://{name}/{number}" for number in range(12_000)] + [f"http://{name}/{it}" for it in "ab"]:
        session.enqueue(QueueEntry(url, 1))
        if were_fetched:
            session.mark_fetched(session.new_urls.take(), level=0)
    shard.commit([session.batch])
    driver.site.visit = 2
    assert driver.turn().ending == "postponed"
    assert driver.targets == ["/robots.txt", "/robots.txt", "/a", "/b"]
    assert store.state(name).queued == 12_000 * (not were_fetched)


@pytest.mark.parametrize(
    ("target", "drops", "leaves_http2"), [("/25", 1, False), ("/25", 2, True), ("/5", 1, True)], ids=str
)
def test_one_dropped_request_after_many_answers_does_not_end_http2(store, target, drops, leaves_http2):
    def answer(hit):
        if hit.target == target and driver.targets.count(target) <= drops:
            return Response(failure=Failure(ErrorKind.BROKEN_CONNECTION, "closed"), may_need_http1=True)
        return tree(30)(hit)

    driver = Driver(store, answer)
    driver.visit()
    assert driver.page(target).page.is_good
    assert bool(store.state(driver.site.name).http1_until) == leaves_http2
