import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.web.http import Reply
from crawler.policy import revisit
from crawler.policy.exchange import Failure, Trouble
from crawler.policy.redirects import MAX_REDIRECTS
from storage.keys import shard_of
from tests.answers import gaps, html, most_at_once, page, plain, redirect, routes, tree
from tests.policy.driver import Driver

TIMEOUT = Failure(Trouble.TIMEOUT, "timed out")
SECONDS = st.lists(st.sampled_from([0.001, 0.3, 1, 7]), min_size=1, max_size=6)
MISHAPS = [None, None, None, TIMEOUT, Reply(b"", 500), Reply(b"", 429, {"Retry-After": "20"}), redirect("/3")]


@settings(max_examples=80)
@given(
    SECONDS, SECONDS, st.lists(st.sampled_from(MISHAPS), min_size=1), st.sampled_from([0, 0.5, 12]), st.integers(1, 4)
)
def test_the_pace_holds_under_any_answers_and_across_turns(store, connects, answers, mishaps, delay, connections):
    mishaps, pauses = itertools.cycle(mishaps), []

    def answer(hit):
        mishap = next(mishaps) if hit.target not in ("/", "/robots.txt") else None
        if mishap is MISHAPS[-2]:
            pauses.append(driver.sent[-1].answered_at)
        return mishap or tree(25)(hit)

    driver = Driver(store, answer, delay=delay, connections=connections, pages_per_visit=40)
    driver.connect_seconds, driver.answer_seconds = (
        itertools.cycle(connects).__next__,
        itertools.cycle(answers).__next__,
    )
    while (report := driver.turn(contended=True)).ending == "paused":
        driver.now = max(driver.now, report.next_request_at - 5)

    assert min(gaps(driver.sent)) >= delay - 1e-9
    assert most_at_once(driver.sent) <= connections
    assert not [sent for sent in driver.sent for pause in pauses if pause < sent.at < pause + 20 - 1e-9]
    assert driver.targets.count("/robots.txt") == 1 and len(driver.sent) <= 41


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
    assert driver.turn().tally.last_error and set(driver.targets) == {"/robots.txt"}
    table.clear()
    driver.site.visit = 2
    assert driver.turn().tally.answered == 1


def test_a_robots_redirect_to_another_site_borrows_its_place_and_obeys_its_pace(store):
    table = {"/robots.txt": redirect("http://cdn.example/rules"), "/rules": plain("User-agent: *\nDisallow: /x")}
    driver = Driver(store, routes(table | {"/": page("/x", "/y")}))
    driver.dns["cdn.example"], driver.other_paces["cdn.example"] = "203.0.113.2", driver.now + 40
    assert (driver.turn().needs.other_site, driver.targets) == ("cdn.example", ["/robots.txt"])
    assert (driver.turn().needs.other_site, driver.targets) == (None, ["/robots.txt", "/rules"])
    assert driver.sent[1].at >= driver.other_paces["cdn.example"]
    assert (driver.turn().ending, driver.targets[2:]) == ("finished", ["/", "/y"])


def test_a_robots_redirect_to_a_private_address_is_not_followed(store):
    driver = Driver(store, routes({"/robots.txt": redirect("http://0x7f000001/robots.txt")}))
    driver.turn()
    assert "not at a public address" in driver.turn().tally.last_error
    assert len(driver.sent) == 1


def test_a_host_whose_address_rotates_is_fetched_after_a_long_wait_in_the_lobby(store):
    driver = Driver(store, tree(10))
    driver.lobby_seconds = 3000
    driver.dns[driver.site.name] = map("203.0.113.{}".format, itertools.count()).__next__
    assert driver.turn().tally.answered == 10


@pytest.mark.parametrize("trouble", ["robots", "dns", "pages", "connect"])
def test_an_outage_costs_no_page(store, trouble):
    def answer(hit):
        if not hit.host.startswith("www."):
            return None if hit.target == "/robots.txt" else redirect(f"http://www.{hit.host}/")
        if is_down and (trouble == "robots" or hit.target not in ("/", "/robots.txt")):
            return Failure(Trouble.CONNECT, "refused") if trouble == "connect" else Reply(b"", 503)
        return tree(20)(hit)

    driver, is_down = Driver(store, answer), True
    www = f"www.{driver.site.name}"
    address, driver.dns[www] = driver.dns[www], None if trouble == "dns" else driver.dns[www]
    assert driver.turn().ending == "postponed"
    is_down, driver.dns[www], driver.now = False, address, driver.now + revisit.FIRST_RETRY_SECONDS
    assert driver.turn().ending == "finished" and store.state(driver.site.name).pages == 20


def test_a_page_that_is_always_unavailable_is_given_up(store):
    driver = Driver(store, routes({"/": page("/busy"), "/busy": Reply(b"", 503)}))
    assert [driver.turn().ending for _ in range(4)] == ["postponed"] * 3 + ["finished"]


def test_links_too_many_to_check_at_once_still_obey_robots(store):
    rules = plain("User-agent: *\nDisallow: /no\n" + "#" * 900_000)
    driver = Driver(
        store, routes({"/robots.txt": rules, "/": page(*(f"/no{number}" for number in range(500)), "/yes")})
    )
    driver.turn()
    assert driver.targets == ["/robots.txt", "/", "/yes"] and store.counters().skipped == {"robots.txt": 500}


def test_crawl_delay_lengthens_the_gap_and_a_long_one_frees_the_worker(store):
    driver = Driver(store, routes({"/robots.txt": plain("User-agent: *\nCrawl-delay: 30"), "/": page("/1")}))
    assert driver.turn(contended=True).ending == "paused" and len(driver.sent) == 1
    assert driver.turn().ending == "finished"
    assert min(gaps(driver.sent)) >= 30


def test_a_failing_server_is_left_but_a_few_broken_pages_end_nothing(store):
    links = [f"/{number}" for number in range(40)]
    failing = Driver(store, routes({"/": page(*links)} | dict.fromkeys(links, Reply(b"", 503))))
    assert failing.turn().ending == "failing" and len(failing.sent) < 35
    patchy = Driver(store, routes({"/": page(*links)} | dict.fromkeys(links[::3], Reply(b"", 500))))
    assert patchy.turn().ending == "finished" and patchy.targets.count("/3") == 3 and "/38" in patchy.targets


def test_a_recheck_keeps_a_page_through_an_outage_but_not_past_its_deletion(store):
    table = {"/": page("/flaky", "/slow", "/gone")}
    driver = Driver(store, routes(table))
    driver.turn()
    table |= {"/flaky": Reply(b"", 503), "/slow": TIMEOUT, "/gone": None}
    driver.site.visit = 2
    driver.turn()
    assert [driver.page(path).page.status for path in ("/flaky", "/slow", "/gone")] == [200, 200, 404]


def test_a_bare_host_falls_back_to_http_without_an_error(store):
    refused = Failure(Trouble.CONNECT, "refused")
    driver = Driver(store, lambda hit: refused if "https" in hit.headers["url"] else tree(3)(hit), ["https://{}/"])
    tally = driver.turn().tally
    assert (tally.answered, tally.last_error) == (3, None)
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
