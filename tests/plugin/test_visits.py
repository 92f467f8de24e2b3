"""What `score` and `keep` do to a visit. The plug-in's functions are called within this process."""

import math
import os
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.web.http import Reply
from crawler.page.plugin_calls import RAISED, Plugin
from crawler.plugin.calls import Calls
from crawler.plugin.messages import Job
from crawler.plugin.process import CurrentCall
from crawler.visit import frontier
from storage.db.keys import hash_of, shard_of
from storage.frontier.keys import DEFERRED_RANK
from storage.frontier.records import QueueEntry
from storage.frontier.session import SiteSession
from tests.answers import feed, html, page, plain, redirect, routes, sitemap
from tests.visit.driver import Driver
from tests.visit.test_order import JUNK, stories
from tests.visit.test_walls import WALLS, articles, prose, turning


def driver_with(store, answer, flags=None, **functions):
    driver = Driver(store, answer, **{"connections": 1, "delay": 0, "guess_sitemaps": False} | (flags or {}))
    plug_in(driver, **functions)
    return driver


def plug_in(driver, **functions):
    with open(os.memfd_create("test"), "wb") as memory:
        memory.truncate(16)
        current = CurrentCall(memory.fileno())

    def call(asked):
        finished = Calls(Job(asked, {"score": 60, "keep": 60}), functions, __file__, current).make()
        driver.reports += [it.text for it in finished.reports]
        return finished.output

    driver.plugin = Plugin(__file__, b"", "score" in functions, "keep" in functions)
    driver.call_plugin, driver.reports = call, []


def anchors(*links):
    """Each is a URL and its text."""
    return Reply("".join(f'<a href="{url}">{text}</a>' for url, text in links).encode())


def by_text(link):
    return None if link.text == "none" else float(link.text)


def pages_of(driver):
    return [it for it in driver.targets if it not in ("/robots.txt", "/")]


def shard_for(driver):
    return driver.store.shard(shard_of(driver.site.name))


def named(name):
    """So that each is useful, whatever its shape."""
    return page(text=prose(name))


@given(
    st.lists(st.tuples(st.none() | st.floats(allow_nan=False), st.sampled_from([0, 1, 2, 3, 40, 2**15, 2**15 + 300]))),
    st.sampled_from([0, 3]),
)
def test_new_urls_go_by_score_and_then_by_rank(store, queued, max_depth):
    session = SiteSession(store.shard(0), "a.example", 1)
    session.max_depth = max_depth
    for number, (score, rank) in enumerate(queued):
        session.enqueue(QueueEntry(str(number), score=score), rank)

    def expected(number):
        score, rank = queued[number]
        band = DEFERRED_RANK if rank >= DEFERRED_RANK else min(rank, max(1, max_depth))
        return band, -(score or 0) if rank else 0, rank, number

    taken = [*iter(session.new_urls.take, None), *iter(session.deferred_urls.take, None)]
    order = sorted(range(len(queued)), key=expected)
    assert [(int(it.entry.url), session.rank_of(it)) for it in taken] == [(it, queued[it][1]) for it in order]


def test_any_real_number_is_a_score_and_anything_else_gets_the_default(store):
    class Float32:
        def __float__(self):
            return 0.5

    good = [math.inf, 5000, Decimal(7), True, Float32(), Fraction(1, 3), 0.31, 0.30, 1e-300]
    default, negative = [False, math.nan, "9", [9], 10**400, -0.0], [-0.30, -0.31, -5000, -math.inf]
    scores = [*good, *default, *negative]
    written = [*range(len(good) + len(default), len(scores)), *range(len(good), len(good) + len(default))]
    home = anchors(*((f"/{it}", it) for it in [*written, *reversed(range(len(good)))]))
    answer = routes({"/": home} | {f"/{it}": named(f"n{it}") for it in range(len(scores))})
    (driver := driver_with(store, answer, score=lambda link: scores[int(link.text)])).visit()
    assert pages_of(driver) == [f"/{it}" for it in range(len(scores))]
    assert shard_for(driver).counters().errors == {RAISED: 4} and not store.state(driver.site.name).stats.last_error
    assert ["NaN" in it or "OverflowError" in it for it in driver.reports] == [True, True]


