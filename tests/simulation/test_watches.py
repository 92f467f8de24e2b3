"""Watched URLs through the real scheduler, visits and stores, in virtual time."""

from contextlib import closing
from itertools import pairwise

import pytest

from bench.simulation.crawl import SimulatedCrawl
from bench.web.http import Reply
from crawler.page.http import ErrorKind, Failure
from crawler.settings.model import Settings
from storage.sites.intake import Seeding
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.queue_settings import QueueSettings
from storage.sites.records import NewSeed, Seed
from storage.sites.watches import Change
from tests.answers import behind_cookie_check, feed, page, plain, redirect, routes, sitemap, tree, with_cookie
from tests.rules.test_traps import words
from tests.simulation.test_month import START, assert_whole
from tests.simulation.world import Server, World

EVERY = 900


class Web(World):
    def __init__(self, answers):
        super().__init__(Server(host, f"203.0.113.{n + 1}", {}, latency=0.1) for n, host in enumerate(answers))
        self.answers, self.hits = answers, []

    def answer(self, hit):
        self.hits += [hit] * (hit.target != "/robots.txt")
        return self.answers[hit.host](hit)


class Crawl(SimulatedCrawl):
    def add(self, *paths, host="a.example", **change):
        seeds = [NewSeed(host, host, host, Seed(f"http://{host}{it}")) for it in paths]
        self.queue.add_seeds(seeds, Seeding(wakes="never"))
        if change:
            self.queue.watch(seeds, Change(**change))

    def run(self, seconds, host="a.example"):
        """Returns that host's targets."""
        before = len(self.world.hits)
        self.run_until(self.now + seconds)
        return [it.target for it in self.world.hits[before:] if it.host == host]

    def times(self, target, host="a.example"):
        return [it.at for it in self.world.hits if (it.host, it.target) == (host, target)]


@pytest.fixture
def crawl_of(tmp_path, store):
    with closing(LocalSiteQueue(tmp_path / "sites", writable=True)) as queue:

        def make(answer, others=(), visits_first=True, **settings):
            settings = Settings(**{"workers": 1, "forever": True} | settings)
            crawl = Crawl(Web({"a.example": answer} | dict(others)), settings, queue, store, START)
            for host in crawl.world.answers:
                crawl.add("/", host=host)
            crawl.run(100 * visits_first)
            return crawl

        yield make
        assert_whole(queue, store)


def test_a_check_fetches_the_page_and_its_new_links_and_leaves_the_visits_alone(crawl_of):
    crawl = crawl_of(routes(table := {"/": page("/news", "/other"), "/news": page("/1", text="The latest news")}))
    before = crawl.queue.get("a.example").history
    crawl.add("/news", every=EVERY)
    assert crawl.run(EVERY - 10) == ["/news"]
    table |= {"/news": page("/1", "/2", "/3", text="The latest news"), "/2": page("/deeper")}
    assert crawl.run(2 * EVERY) == ["/news", "/2", "/3", "/news"]
    assert all(EVERY <= b - a < EVERY + 2 for a, b in pairwise(crawl.times("/news")[1:]))
    assert crawl.queue.get("a.example").history == before
    crawl.add("/news", ends=True)
    assert crawl.run(2 * EVERY) == [] and crawl.queue.get("a.example").watching is None


def test_now_passes_a_backlog_once_and_follows_no_link(crawl_of):
    crawl = crawl_of(tree(500, fan=100), pages_per_visit=3)
    crawl.add("/4", "/1", "/unknown", now=True)
    assert sorted(crawl.run(5000)) == ["/1", "/4", "/unknown"] and crawl.queue.get("a.example").watching is None


def test_a_new_link_is_fetched_though_a_visit_has_queued_it_behind_a_backlog(crawl_of):
    crawl = crawl_of(routes({"/": page(*(f"/{it}" for it in range(99))), "/news": page("/98")}), pages_per_visit=3)
    crawl.add("/news", every=EVERY)
    assert crawl.run(60) == ["/news", "/98"]


@pytest.mark.parametrize("kind", ["feed", "sitemap", "index", "redirect to a feed"])
def test_a_watched_feed_or_sitemap(crawl_of, kind):
    table = {"/list": sitemap("/part", index=True) if kind == "index" else redirect("/part")}
    path, make = "/part" if kind[0] in "ir" else "/list", feed if "feed" in kind else sitemap
    crawl = crawl_of(routes(table))
    table[path] = make("/1")
    crawl.add("/list", every=EVERY)
    assert crawl.run(EVERY - 10)[-1] == "/1"
    table[path] = make("/2", "/1")
    assert crawl.run(EVERY) == [*dict.fromkeys(["/list", path]), "/2"]


