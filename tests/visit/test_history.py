"""Which pages a revisit rechecks, and in what order."""

import time
from collections import Counter
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.web.http import Reply
from crawler.visit import history
from crawler.visit.history import LEVELS, Finding
from storage.frontier import keys
from storage.frontier.records import QueueEntry, Worth
from storage.shards.purge import Purge
from tests.answers import html, page, routes
from tests.rules.test_traps import words
from tests.visit.driver import Driver


class Newspaper:
    def __init__(self, store, size, **settings):
        self.stories, self.table = [f"/story/{it}" for it in range(size)], {}
        self.table |= {"/": page("/archive/", "/news/"), "/archive/": page(*self.stories)}
        self.table["/news/"] = lambda hit: page(*self.stories[-5:], text=f"The latest is {self.stories[-1]}")
        self.driver = Driver(store, self._answer, delay=0, **settings)
        self.driver.visit()

    def _answer(self, hit):
        if hit.target in self.stories and hit.target not in self.table:
            return page(text=words(hit.target, 60))
        return routes(self.table)(hit)

    def publish(self):
        self.stories.append(f"/story/{len(self.stories)}")
        return self.stories[-1]


def level_after(findings, depth=2):
    entry = QueueEntry("http://a.example/", depth)
    for visit, finding in enumerate([Finding(Worth.RICH), *findings], 1):
        entry.history, level = history.after_fetch(entry, finding, visit)
        entry.misses, entry.worth, entry.checked_in = history.misses_after(entry, finding, visit), finding.worth, visit
        entry.is_missing = finding.is_missing
    return level


FINDINGS = st.builds(Finding, st.sampled_from(list(Worth)[1:]), *[st.booleans()] * 3, *[st.integers(0, 500)] * 2)


@given(st.lists(FINDINGS, max_size=40), st.integers(0, 30))
def test_any_history_has_a_level_and_an_entry_url_never_rests(findings, depth):
    assert 0 <= level_after(findings, depth) <= (keys.LEVELS - 1 if depth else history.EVERY_VISIT)
    assert len(LEVELS) == keys.LEVELS


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.data())
def test_one_more_change_never_lengthens_a_rest(changes, data):
    more = [it or index == data.draw(st.integers(0, 5)) for index, it in enumerate(changes)]
    fewer_level, more_level = (
        level_after([Finding(Worth.RICH, has_changed=it) for it in each]) for each in (changes, more)
    )
    assert more_level <= fewer_level


def test_a_hub_is_rechecked_at_every_visit_and_no_page_is_forgotten(store):
    paper, asked = Newspaper(store, 100), set()
    for _ in range(12):
        story, targets = paper.publish(), paper.driver.revisit(pages_per_visit=14)
        assert story in targets
        asked.update(targets)
    assert asked >= set(paper.stories)


def test_a_quiet_page_rests_ever_longer_until_a_recrawl(store):
    paper = Newspaper(store, 3)
    visits = [visit for visit in range(1, 41) if "/story/1" in paper.driver.revisit()]
    rests = [later - earlier for earlier, later in zip([0, *visits], visits, strict=False)]
    assert rests == sorted(rests) and rests[0] == 1 and rests[-1] >= 8
    assert len(paper.driver.revisit()) < 4
    paper.driver.site.history.is_recrawl = True
    assert len(paper.driver.revisit()) == 6


def test_no_rest_outlasts_16_times_revisit(store):
    paper = Newspaper(store, 3)
    for _ in range(20):
        paper.driver.revisit()
    assert [len(paper.driver.revisit(revisit=86_400 / 16)) for _ in range(3)] == [6, 6, 6]


def test_a_page_that_changes_is_rechecked_more_often(store):
    paper, versions, asked = Newspaper(store, 30), count(), Counter()
    paper.table["/story/7"] = lambda hit: page(text=f"{words(7, 60)} costs {next(versions)} euros")
    for _ in range(20):
        asked.update(paper.driver.revisit(pages_per_visit=10))
    assert asked["/story/7"] >= 2 * asked["/story/8"] > 0


def test_a_page_that_has_just_turned_noindex_stays_high_and_later_rests(store):
    paper = Newspaper(store, 3)
    for _ in range(12):
        paper.driver.revisit()
    paper.table["/story/1"] = Reply(b"<meta name=robots content=noindex>" + html(text=words("/story/1", 60)).encode())
    asked = ["/story/1" in paper.driver.revisit() for _ in range(40)]
    first = asked.index(True)
    assert all(asked[first : first + 3]) and sum(asked[-10:]) <= 2


def test_the_new_links_of_a_changed_page_pass_a_backlog(store):
    paper = Newspaper(store, 300, pages_per_visit=16)
    assert paper.publish() in paper.driver.revisit()


@pytest.mark.parametrize(
    "noise",
    [
        lambda at: f"<footer>Generated at {time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime(at))}</footer>",
        lambda at: f'<img src="/pixel?{at}">',
        lambda at: f'<a href="/copy?token={at}">this page</a>',
    ],
    ids=["clock", "pixel", "token in a link"],
)
def test_noise_shortens_no_interval(store, noise):
    def answer(hit):
        is_page = hit.target != "/robots.txt"
        return Reply((html(text=words(1, 60)) + noise(hit.at) * (hit.target == "/")).encode()) if is_page else None

    (driver := Driver(store, answer)).visit()
    for _ in range(3):
        driver.revisit()
        stats = store.state(driver.site.name).stats
        assert stats.compared and not stats.changed


def test_a_site_that_has_lost_its_pages_is_taken_whole_again(store):
    paper = Newspaper(store, 5)
    for _ in range(8):
        paper.driver.revisit()
    list(Purge(store, [paper.driver.site.name], lambda _: True, "expired").carry_out())
    assert len(paper.driver.revisit()) == 8


def test_a_site_that_grows_faster_than_its_budget_still_gets_back_to_its_old_pages(store):
    paper, asked = Newspaper(store, 10), set()
    for _ in range(10):
        paper.driver.revisit()
    paper.table["/news/"] = lambda hit: page(*paper.stories[-20:], text=paper.stories[-1])
    for visit in range(40):
        for _ in range(10):
            paper.publish()
        targets = paper.driver.revisit(pages_per_visit=20)
        asked.update(targets if visit > 10 else ())
    assert asked >= set(paper.stories[:10])


def test_a_hub_whose_links_have_no_text_does_not_rest(store):
    paper = Newspaper(store, 10)
    paper.table["/news/"] = lambda hit: Reply("".join(f"<a href={it}><img></a>" for it in paper.stories[-3:]).encode())
    assert all(paper.publish() in paper.driver.revisit() for _ in range(12))


def test_errors_before_a_404_do_not_make_it_a_dead_link(store):
    paper = Newspaper(store, 3)
    paper.driver.site.history.is_recrawl = True
    for status in 500, 500, 404, 404:
        paper.table["/story/1"] = Reply(b"", status)
        assert "/story/1" in paper.driver.revisit()