def test_a_link_has_its_text_relations_depth_and_page(store):
    body = (
        "<base href=/b/><link rel=next href=two><a href='one#x' rel='UGC me'> caf\xe9 <b>noir</b></a><iframe src=frame>"
        "</iframe><a href=one><img alt=logo></a><a href=one rel=nofollow>no</a><a href=/>home</a>"
        "<a href=//b.example>b</a>"
    )
    headers = {"Content-Type": "text/html; charset=latin-1", "Link": "</three>; rel=prev"}
    links = []
    driver = driver_with(store, routes({"/": Reply(body.encode("latin-1"), headers=headers)}), score=links.append)
    driver.visit()
    assert [(it.url.removeprefix(f"http://{driver.site.name}"), it.text, it.rel) for it in links] == [
        ("/b/two", "", ["next"]),
        ("/b/frame", "", []),
        ("/b/one", "caf\xe9 noir", ["ugc", "me"]),
        ("/b/one", "logo", []),
        ("http://b.example/", "b", []),
        ("/three", "", ["prev"]),
    ]
    home = links[0].page
    assert {it.depth for it in links} == {1} and "caf\xe9" in home.text() and home.extract() is home.extract()
    assert pages_of(driver) == [] and shard_for(driver).counters().skipped["plug-in"] == 5


def test_the_best_link_to_a_url_counts_on_whichever_page(store):
    home = anchors(("/low", 1), ("/mid", 2), ("/late", "none"), ("/twice", "none"), ("/twice", 3), ("/hub", 9))
    hub = anchors(("/low", 5), ("/mid", -1), ("/twice", "none"), ("/late", 4), ("/moved", 8), ("/never", "none"))
    table = {f"/{it}": named(it) for it in ("low", "mid", "late", "twice", "target")}
    answer = routes(table | {"/": home, "/hub": hub, "/moved": redirect("/target")})
    (driver := driver_with(store, answer, score=by_text)).visit()
    assert pages_of(driver) == ["/hub", "/moved", "/target", "/low", "/late", "/twice", "/mid"]


def test_under_max_depth_a_url_is_still_found_by_its_shortest_way(store):
    table = {"/": anchors(("/a", 1), ("/b", 9)), "/b": anchors(("/c", 9)), "/c": anchors(("/d", 9))}
    table |= {"/a": anchors(("/d", 1)), "/d": anchors(("/e", 1), ("/f", 2))}
    (driver := driver_with(store, routes(table), {"max_depth": 3}, score=by_text)).visit()
    assert pages_of(driver) == ["/b", "/a", "/c", "/d", "/f", "/e"]


def test_a_high_score_does_not_bring_junk_forward(store):
    flags = {"pages_per_visit": 70}
    driver = driver_with(store, stories(JUNK["noindex"]), flags, score=lambda link: 1 + ("print" in link.url))
    driver.visit()
    assert sum("print" in it for it in driver.targets) < 12


def test_sitemaps_and_feeds_are_scored_and_cannot_fill_the_queue(store, monkeypatch):
    def answer(hit):
        root = f"http://{hit.host}"
        table = {
            "/robots.txt": plain(f"Sitemap: {root}/map.xml\nSitemap: {root}/feed.xml"),
            "/map.xml": sitemap(*(f"{root}/{it}" for it in ("ads", "bees1", "a", "b", "c", "d"))),
            "/feed.xml": feed(f"{root}/ads2", f"{root}/bees2"),
            "/bees1": page("/e", "/bees3", "/bees4"),
        }
        return routes(table)(hit)

    def score(link):
        seen.add((link.page.url.rpartition("/")[2], *link.rel))
        return None if "ads" in link.url else int("bees" in link.url)

    monkeypatch.setattr(frontier, "MIN_QUEUE_LIMIT", 5)
    driver, seen = driver_with(store, answer, {"pages_per_visit": 2}, score=score), set()
    fetched = [it for _ in range(6) for it in driver.revisit() if ".xml" not in it]
    assert list(dict.fromkeys(fetched))[:5] == ["/", "/bees1", "/bees2", "/bees3", "/bees4"]
    assert {("map.xml", "sitemap"), ("feed.xml", "feed")} < seen and not any("ads" in it for it in fetched)


