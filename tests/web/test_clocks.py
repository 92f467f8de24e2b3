from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.web.clocks import read_the_same

THEN, NOW = datetime(2031, 5, 30, 23, 59, tzinfo=UTC), datetime(2031, 6, 2, 8, 5, tzinfo=UTC)
FORMS = [
    "Generated at %Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%SZ",
    "%A, %d %B %Y",
    "It is now %a %b %d, %Y %I:%M %p",
    "Stand: %d.%m.%Y, %H:%M Uhr",
    "%Y年%m月%d日",
]


def is_same(old, new):
    return read_the_same(["Title", old], ["Title", new], THEN.timestamp(), NOW.timestamp())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Served in 0.023 seconds with 14 queries", "Served in 0.4 seconds with 9 queries"),
        ("Posted 5 minutes ago by a", "Posted an hour ago by a"),
        ("vor 3 Tagen", "vor 2 Wochen"),
        ("59 min.", "3 days"),
        ("Viewed 1,234 times", "Viewed 1,240 times"),
        ("Ray ID: 8f3a2b1c9d0e4f56", "Ray ID: 11c0ffee2b1c9d0e"),
        ("Token x7Kq2_mZ9pLw4Rt=", "Token b1Nn8-aa3PPq0Zs="),
    ],
)
def test_what_a_server_writes_anew(old, new):
    assert is_same(old, new)


@given(
    st.sampled_from(FORMS), st.lists(st.datetimes(datetime(2001, 1, 1), datetime(2099, 1, 1)), min_size=2, max_size=2)
)
def test_the_date_of_the_request_in_any_form(form, moments):
    old, new = (it.replace(tzinfo=UTC) for it in moments)
    assert read_the_same([old.strftime(form)], [new.strftime(form)], old.timestamp(), new.timestamp())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("$19.99", "$18.99"),
        ("1.299 €", "1.199 €"),
        ("teh end", "the end"),
        ("Version 3.11.4", "Version 3.11.5"),
        ("Returns within 30 days", "Returns within 14 days"),
        ("3 comments", "4 comments"),
        ("The concert is on 14 July 2031", "The concert is on 15 July 2031"),
        ("30 May 2031: 12 in stock", "2 June 2031: 11 in stock"),
        ("30 May 2031: the council meets on its budget", "2 June 2031: a storm closes both of our bridges"),
        ("At 10:00 the vote passed", "At 10:05 the vote failed"),
    ],
)
def test_what_only_looks_like_it(old, new):
    assert not is_same(old, new)


def test_a_passage_more_is_a_change():
    assert not read_the_same(["a"], ["a", "12:00"], 0, 0)
