import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.web.http import Reply
from crawler.page.http import ErrorKind, Failure
from crawler.visit.throttle import MAX_WAIT_SECONDS
from tests.answers import gaps, most_at_once, page, plain, redirect, routes, tree
from tests.visit.driver import Driver

SECONDS = st.lists(st.sampled_from([0.001, 0.3, 1, 7]), min_size=1, max_size=6)
PAUSE = 20
ASKS_FOR_PAUSE = [Reply(b"", 429, {"Retry-After": str(PAUSE)}), Reply(b"", 503, {"Retry-After": str(PAUSE)})]
MISHAPS = [
    *[None] * 4,
    *ASKS_FOR_PAUSE,
    *(Failure(kind, "") for kind in (ErrorKind.TIMEOUT, ErrorKind.CONNECT, ErrorKind.BROKEN_CONNECTION)),
    *(Reply(b"", 500), Reply(b"", 403), redirect("/3"), redirect("/robots.txt")),
]


@settings(max_examples=40)
@given(
    connects=SECONDS,
    answers=SECONDS,
    mishaps=st.lists(st.sampled_from(MISHAPS), min_size=1),
    delay=st.sampled_from([0, 0.5, 12]),
    crawl_delay=st.sampled_from([0, 2, 90]),
    connections=st.integers(1, 4),
    contended=st.booleans(),
)
def test_the_pace_holds_under_any_answers_and_across_turns_and_visits(
    store, connects, answers, mishaps, delay, crawl_delay, connections, contended
):
    """Any request may go wrong, those for robots.txt and sitemaps too, and every turn begins too early."""
    mishaps, pauses, rules_read = itertools.cycle([None, *mishaps]), [], []

    def answer(hit):
        if mishap := next(mishaps):
            pauses.extend([driver.sent[-1].answered_at] * (mishap in ASKS_FOR_PAUSE))
            return mishap
        if hit.target == "/robots.txt":
            rules_read.append(driver.sent[-1])
            return plain(f"User-agent: *\nCrawl-delay: {crawl_delay}\nSitemap: /map")
        return plain(f"http://www.{hit.host}/24") if hit.target == "/map" else tree(25)(hit)

    driver = Driver(store, answer, delay=delay, connections=connections, pages_per_visit=40)
    driver.connect_seconds = itertools.cycle(connects).__next__
    driver.answer_seconds = itertools.cycle(answers).__next__
    driver.visit(contended)
    first_visit = list(driver.sent)
    driver.site.visit += 1
    driver.visit(contended)

    assert min(gaps(driver.sent), default=delay) >= delay - 1e-6
    assert min(gaps(first_visit[first_visit.index(rules_read[0]) :]), default=crawl_delay) >= crawl_delay - 1e-6
    assert most_at_once(driver.sent) <= connections
    assert not [sent for sent in driver.sent for pause in pauses if pause < sent.at < pause + PAUSE - 1e-6]
    assert sum(sent.target not in ("/robots.txt", "/map") for sent in first_visit) <= 40 + 2 * 5


def test_a_server_that_slows_down_gets_fewer_requests_until_it_recovers(store):
    driver = Driver(store, tree(90), delay=0.1)
    driver.answer_seconds = lambda: 2 if 30 <= len(driver.sent) < 60 else 0.05
    driver.turn()
    between = gaps(driver.sent)
    assert max(between[10:29]) < 0.2 and min(between[36:59]) >= 4 and max(between[66:]) < 0.2


@pytest.mark.parametrize("seconds", [[4], [0.05] * 9 + [30], [1, 9, 3, 7, 5, 2, 10]])
def test_a_server_that_is_always_slow_or_has_a_slow_page_keeps_its_pace(store, seconds):
    driver = Driver(store, tree(200, fan=50), connections=8)
    driver.answer_seconds = itertools.cycle(seconds).__next__
    driver.turn()
    assert sorted(gaps(driver.sent))[-20] < 1.1


def test_a_server_that_stays_very_slow_is_left_until_later(store):
    driver = Driver(store, tree(500))
    driver.answer_seconds = lambda: 0.1 if len(driver.sent) < 30 else 12
    assert driver.turn().ending == "failing" and len(driver.sent) < 50


LINKS = [f"/{number}" for number in range(300)]


@pytest.mark.parametrize(("status", "most"), [(503, 11), (500, 11), (429, 11)])
def test_a_server_that_fails_is_left_and_regains_its_pace(store, status, most):
    table = {"/": page(*LINKS)} | dict.fromkeys(LINKS, Reply(b"", status))
    driver = Driver(store, routes(table))
    assert driver.turn().ending == "failing" and len(driver.sent) - 2 <= most
    assert gaps(driver.sent)[-1] >= 8
    table.clear()
    driver.sent = []
    assert driver.turn().ending == "finished" and max(gaps(driver.sent)[5:]) < 1.1
    assert store.state(driver.site.name).pages == 301


@pytest.mark.parametrize("broken", [LINKS[:9], LINKS[:60:3]])
def test_broken_pages_end_no_visit_and_are_tried_three_times_with_pauses(store, broken):
    driver = Driver(store, routes({"/": page(*LINKS[:60])} | dict.fromkeys(broken, Reply(b"", 500))), delay=0)
    driver.connect_seconds = lambda: 0
    assert driver.turn().ending == "finished" and store.state(driver.site.name).pages == 61 - len(broken)
    for target in broken:
        first, second = gaps([sent for sent in driver.sent if sent.target == target])
        assert first >= 1 and second >= 2


def test_a_failing_server_gets_fewer_requests_under_a_long_delay_too(store):
    driver = Driver(store, routes({"/": page(*LINKS)} | dict.fromkeys(LINKS, Reply(b"", 503))), delay=10)
    driver.turn()
    assert gaps(driver.sent)[-1] >= 40


def test_crawl_delay_lengthens_the_gap_and_a_long_one_frees_the_worker(store):
    driver = Driver(store, routes({"/robots.txt": plain("User-agent: *\nCrawl-delay: 30"), "/": page("/1")}))
    assert driver.turn(contended=True).ending == "paused" and len(driver.sent) == 1
    assert driver.turn().ending == "finished"
    assert min(gaps(driver.sent)) >= 30


@pytest.mark.parametrize(("written", "seconds"), [("172800", 172_800), ("9" * 400, MAX_WAIT_SECONDS)])
def test_an_absurd_crawl_delay_is_kept_up_to_a_year_and_still_gives_pages(store, written, seconds):
    driver = Driver(store, routes({"/robots.txt": plain(f"User-agent: *\nCrawl-delay: {written}"), "/": page("/1")}))
    driver.visit()
    assert "/1" in driver.targets and all(seconds <= gap < seconds + 1 for gap in gaps(driver.sent))


def test_a_server_that_breaks_between_visits_gets_fewer_rechecks(store):
    table = {"/": page(*LINKS[:30])}
    driver = Driver(store, routes(table))
    driver.turn()
    table |= dict.fromkeys(LINKS, Reply(b"", 500))
    driver.site.visit, driver.sent = 2, []
    assert driver.turn().ending == "failing" and min(gaps(driver.sent)[6:]) >= 8