def test_another_site_is_reported_with_its_best_links(store):
    home = anchors(*((f"http://b.example/{it}", it) for it in range(12)), ("http://c.example/", "none"), ("/2", 1))
    second = anchors(("http://b.example/0", 50), ("http://b.example/1", 3), ("/out", 7))
    answer = routes({"/": home, "/2": second, "/out": redirect("http://d.example/")})
    (driver := driver_with(store, answer, score=by_text)).visit()
    found = [(it.site, it.urls[0], it.score) for _, it in shard_for(driver).outbox(0, 100)]
    assert found == [
        ("b.example", "http://b.example/11", 11),
        ("b.example", "http://b.example/0", 50),
        ("d.example", "http://d.example/", 7),
    ]


def test_a_stored_page_that_is_no_longer_kept_is_removed_even_after_a_304(store):
    def tagged(hit):
        return Reply(b"", 304) if "if-none-match" in hit.headers else Reply(html("/2").encode(), headers=headers)

    headers = {"Content-Type": "text/html", "ETag": '"1"'}
    (driver := driver_with(store, routes({"/": tagged}), keep=lambda page: True)).visit()
    plug_in(driver, keep=lambda page: b"href" not in page.body)
    driver.revisit()
    gone = shard_for(driver).page_or_gone(hash_of(driver.site.name) + hash_of(f"http://{driver.site.name}/"))
    assert gone.marks[-1].removed_for == "not kept" and driver.page("/2")
    driver.plugin = None
    driver.revisit()
    assert driver.page("/")


def test_pages_that_are_not_kept_are_crawled_and_rechecked_as_if_they_were(store):
    def visits(keeps):
        driver = driver_with(store, stories(JUNK["noindex"]), {"pages_per_visit": 40}, keep=lambda page: keeps)
        targets = [driver.revisit() for _ in range(4)]
        state = store.state(driver.site.name)
        return targets, state.wasted, state.stats.changed, bool(state.pages)

    assert visits(False) == (*visits(True)[:3], False)


@pytest.mark.parametrize("shell", ["<p>Loading", "<p>Loading<script>token = {}</script>"])
def test_alike_pages_that_are_not_kept_are_no_wall(store, shell):
    def answer(hit):
        is_page = hit.target[1:].isdecimal()
        return Reply(shell.format(hit.at).encode()) if is_page else routes({"/": home})(hit)

    home = page(*(f"/{it}" for it in range(30)))
    driver = driver_with(store, answer, keep=lambda page: False)
    assert driver.visit().ending == "finished" and len(set(pages_of(driver))) == 30
    assert len(driver.revisit()) == 31 and not store.state(driver.site.name).wall


@given(st.sampled_from(list(WALLS)), st.integers(0, 19), st.sampled_from([3, 10**9]), st.sampled_from([2, 3, 10]))
@settings(max_examples=12)
def test_no_kept_page_is_lost_to_a_wall_among_pages_that_are_not_kept(store, wall, first, length, every):
    def keep(page):
        number = page.url.rpartition("/")[2]
        return number.isdecimal() and int(number) % every == 1 and prose(f"/{number}").encode() in page.body

    (driver := driver_with(store, articles(20), keep=keep)).visit()
    before, rising = store.state(driver.site.name).pages, turning(WALLS[wall], first, first + length)
    driver.answer = lambda hit: (hit.target != "/robots.txt" and rising(hit)) or articles(20)(hit)
    for _ in range(3):
        driver.revisit()
        assert store.state(driver.site.name).pages == before > 0
