"""A page is written whole or not at all, wherever a fault strikes."""

import sys

import pytest

from crawler.visit import apply
from storage.check.shard import ShardCheck
from storage.db.keys import shard_of
from tests.answers import page, plain, redirect, routes, sitemap
from tests.visit.driver import Driver

PAGES = {
    "/robots.txt": plain("Sitemap: /map"),
    "/": page("/page", "/moved", "/other"),
    "/page": page("/a", "/b?utm_source=x", "/c.jpg", "http://b.example/", text="own words"),
    "/moved": redirect("/target"),
    "/map": sitemap("/listed", "/listed-too"),
    "/other": page("/shared", "http://c.example/"),
}
BEHIND = {"/page": ["/a", "/b?utm_source=x"], "/moved": ["/target"], "/map": ["/listed", "/listed-too"]}


def visit_with_a_fault(store, target, calls):
    """It strikes in place of the call of that number within `apply`, for the target."""
    driver, left = Driver(store, routes(PAGES), connections=1), calls
    driver.faults = []

    def trace(frame, event, _):
        nonlocal left
        if driver.coming != target:
            return
        caller = frame
        while caller and caller.f_code not in (apply._apply_page.__code__, apply._apply_sitemap.__code__):
            caller = caller.f_back
        is_ours = "crawler/" in frame.f_code.co_filename or "frontier/" in frame.f_code.co_filename
        counts = caller and is_ours and not frame.f_code.co_name.startswith("<")
        if counts and (left := left - 1) == 0:
            raise RuntimeError("planted")

    sys.settrace(trace)
    try:
        report = driver.visit()
    finally:
        sys.settrace(None)
    return driver, report


@pytest.mark.parametrize("target", BEHIND)
def test_a_fault_at_any_call_keeps_nothing_of_that_page_and_costs_no_other(store, target):
    everything = {*PAGES, "/shared", *(link for links in BEHIND.values() for link in links)}
    for calls in range(1, 1000):
        driver, report = visit_with_a_fault(store, target, calls)
        if not driver.faults:
            break
        shard = store.shard(shard_of(driver.site.name))
        found = {it.site for _, it in shard.outbox(0, 1000) if it.from_domain == driver.site.name}
        assert driver.page(target) is None and found == {"c.example"} | ({"b.example"} if target != "/page" else set())
        assert sorted(driver.targets) == sorted(everything.difference(BEHIND[target]))
        assert report.ending == "finished" and "a fault in sitewalk" in report.stats.last_error
        assert report.stats.requests == len(driver.targets) - 2
    assert 20 < calls < 999 and set(driver.targets) == everything
    assert store.counters().errors == {"internal": calls - 1}
    for index, shard in enumerate(store.all_shards()):
        ShardCheck(shard, index, pytest.fail).run()


def test_the_next_visit_fetches_the_page_again_and_follows_its_links(store):
    driver, _ = visit_with_a_fault(store, "/page", 30)
    assert driver.faults
    driver.site.visit = 2
    driver.visit()
    assert driver.page("/page") and driver.page("/a")


def test_a_link_that_a_failed_page_had_is_still_taken_from_another(store, monkeypatch):
    def fail_late(session):
        if driver.coming == "/1":
            raise RuntimeError("planted")

    monkeypatch.setattr(apply.redirects, "release_settled", fail_late)
    links = page("/x", "http://b.example/")
    driver = Driver(store, routes({"/": page("/1", "/2"), "/1": links, "/2": links}), connections=1)
    driver.faults = []
    driver.visit()
    assert driver.page("/1") is None and driver.page("/x")
    assert [found.site for _, found in store.shard(shard_of(driver.site.name)).outbox(0, 9)] == ["b.example"]
