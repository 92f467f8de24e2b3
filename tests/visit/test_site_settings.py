"""A visit to a site with settings of its own."""

import pytest

from crawler.page.http import ErrorKind, Failure
from crawler.settings.model import Settings
from crawler.visit.throttle import Throttle
from storage.db.keys import shard_of
from storage.frontier.site_state import SiteState
from tests.answers import gaps, page, plain, redirect, routes, tree
from tests.visit.driver import ADDRESS, Driver

SECRET = "X-Key: s3cret"


class Partner(Driver):
    def __init__(self, store, answer, seeds=("http://{}/",), *, own, has_https=True, **settings):
        super().__init__(store, answer, seeds, **settings)
        self.settings.sites[self.site.name], self.site.seed = own, self.seeds[0]
        self.has_https, self.with_secret = has_https, set()

    def _respond(self, request):
        if request.site_headers:
            self.with_secret.add(request.url.replace(self.site.name, "own"))
        response = super()._respond(request)
        if request.url.startswith("https:") and not self.has_https:
            response.status, response.failure = 0, Failure(ErrorKind.CONNECT, "refused")
        return response


def test_its_own_delay_and_budget_hold_and_so_does_its_crawl_delay(store):
    quick = Partner(store, tree(50), own={"delay": 0.25, "pages_per_visit": 9}, delay=5)
    assert quick.visit().ending == "budget" and gaps(quick.sent) == pytest.approx([0.26] * 9)
    rules = plain("User-agent: *\nCrawl-delay: 3")
    slowed = Partner(store, routes({"/robots.txt": rules, "/": page("/a")}), own={"delay": 0})
    slowed.visit()
    assert len(slowed.sent) == 3 and min(gaps(slowed.sent)) >= 3


def test_a_link_to_another_site_is_filtered_by_that_sites_settings(store):
    links = page("/shop", "/docs", "http://b.example/shop", "http://c.example/shop", "http://c.example/docs")
    driver = Partner(store, routes({"/": links}), own={"include": ["/docs"]})
    driver.settings.sites["c.example"] = {"exclude": ["/shop"]}
    driver.visit()
    found = [url for _, it in store.shard(shard_of(driver.site.name)).outbox(0, 10) for url in it.urls]
    assert driver.targets[1:] == ["/", "/docs"] and sorted(found) == ["http://b.example/shop", "http://c.example/docs"]


def test_its_header_goes_to_no_other_site(store):
    def answer(hit):
        return plain("") if hit.host == "cdn.example" else routes(table)(hit)

    table = {"/robots.txt": redirect("http://cdn.example/robots.txt"), "/": page()}
    driver = Partner(store, answer, own={"header": [SECRET]})
    driver.dns["cdn.example"] = ADDRESS
    driver.visit()
    assert len(driver.sent) == 3 and driver.with_secret == {"http://own/robots.txt", "http://own/"}


@pytest.mark.parametrize(("has_https", "is_bare"), [(True, False), (True, True), (False, True)])
def test_its_header_goes_over_http_only_if_it_has_no_https(store, has_https, is_bare):
    def answer(hit):
        return routes({"/": page(f"http://{hit.host}/plain")})(hit)

    driver = Partner(store, answer, ["https://{}/"], own={"header": [SECRET]}, has_https=has_https)
    driver.seeds[0].try_http = is_bare
    driver.visit()
    assert "/plain" in driver.targets and ("http://own/plain" in driver.with_secret) == (not has_https)
    assert ("https://own/" in driver.with_secret) == has_https


@pytest.mark.parametrize(("delay", "pause", "ready_at"), [(1, 0, 101), (90, 0, 190), (1, 20, 121), (90, 20, 190)])
def test_a_new_delay_moves_the_gap_that_is_under_way_but_not_a_pause(delay, pause, ready_at):
    throttle = Throttle(SiteState(), 60)
    throttle.request_started(100)
    throttle.wait(pause, 101)
    throttle.change_delay(delay)
    assert throttle.ready_at == ready_at


def test_only_a_difference_for_the_site_itself_counts():
    before, after = Settings(sites={"a": {"delay": 2}}), Settings(sites={"a": {"delay": 2}, "b": {"delay": 3}})
    assert [before.for_site(site) == after.for_site(site) for site in "abc"] == [True, False, True]
