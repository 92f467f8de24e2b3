"""Which feeds and sitemaps a visit finds, and what it does about their entries."""

import pytest

from bench.web.http import Reply
from crawler.visit.sitemaps import MAX_FEEDS, REST_VISITS
from tests.answers import feed, html, page, plain, redirect, routes, sitemap
from tests.rules.test_traps import words
from tests.visit.driver import Driver

STORIES = [f"/wiki/Story_{it}" for it in range(60)]


def advertising(*feeds, links=(), text=""):
    head = "".join(f'<link rel="alternate" type="application/rss+xml" href="{it}">' for it in feeds)
    return Reply((head + html(*links, text=text)).encode())


def crawled(store, table, **settings):
    stories = {it: page(text=words(it, 60)) for it in STORIES}
    table |= {"/": advertising("/feed", links=STORIES), "/feed": feed()} | stories | table
    (driver := Driver(store, routes(table), delay=0, **settings)).visit()
    return driver


def test_a_revisit_begins_with_the_feed_and_what_it_names(store):
    driver = crawled(store, table := {})
    table["/feed"] = feed("/unlinked", (STORIES[50], driver.now + 60), (STORIES[51], 1))
    assert driver.revisit(pages_per_visit=4) == ["/feed", "/unlinked", STORIES[50], STORIES[51], "/"]


def test_an_unchanged_feed_is_not_sent_again_and_old_entries_cost_nothing(store):
    statuses = []

    def logged(answer):
        return lambda hit: (statuses.append((reply := answer(hit)).status), reply)[1]

    driver = crawled(store, table := {"/feed": logged(feed(STORIES[50]))})
    assert driver.revisit(pages_per_visit=1) == ["/feed", "/"]
    table["/feed"] = logged(feed(STORIES[51], STORIES[50]))
    assert driver.revisit(pages_per_visit=2) == ["/feed", STORIES[51], "/"] and statuses == [200, 304, 200]


def test_entries_that_a_visit_has_no_room_for_come_in_the_next(store):
    driver = crawled(store, table := {})
    table["/feed"] = feed(*STORIES[40:])
    assert {it for _ in range(4) for it in driver.revisit(pages_per_visit=8)} >= {*STORIES[40:], "/"}


def test_a_diff_leads_to_its_page_and_a_new_page_is_spelled_like_the_others(store):
    driver = crawled(store, table := {})
    table["/feed"] = feed(*(f"/w/index.php?title={it}&amp;diff=9&amp;oldid=8" for it in ("Story_50", "New")))
    assert driver.revisit(pages_per_visit=2) == ["/feed", "/wiki/New", STORIES[50]]


@pytest.mark.parametrize(
    "view", [redirect(STORIES[50], 302), Reply(f"<link rel=canonical href={STORIES[50]}>".encode())]
)
def test_any_other_view_leads_to_the_page_that_it_names(store, view):
    driver = crawled(store, table := {"/comment/7": view}, connections=1)
    table["/feed"] = feed("/comment/7?utm_source=rss")
    assert driver.revisit(pages_per_visit=3)[:3] == ["/feed", "/comment/7", STORIES[50]]
    table["/feed"] = feed(("/comment/7", driver.now + 60))
    assert driver.revisit()[:3] == ["/feed", "/comment/7", STORIES[50]]


def test_a_site_keeps_a_few_feeds_and_none_of_an_articles_comments(store):
    table = {it: advertising("/feed", f"{it}/comments", text=words(it, 60)) for it in STORIES[:20]}
    table |= {it: advertising(f"{it}/feed", text=words(it, 60)) for it in STORIES[20:]}
    driver = crawled(store, table | {f"{it}/feed": feed() for it in STORIES})
    assert not any("comments" in it for it in driver.targets)
    assert sum(it.endswith("feed") for it in driver.revisit()) == MAX_FEEDS


@pytest.mark.parametrize("gone", [None, redirect("/wiki/Story_1"), page()], ids=["404", "redirect", "page"])
def test_a_feed_that_is_gone_rests(store, gone):
    driver = crawled(store, {"/feed": gone})
    assert ["/feed" in driver.revisit() for _ in range(REST_VISITS)] == [False] * (REST_VISITS - 1) + [True]


def test_a_feed_in_an_outage_holds_up_no_visit(store):
    driver = crawled(store, table := {})
    table["/feed"] = Reply(b"", 503)
    driver.site.visit += 1
    assert driver.visit().ending == "finished"


@pytest.mark.parametrize(
    "obstacle",
    [
        {"feeds": False},
        {"exclude": ["feed"]},
        {"max_depth": 0},
        {"/robots.txt": plain("User-agent: *\nDisallow: /feed")},
    ],
    ids=["--no-feeds", "--exclude", "--max-depth", "robots.txt"],
)
def test_no_feed_is_read_against_the_rules(store, obstacle):
    driver = crawled(store, obstacle) if "/robots.txt" in obstacle else crawled(store, {}, **obstacle)
    assert "/feed" not in driver.targets + driver.revisit()


