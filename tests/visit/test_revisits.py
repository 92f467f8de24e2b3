"""Revisits: conditions, deletions, new rules, hints and the interval."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.web.http import Reply
from crawler.page.http import ErrorKind, Failure
from crawler.supervisor import revisit
from crawler.visit.apply import MAX_MISSES
from crawler.visit.turn import TurnReport
from crawler.web import headers
from storage.db.encoding import pack
from storage.db.keys import hash_of, shard_of
from storage.frontier.site_state import VisitStats
from storage.pages.records import Body
from storage.sites.records import ExtraHosts, History
from tests.answers import html, page, plain, redirect, routes, tree
from tests.rules.test_traps import words
from tests.visit.driver import Driver

HTML = {"Content-Type": "text/html; charset=koi8-r"}


def tagged(body, validator=("ETag", '"1"'), on_304=None):
    def answer(hit):
        if validator[1] in (hit.headers.get("if-none-match"), hit.headers.get("if-modified-since")):
            return Reply(b"", 304, on_304 or {})
        return Reply(body.encode(), headers=HTML | dict([validator]))

    return answer


def visit_again(driver):
    driver.site.visit, driver.now, driver.sent = driver.site.visit + 1, driver.now + 86_400, []
    return driver.visit()


@pytest.mark.parametrize("validator", [("ETag", 'W/"1"'), ("last-modified", "Thu, 01 May 2031 00:00:00 GMT")])
def test_a_304_confirms_the_page_and_updates_only_headers_that_are_not_about_its_body(store, validator):
    table = {"/": tagged(html(), validator, {"Content-Type": "text/plain", "X-Robots-Tag": "noindex"})}
    driver = Driver(store, routes(table))
    driver.visit()
    before = driver.page("/")
    report = visit_again(driver)
    after = driver.page("/")
    assert (after.content, after.page.status, after.page.content_type) == (before.content, 200, HTML["Content-Type"])
    assert after.page.fetched_at == before.page.fetched_at < after.page.checked_at
    assert after.page.directives == ["noindex"] and (report.stats.compared, report.stats.changed) == (1, 0)


@given(st.text(st.characters(max_codepoint=255)))
def test_a_validator_stays_one_header_line(value):
    assert all(line.isascii() and line.isprintable() for line in headers.conditions([["ETag", value]]))


def test_links_that_robots_txt_now_allows_are_found_behind_a_304(store):
    table = {"/robots.txt": plain("User-agent: *\nDisallow: /x"), "/": tagged(html("/x"))}
    driver = Driver(store, routes(table))
    driver.visit()
    table["/robots.txt"] = None
    visit_again(driver)
    assert driver.targets == ["/robots.txt", "/", "/x"]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (Reply(b"", 404), 404),
        (Reply(b"", 410), 410),
        (redirect("/"), 301),
        (redirect("/x"), 301),
        (redirect("http://elsewhere.example/"), 301),
        (Reply(b"%PDF", headers={"Content-Type": "application/pdf"}), None),
        (Reply(b"", 304), 200),
        (Reply(b"", 429), 200),
        (Reply(b"", 500), 200),
        (Failure(ErrorKind.TIMEOUT, "silence"), 200),
    ],
)
def test_what_becomes_of_a_stored_page(store, answer, status):
    table = {"/": page("/x")}
    driver = Driver(store, routes(table))
    driver.visit()
    table["/x"] = answer
    visit_again(driver)
    assert (driver.page("/x") and driver.page("/x").page.status) == status
    assert store.counters().pages == 1 + (status == 200)


def test_pages_that_have_moved_are_replaced_by_their_redirects(store):
    table = {"/": page(*(f"/old/{number}" for number in range(50)))}
    driver = Driver(store, routes(table))
    driver.visit()
    table |= {f"/old/{number}": redirect(f"/new/{number}") for number in range(50)}
    visit_again(driver)
    assert {driver.page(f"/old/{number}").page.status for number in range(50)} == {301} and store.counters().pages == 51


@pytest.mark.parametrize("is_recrawl", [False, True])
def test_a_url_that_stays_missing_rests_ever_longer_and_is_not_forgotten(store, is_recrawl):
    table = {"/": page("/x")}
    driver, asked = Driver(store, routes(table)), []
    driver.visit()
    table |= {"/": page(), "/x": None}
    driver.site.history.is_recrawl = is_recrawl
    for visit in range(1, 17):
        if visit == 9:
            assert len(asked) > MAX_MISSES and driver.page("/x") is None
            table["/x"] = page(text="back")
        visit_again(driver)
        asked += [visit] * driver.targets.count("/x")
    assert asked == [1, 2, 4, 8, 16] and driver.page("/x").page.is_good


def test_a_damaged_body_is_fetched_whole_and_mended(store):
    driver = Driver(store, routes({"/": page("/x", "/twin"), "/x": tagged(html()), "/twin": tagged(html())}))
    driver.visit()
    shard, key = store.shard(shard_of(driver.site.name)), hash_of(driver.site.name) + driver.page("/x").page.digest
    shard.environment.write(lambda it: it.put(key, pack(Body("zstd", b"rot", 3)), db=shard.tables.bodies))
    visit_again(driver)
    assert driver.page("/x").content == driver.page("/twin").content == html().encode()


def test_new_rules_reach_pages_that_the_visit_does_not_recheck(store):
    rules = [None]
    driver = Driver(store, lambda hit: rules[0] if hit.target == "/robots.txt" else tree(400)(hit), delay=0)
    driver.visit()
    driver.settings = type(driver.settings)(pages_per_visit=1, delay=0)

    rules[0] = Reply(b"", 503)
    visit_again(driver)
    assert store.counters().pages == 400

    rules[0] = plain("User-agent: *\nDisallow: /3\nContent-Signal: /2 ai-train=no")
    visit_again(driver)
    assert store.counters().pages == 400 - 111 and driver.page("/399") is None
    assert (driver.page("/299").page.all_directives, driver.page("/199").page.all_directives) == (["ai-train=no"], [])

    rules[0] = None
    visit_again(driver)
    assert driver.page("/299").page.all_directives == []


def sitemap_site(lastmods):
    def answer(hit):
        if hit.target == "/robots.txt":
            return plain(f"Sitemap: http://{hit.host}/map")
        entries = "".join(
            f"<url><loc>/{n}</loc><lastmod>{lastmods.get(n, '1969-01-01')}</lastmod></url>" for n in range(1, 40)
        )
        return plain(f"<urlset>{entries}</urlset>") if hit.target == "/map" else page(text=hit.target)

    return answer


def test_lastmod_moves_a_page_to_the_front_and_hides_none(store):
    lastmods = {}
    driver = Driver(store, sitemap_site(lastmods))
    driver.visit()
    lastmods |= {37: "1970-01-01T12:00:00Z", 38: "1970-01-01"}
    visit_again(driver)
    assert driver.targets[:5] == ["/robots.txt", "/", "/map", "/37", "/38"]
    assert sorted(driver.targets) == sorted({*driver.targets}) and len(driver.targets) == 42


def test_a_sitemap_that_calls_every_page_new_starves_none(store):
    driver, asked = Driver(store, sitemap_site(dict.fromkeys(range(30), "2999-01-01"))), set()
    driver.visit()
    driver.settings = type(driver.settings)(pages_per_visit=12)
    for _ in range(14):
        visit_again(driver)
        asked.update(driver.targets)
    assert len(asked) == 42


@pytest.mark.parametrize(
    ("second", "changed"), [('<p data-token="2">one', 0), ("<p>two", 1), ('<p>one<a href="/n"></a>', 1)]
)
def test_only_new_text_and_new_pages_count_as_change(store, second, changed):
    table = {"/": Reply(b'<p data-token="1">one'), "/n": page(text=words(1, 60))}
    driver = Driver(store, routes(table))
    assert driver.visit().stats.compared == 0
    table["/"] = Reply(second.encode())
    assert visit_again(driver).stats.changed == changed


@pytest.mark.parametrize(
    ("changed", "ending", "intervals"),
    [
        (0, "finished", [16, 32, 64, 64]),
        (10, "finished", [8] * 4),
        (50, "finished", [4, 2, 1, 1]),
        (0, "budget", [8] * 4),
    ],
)
def test_the_interval_follows_the_changes(changed, ending, intervals):
    history, report = (
        History(),
        TurnReport("a", ending, VisitStats(answered=1, compared=100, changed=changed), 0, ExtraHosts()),
    )
    assert [(history := revisit.after_turn(history, report, 8, now=0)).due_at for _ in range(4)] == intervals
