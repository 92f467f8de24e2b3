import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.status.logged_requests import WINDOWS, Peaks, sent_to
from crawler.web.block_subjects import parse_subject
from storage import request_log
from storage.directory import CrawlDirectory
from storage.request_log import Logged, LogWriter

BEGAN, DAY = 1_700_000_000, 86_400


@pytest.fixture
def directory(tmp_path):
    return CrawlDirectory(tmp_path)


def times(directory, name="a.example"):
    return [it.milliseconds / 1000 - BEGAN for it in sent_to(directory, parse_subject(name), 0)]


def test_workers_fill_in_their_own_lines_and_the_reader_puts_them_in_order(directory):
    one, other = (LogWriter(directory, DAY, BEGAN).file_at(BEGAN) for _ in range(2))
    later = one.append(BEGAN + 2, "192.0.2.1", "http://a.example/later")
    earlier = other.append(BEGAN + 1.5, "2001:db8::1", "https://www.a.example/earlier")
    other.append(BEGAN, "192.0.2.10", "http://b.example/?from=a.example")
    one.complete(later, 200, 7)
    other.complete(earlier, 404, 9)
    assert [it[1:3] for it in sent_to(directory, parse_subject("a.example"), 0)] == [(404, 9), (200, 7)]
    by_address = {name: times(directory, name) for name in ("192.0.2.1", "192.0.2.0/28", "2001:db8::/32")}
    assert by_address == {"192.0.2.1": [2], "192.0.2.0/28": [0, 2], "2001:db8::/32": [1.5]}


@pytest.mark.parametrize(
    "torn", [b"\0" * 50, b"1700000001.000 000 0000000000 192.0.2.1 http://a.example/cu", b"\xff\n"]
)
def test_a_torn_line_costs_no_other(directory, torn):
    file = LogWriter(directory, DAY, BEGAN).file_at(BEGAN)
    for second in range(2):
        file.append(BEGAN + second, "192.0.2.1", "http://a.example/")
        with next(directory.requests.iterdir()).open("ab") as raw:
            raw.write(torn)
    assert times(directory) == [0, 1]


def test_the_log_is_kept_for_its_time_and_a_jump_of_the_clock_deletes_nothing(directory):
    writer, before = LogWriter(directory, 2 * DAY, BEGAN), len(os.listdir("/proc/self/fd"))
    for at in range(BEGAN, BEGAN + 3 * DAY, 1800):
        writer.file_at(at).append(at, "192.0.2.1", "http://a.example/")
        os.utime(max(directory.requests.iterdir()), (at, at))
    assert len(os.listdir("/proc/self/fd")) <= before + 2
    request_log.expire(directory, 4 * DAY, at, wall=at + 1000 * DAY)
    assert times(directory)[0] == 0
    request_log.expire(directory, 2 * DAY, at, wall=at)
    assert times(directory) == list(range(DAY, 3 * DAY, 1800))


@given(st.lists(st.integers(1, 400_000), max_size=40).map(sorted))
def test_the_peak_is_that_of_the_busiest_window(moments):
    peaks = Peaks()
    for moment in moments:
        peaks.add(Logged(moment, 200, 0, "", ""))
    for name, seconds in WINDOWS.items():
        counts = [sum(first <= it < first + 1000 * seconds for it in moments) for first in moments]
        assert peaks.most[name] == max(counts, default=0)