@pytest.mark.parametrize("answer", [feed("/one"), sitemap("/one"), sitemap("/part", index=True)], ids=range(3))
def test_a_seed_may_be_one_and_is_then_asked_for_once_a_visit(store, answer):
    table = {"/list": answer, "/part": sitemap("/one")}
    driver = Driver(store, routes(table), ["http://{}/list"], sitemaps=False, feeds=False)
    driver.visit()
    assert "/one" in driver.targets and not store.counters().skipped
    table["/list"] = feed("/two")
    assert driver.revisit()[:2] == ["/list", "/two"] and driver.targets.count("/list") == 1


def test_seeds_that_are_feeds_keep_to_the_budget_and_take_turns(store):
    seeds = [f"/feed/{it}" for it in range(12)]
    driver = Driver(store, routes(dict.fromkeys(seeds, feed())), ["http://{}" + it for it in seeds], delay=0)
    driver.visit()
    visits = [driver.revisit(pages_per_visit=4, connections=1) for _ in range(3)]
    assert [len(it) for it in visits] == [4] * 3 and {it for each in visits for it in each} == set(seeds)


@pytest.mark.parametrize("link", ['<link rel="sitemap" href="{}">', '<a href="{}">map</a>'])
@pytest.mark.parametrize("path", ["/map", "/sitemap.xml.gz"])
def test_a_linked_sitemap(store, link, path):
    driver = Driver(store, routes(table := {"/": Reply(link.format(path).encode()), path: sitemap("/one")}))
    driver.visit()
    table[path] = sitemap("/two")
    assert "/one" in driver.targets and "/two" in driver.revisit() and driver.targets.count(path) == 1


@pytest.mark.parametrize("answer", [None, page(), Reply(b"", 503)], ids=["404", "page", "503"])
def test_a_wrong_guess_is_no_error(store, answer):
    driver = Driver(store, routes({"/sitemap.xml": answer}), guess_sitemaps=True)
    assert driver.visit().ending == "finished" and driver.targets.count("/sitemap.xml") == 1
    assert not store.counters().errors


def test_no_guess_where_robots_txt_names_a_sitemap(store):
    driver = Driver(store, routes({"/robots.txt": plain("Sitemap: /map"), "/map": sitemap()}), guess_sitemaps=True)
    driver.visit()
    assert driver.targets == ["/robots.txt", "/", "/map"]


def test_a_sitemap_that_its_index_calls_unchanged_rests(store):
    def index(lastmod):
        parts = f"<sitemap><loc>/a</loc><lastmod>1960</lastmod></sitemap><sitemap><loc>/b</loc>{lastmod}</sitemap>"
        return plain(f"<sitemapindex>{parts}</sitemapindex>")

    table = {"/robots.txt": plain("Sitemap: /index"), "/index": index(""), "/a": sitemap("/1"), "/b": sitemap("/2")}
    (driver := Driver(store, routes(table))).visit()
    visits = [driver.revisit() for _ in range(REST_VISITS)]
    assert all("/b" in it for it in visits) and ["/a" in it for it in visits].index(True) == REST_VISITS - 1


def test_a_sitemap_does_not_rest_while_pages_that_it_calls_changed_are_stale(store):
    index = plain(
        "<sitemapindex><sitemap><loc>/a</loc><lastmod>1970-01-01T12:00:00Z</lastmod></sitemap></sitemapindex>"
    )
    urls = "".join(f"<url><loc>{it}</loc><lastmod>1970-01-01T12:00:00Z</lastmod></url>" for it in STORIES[30:])
    table = {"/robots.txt": plain("Sitemap: /index"), "/index": index, "/a": plain(f"<urlset>{urls}</urlset>")}
    driver = crawled(store, table)
    assert {it for _ in range(3) for it in driver.revisit(pages_per_visit=16)} >= set(STORIES[30:])


def test_an_entry_dated_in_local_time_is_news_after_a_304(store):
    driver = crawled(store, table := {})
    driver.revisit()
    table["/feed"] = feed((STORIES[50], driver.now + 3600 - 8 * 3600))
    assert STORIES[50] in driver.revisit(pages_per_visit=2)


def test_a_recrawl_finds_the_entries_that_a_new_filter_admits(store):
    driver = crawled(store, {"/feed": feed("/private")}, exclude=["private"])
    driver.site.history.is_recrawl = True
    assert "/private" in driver.revisit(exclude=[])


def test_an_entry_urls_feed_takes_the_place_of_another(store):
    table = {it: advertising(f"{it}/feed") for it in STORIES} | {f"{it}/feed": feed() for it in STORIES}
    driver = crawled(store, table := table | {"/": page(*STORIES)})
    table["/"] = advertising("/feed")
    driver.revisit()
    assert "/feed" in driver.revisit() and sum(it.endswith("feed") for it in driver.targets) == MAX_FEEDS


@pytest.mark.parametrize("others", [0, MAX_FEEDS])
def test_a_feed_that_becomes_a_page_is_stored(store, others):
    table = {f"/feed/{it}": feed() for it in range(others)}
    table["/"] = advertising(*table, links=["/was"])
    (driver := Driver(store, routes(table := table | {"/was": feed()}))).visit()
    table["/was"] = page(text="It has moved to\nhttp://b.example/x\n")
    driver.revisit(), driver.revisit()
    assert driver.page("/was").page.is_good
