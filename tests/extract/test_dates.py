from datetime import datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract.dates import parse_date

READ = {
    "2024-03-01": "2024-03-01T00:00:00",
    " 20240301\n": "2024-03-01T00:00:00",
    "2024-03-01T10:00:00.123Z": "2024-03-01T10:00:00+00:00",
    "2024-03-01T10:00+0530": "2024-03-01T10:00:00+05:30",
    "2024-3-1 9:53:00 -0700": "2024-03-01T09:53:00-07:00",
    "2024-03-01 10:00:00 +0100 CET": "2024-03-01T10:00:00+01:00",
    "2024-03-01 10:00:00 CEST": "2024-03-01T10:00:00+02:00",
    "2024/03/01": "2024-03-01T00:00:00",
    "2024年3月1日": "2024-03-01T00:00:00",
    "2024 Mar 1": "2024-03-01T00:00:00",
    "Sept. 2nd, 2024": "2024-09-02T00:00:00",
    "March 1, 2024 at 12:05 a.m.": "2024-03-01T00:05:00",
    "1 March 2024, 12:05 PM": "2024-03-01T12:05:00",
    "Fri Mar 01 2024 10:00:00 GMT+0100 (Central European Time)": "2024-03-01T10:00:00+01:00",
    "03.04.2020": "2020-04-03T00:00:00",
    "13/04/2020": "2020-04-13T00:00:00",
    "4/13/2020 4:28:19 PM": "2020-04-13T16:28:19",
    "04/04/2020": "2020-04-04T00:00:00",
    "2000-01-01T09:30:00": "2000-01-01T09:30:00",
}
NOT_READ = {
    "ambiguous": ["03/04/2020", "03-04-2020", "13/04/20", "2024-03-01 10:00 IST", "2024-03-01-05:00"],
    "partial": ["", "2019", "© 2019", "2024-03", "March 2024", "10:00", "yesterday", "1709287200"],
    "placeholder": ["0001-01-01T00:00:00+01:00", "1970-01-01", "1969-12-31T19:00-05:00", "2000-01-01", "9999-12-31"],
    "impossible": ["0000-00-00", "2023-02-29", "13/13/2020", "2024-03-01T25:00", "2024-03-01T10:00+99", "1 Foo 2024"],
    "more than a date": ["2024-03-011", "2024-03-01 to 2024-03-05", "2024-03-01 10:00 +0100 " + "x" * 100],
}


def test_each_usual_spelling_is_read():
    assert {text: (moment := parse_date(text)) and moment.isoformat() for text in READ} == READ


@pytest.mark.parametrize("reason", NOT_READ)
def test_what_is_not_surely_a_date_is_not_read(reason):
    assert [text for text in NOT_READ[reason] if parse_date(text)] == []


@settings(max_examples=25)
@given(st.datetimes(datetime(2002, 1, 1), datetime(2099, 1, 1)), st.integers(-48, 56))
def test_what_the_standard_library_writes_is_read_back(moment, quarters):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert [parse_date(write(moment)) for write in (datetime.isoformat, str, format_datetime)] == [moment] * 3


@settings(max_examples=40)
@given(st.sampled_from(list(READ)), st.integers(0, 30), st.text("09:+-/ TZ٣²\0\ud800", max_size=3))
def test_a_damaged_date_never_raises(text, at, damage):
    moment = parse_date(text[:at] + damage + text[at + 1 :])
    assert moment is None or 1970 < moment.year < 2100
