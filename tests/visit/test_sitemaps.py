import itertools

import pytest

from bench.web.http import Reply
from crawler.visit import sitemaps
from tests.answers import page, plain, redirect, routes, sitemap
from tests.visit.driver import Driver


def test_sitemaps_are_read_once_a_visit_and_cost_no_budget(store):
    table = {
        "/robots.txt": plain("Sitemap: /index\nUser-agent: *\nDisallow: /no\nSitemap: /index"),
        "/index": sitemap("/moved", "/index", "/no.xml", "/absent", index=True),
        "/moved": redirect("/map"),
        "/map": sitemap("/1", "/2", "/no", "http://other.example/"),
    }
    driver = Driver(store, routes(table | {"/absent": None}), pages_per_visit=3)
    assert driver.turn().ending == "finished"
    assert sorted(driver.targets) == ["/", "/1", "/2", "/absent", "/index", "/map", "/moved", "/robots.txt"]
    assert store.counters().skipped == {"robots.txt": 2, "another site's URL in a sitemap": 1}
    assert driver.page("/map") is None and store.counters().errors == {"http 404": 1}


def test_a_later_visit_finds_what_a_sitemap_has_gained(store):
    table = {"/robots.txt": plain("Sitemap: /map"), "/map": sitemap("/1")}
    driver = Driver(store, routes(table))
    driver.turn()
    table["/map"], driver.site.visit = sitemap("/1", "/2"), 2
    driver.turn()
    assert driver.page("/2") and driver.targets.count("/map") == 2


def test_only_as_many_sitemaps_are_read_as_the_budget_needs(store):
    table = {f"/map{part}": sitemap(*(f"/{part}-{number}" for number in range(20))) for part in range(30)}
    table |= {"/robots.txt": plain("Sitemap: /index"), "/index": sitemap(*table, index=True)}
    driver = Driver(store, routes(table), pages_per_visit=30, connections=1)
    assert driver.turn().ending == "budget"
    assert [target for target in driver.targets if "map" in target] == ["/map0", "/map1"]


@pytest.mark.parametrize(("fan", "requests"), [(1, sitemaps.MAX_NESTING + 1), (50, sitemaps.MIN_REQUESTS)])
def test_endless_indexes_end(store, fan, requests):
    names = map("/map{}".format, itertools.count(1))

    def answer(hit):
        if hit.target.startswith("/map"):
            return sitemap(*itertools.islice(names, fan), index=True)
        return plain("Sitemap: /map0") if hit.target == "/robots.txt" else page()

    driver = Driver(store, answer, pages_per_visit=10)
    assert driver.turn().ending == "finished" and len(driver.sent) == 2 + requests


@pytest.mark.parametrize("settings", [{"sitemaps": False}, {"max_depth": 0}, {"exclude": ["map"]}])
def test_no_sitemap_is_read_where_the_user_wants_none(store, settings):
    driver = Driver(store, routes({"/robots.txt": plain("Sitemap: /map")}), **settings)
    driver.turn()
    assert driver.targets == ["/robots.txt", "/"]


def test_a_sitemap_that_fails_is_retried_and_fails_no_site(store):
    rules = plain("Sitemap: /map\nSitemap: http://dead.example/map")
    driver = Driver(store, routes({"/robots.txt": rules, "/map": Reply(b"", 500)}))
    assert driver.visit().ending == "finished" and driver.targets.count("/map") == 3
    assert store.counters().skipped == {"no such host": 1}


@pytest.mark.parametrize(("scope", "is_read"), [("web", True), ("domain", False), ("site", False)])
def test_a_sitemap_on_another_site_is_read_if_in_scope_and_under_its_own_rules(store, scope, is_read):
    def rules(hit):
        theirs = "User-agent: *\nDisallow: /closed\nSitemap: /theirs"
        return plain(theirs if "cdn" in hit.host else "Sitemap: //cdn.example/map\nSitemap: //cdn.example/closed")

    table = {"/robots.txt": rules, "/map": lambda hit: sitemap(f"http://{driver.site.name}/1")}
    driver = Driver(store, routes(table), scope=scope)
    driver.dns["cdn.example"] = "203.0.113.2"
    driver.visit()
    asked = [sent.target for sent in driver.sent if "cdn" in sent.url]
    assert (asked, bool(driver.page("/1"))) == (["/robots.txt", "/map"] * is_read, is_read)


def test_another_sites_pace_is_kept_for_it_and_not_for_us(store):
    def rules(hit):
        return plain("User-agent: *\nCrawl-delay: 30" if "cdn" in hit.host else "Sitemap: //cdn.example/map")

    links = [f"/{number}" for number in range(5)]
    table = {"/robots.txt": rules, "/": page(*links), "/map": Reply(b"", 429, {"Retry-After": "3600"})}
    first, second = Driver(store, routes(table)), Driver(store, routes(table))
    for driver in first, second:
        driver.dns["cdn.example"] = "203.0.113.2"
        assert driver.visit().ending == "finished" and driver.now < 1060 and driver.page("/4")
    robots, refused = (sent for sent in first.sent + second.sent if "cdn" in sent.url)
    assert refused.at >= robots.at + 30 and store.state("cdn.example").next_request_at >= refused.at + 3600


def test_a_sitemap_that_is_away_for_a_while_is_waited_for(store):
    table = {"/robots.txt": plain("Sitemap: /map"), "/map": Reply(b"", 503)}
    driver = Driver(store, routes(table))
    assert driver.turn().ending == "postponed"
    table["/map"] = sitemap("/1")
    assert driver.turn().ending == "finished" and driver.page("/1")


def test_many_small_sitemaps_are_all_read(store):
    table = {f"/map{number}": sitemap(f"/{number}") for number in range(150)}
    table |= {"/robots.txt": plain("Sitemap: /index\nSitemap: /page"), "/index": sitemap(*table, index=True)}
    driver = Driver(store, routes(table), pages_per_visit=200)
    driver.turn()
    assert store.state(driver.site.name).pages == 151 and store.counters().errors == {"bad sitemap": 1}


def test_a_forbidden_sitemap_that_is_named_twice_is_counted_once(store):
    table = {"/robots.txt": plain("User-agent: *\nDisallow: /no\nSitemap: /no.xml\nSitemap: /index")}
    driver = Driver(store, routes(table | {"/index": sitemap("/no.xml", index=True)}))
    driver.turn()
    assert "/index" in driver.targets and store.counters().skipped == {"robots.txt": 1}