def test_a_watched_feed_on_another_site_than_its_pages(crawl_of):
    table = {"/feed": feed("http://b.example/1")}
    crawl = crawl_of(routes(table), {"b.example": routes({})}, exclude=["private"])
    crawl.add("/feed", every=EVERY)
    assert crawl.run(EVERY - 10, "b.example") == ["/1"]
    table["/feed"] = feed("http://b.example/2", "http://b.example/private", "http://b.example/1")
    assert crawl.run(2 * EVERY, "b.example") == ["/2"]


@pytest.mark.parametrize("back", [page("/1"), redirect("/news")], ids=["page", "loop"])
def test_a_watched_redirect_is_followed_at_each_check(crawl_of, back):
    crawl = crawl_of(routes({"/news": redirect("/news/"), "/news/": back}))
    crawl.add("/news", every=EVERY)
    crawl.run(EVERY - 10)
    assert crawl.run(EVERY) == ["/news", "/news/"]


def test_a_watched_page_behind_a_cookie_check(crawl_of, store):
    table = {"/news": behind_cookie_check(lambda hit: redirect("/check", 302))}
    crawl = crawl_of(routes(table | {"/check": with_cookie(redirect("/news", 302))}))
    crawl.add("/news", every=EVERY)
    crawl.run(3 * EVERY - 10)
    stored = store.get("a.example", "http://a.example/news").page
    assert stored.is_good and stored.checked_at > START + 2 * EVERY and crawl.times("/news/in")


def test_a_rewritten_page_is_stored_by_its_check(crawl_of, store):
    crawl = crawl_of(routes(table := {"/news": page(text="All is quiet in the harbour today. " * 5)}))
    crawl.add("/news", every=EVERY)
    crawl.run(EVERY - 10)
    table["/news"] = page(text="A storm has closed both bridges. " * 5)
    assert (
        crawl.run(EVERY) == ["/news", "/", "/news"]
        and b"storm" in store.get("a.example", "http://a.example/news").content
    )


def test_a_check_obeys_robots_txt_and_retry_after(crawl_of):
    table = {"/robots.txt": plain("User-agent: *\nDisallow: /no"), "/busy": Reply(b"", 503, {"Retry-After": "3000"})}
    crawl = crawl_of(routes(table))
    crawl.add("/no", "/busy", every=60)
    assert crawl.run(1000) == ["/busy"]
    crawl.add("/busy", now=True)
    assert crawl.run(1900) == [] and crawl.run(200) == ["/busy"]


@pytest.mark.parametrize(
    "trouble", [Failure(ErrorKind.BROKEN_CONNECTION, "reset"), Reply(b"", 403, {"cf-mitigated": "challenge"})]
)
def test_checks_of_a_failing_site_rest_ever_longer_and_recover(crawl_of, store, trouble):
    answers = [routes({})]
    crawl = crawl_of(lambda hit: answers[-1](hit))
    crawl.add("/", every=10)
    answers.append(lambda hit: trouble)
    assert len(crawl.run(7200)) < 30 and crawl.queue.get("a.example").history.check_error
    answers.pop()
    crawl.add("/", now=True)
    assert len(crawl.run(700)) > 30 and not crawl.queue.get("a.example").history.check_error
    assert store.get("a.example", "http://a.example/").page.is_good


def test_a_crash_loses_no_check(crawl_of):
    crawl = crawl_of(routes({}))
    crawl.add(*(paths := [f"/{it}" for it in range(20)]), now=True)
    asked = crawl.run(5)
    crawl.kill_worker()
    asked += crawl.run(5)
    crawl.restart()
    assert set(asked + crawl.run(100)) == set(paths)


@pytest.mark.parametrize("host", ["a.example", "b.example"], ids=["its own", "another site's"])
def test_a_long_visit_makes_way_for_a_check(crawl_of, host):
    answers = {"a.example": routes({}), "b.example": routes({})} | {host: tree(400)}
    crawl = crawl_of(answers.pop("a.example"), answers, visits_first=False)
    crawl.add("/news", every=60)
    assert len(crawl.run(330, host)) > 250
    times = crawl.times("/news")
    assert len(times) >= 5 and max(b - a for a, b in pairwise(times)) < 65


@pytest.mark.parametrize("host", ["a.example", "b.example"], ids=["its own", "another site's"])
def test_watches_that_are_always_due_leave_a_visit_half_of_the_time(crawl_of, host):
    others = {f"w{it}.example": routes({}) for it in range(5 * (host != "a.example"))}
    crawl = crawl_of(tree(900), others | {"b.example": tree(900)} if others else {}, visits_first=False)
    for watched in others or ["a.example"]:
        crawl.add(*(f"/w/{it}" for it in range(20)), host=watched, every=1)
    crawl.run(500)
    checks = sum(it.target.startswith("/w/") for it in crawl.world.hits)
    assert 0.35 < checks / len(crawl.world.hits) < 0.65 and len(crawl.world.hits) > 400


