"""Which batches must not wait for more pages to gather."""

import pytest

from crawler.visit.visit import FIRST_PAGES, _must_commit_soon
from storage.db.keys import shard_of
from storage.frontier.records import FoundLinks
from storage.frontier.session import SiteSession
from tests.answers import plain, tree
from tests.visit.driver import Driver


@pytest.fixture
def session(store):
    session = SiteSession(store.shard(shard_of("a.example")), "a.example", visit=1)
    session.state.pages = FIRST_PAGES
    assert not _must_commit_soon(session, is_contended=False)
    return session


def test_a_back_off_is_committed_soon_even_in_a_busy_crawl(session):
    session.state.backoff_level = 1
    assert _must_commit_soon(session, is_contended=True)


def test_found_sites_are_committed_soon_only_while_no_site_waits(session):
    session.add_found(FoundLinks("b.example", "b.example", ["b.example"], ["http://b.example/"], "a.example"))
    assert _must_commit_soon(session, is_contended=False) and not _must_commit_soon(session, is_contended=True)


def test_a_changed_robots_txt_reaches_the_pages_that_await_their_commit(store):
    rules = iter(["User-agent: *\nDisallow: /other", "User-agent: *\nDisallow: /1"])
    driver = Driver(
        store, lambda hit: plain(next(rules)) if hit.target == "/robots.txt" else tree(6)(hit), connections=1
    )
    driver.answer_seconds = lambda: 20_000 * (driver.coming != "/robots.txt")
    assert driver.turn().ending == "finished"
    assert driver.targets.count("/robots.txt") == 2 and "/1" in driver.targets
    assert driver.page("/2") and not driver.page("/1")