def test_a_new_seed_moves_no_visit_and_a_lower_revisit_does(crawl_of):
    crawl = crawl_of(routes({}))
    due_at = crawl.queue.get("a.example").history.due_at
    crawl.queue.add_seeds([NewSeed("a.example", "a.example", "a.example", Seed("http://a.example/new"))], Seeding())
    assert crawl.run(1000) == ["/new"] and crawl.queue.get("a.example").history.due_at == due_at
    for days, sooner_by in (7, 0), (9, 0), (2, 5):
        crawl.queue.adopt(QueueSettings("web", 10_000, 1000, revisit=days * 86_400))
        assert crawl.queue.get("a.example").history.due_at == pytest.approx(due_at - sooner_by * 86_400, abs=1e-3)


@pytest.mark.parametrize("link", ["https://a.example/login", "/busy"])
def test_a_link_that_fails_slows_no_watch(crawl_of, link):
    def answer(hit):
        return Failure(ErrorKind.CONNECT, "refused") if hit.headers["url"].startswith("https") else routes(table)(hit)

    table = {"/busy": Reply(b"", 503), "/news": page(link)}
    (crawl := crawl_of(answer)).add("/news", every=EVERY)
    assert crawl.run(10 * EVERY - 10).count("/news") == 10


def slow(table, gap=70):
    """At this gap, each request takes a turn of its own."""
    return routes({"/robots.txt": plain(f"User-agent: *\nCrawl-delay: {gap}")} | table)


def test_a_redirect_loop_ends_though_it_takes_several_turns(crawl_of):
    crawl = crawl_of(slow({"/a": redirect("/b"), "/b": redirect("/a")}))
    crawl.add("/a", now=True)
    assert crawl.run(3000) == ["/a", "/b"]


@pytest.mark.parametrize("gap", [20, 70])
def test_on_a_slow_site_all_watches_and_the_visit_take_turns(crawl_of, gap):
    crawl = crawl_of(slow({"/": page(*(f"/v/{it}" for it in range(200)))}, gap))
    crawl.add(*(paths := [f"/w/{it}" for it in range(10)]), every=60)
    asked = crawl.run(80 * gap)
    assert min(map(asked.count, paths)) >= 3 and sum(it.startswith("/v/") for it in asked) >= 30


def test_checks_of_one_page_each_do_not_store_a_holding_page(crawl_of, store):
    table = {f"/{it}": page(text=words(it, 40)) for it in range(3)}
    crawl = crawl_of(routes(table := table | {"/": page(*table, text=words("home", 40))}))
    for path in list(table)[:3]:
        crawl.add(path, every=EVERY)
        crawl.run(100)
    table |= dict.fromkeys(table, page(text="We are doing some work on this site, and will be back soon. " * 3))
    crawl.run(20 * EVERY)
    assert not any(b"back soon" in store.get("a.example", f"http://a.example{it}").content for it in table)


def test_now_outlasts_a_brief_outage(crawl_of, store):
    crawl = crawl_of(routes(table := {"/": page("/x")}))
    table["/x"] = Reply(b"", 503)
    crawl.add("/x", now=True)
    crawl.run(100)
    del table["/x"]
    assert crawl.run(5000) == ["/x"] and crawl.queue.get("a.example").watching is None


def test_a_stream_of_urgent_urls_starves_no_other_site(crawl_of):
    crawl = crawl_of(routes({}), {"b.example": routes({})})
    crawl.add("/news", host="b.example", every=60)
    for second in range(0, 300, 5):
        crawl.add(*(f"/{second}/{it}" for it in range(6)), now=True)
        crawl.run(5)
    assert len(crawl.times("/news", "b.example")) >= 3


def test_a_worker_that_dies_in_a_check_moves_no_visit(crawl_of):
    crawl = crawl_of(routes({}))
    before = crawl.queue.get("a.example").history
    crawl.add("/1", "/2", "/3", now=True)
    crawl.run(1.5)
    crawl.kill_worker()
    crawl.run(0.01)
    after = crawl.queue.get("a.example").history
    assert crawl.crashes and (after.state, after.due_at) == ("done", before.due_at)


def test_a_run_that_is_to_end_waits_for_a_check_that_waits_for_its_pace(crawl_of):
    crawl = crawl_of(slow({}), forever=False)
    crawl.add("/1", "/2", now=True)
    asked = crawl.run(50)
    assert len(asked) == 1 and crawl.queue.next_due() < crawl.now + 70
    assert sorted(asked + crawl.run(100)) == ["/1", "/2"]


def test_a_check_of_a_redirect_that_the_visit_remembers_leaves_the_queue_whole(crawl_of):
    chain = {f"/c/{it}": page(f"/c/{it + 1}", *["/late"] * (it == 20)) for it in range(40)}
    table = chain | {"/": page("/a", "/c/0"), "/a": redirect("/gate", 302), "/gate": redirect("/c/0", 302)}
    crawl = crawl_of(routes(table), visits_first=False)
    crawl.run(10)
    table |= {"/a": page(text="open"), "/late": with_cookie(redirect("/a", 302))}
    crawl.add("/a", now=True)
    assert {"/a", "/late"} <= set(crawl.run(100))
