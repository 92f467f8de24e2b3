"""Loading a plug-in, and surviving one that hangs or dies."""

import select
import sys
import time
from contextlib import closing
from copy import copy

import pytest

from crawler.errors import BadUsage
from crawler.page.http import Response
from crawler.page.plugin_calls import NO_ANSWER, Plugin, PluginInput
from crawler.page.result import PageResult
from crawler.plugin import runner, time_limits, trial
from crawler.plugin.loading import load
from crawler.plugin.runner import PluginRunner
from crawler.plugin.time_limits import CALL_SECONDS, LEAST_CALL_SECONDS, TimeLimit
from crawler.visit.events import CallPlugin
from storage.errors import StorageError
from storage.pages.records import Page

FAULTY = b"""
import ctypes, os, re, time
def score(link):
    if link.url == "sleep":
        try: time.sleep(99)
        except BaseException: return 5
    if link.url == "regex": re.match("(a+)+b", "a" * 99)
    if link.url == "c": sum(range(10**15))
    if link.url == "exit": os._exit(3)
    return 1
def keep(page):
    while "loop" in page.url: pass
"""


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("\ndef score(link)\n", "p.py, line 2: SyntaxError: expected ':'"),
        ("\n\nimport no_such_thing", "p.py, line 3: ModuleNotFoundError: No module named 'no_such_thing'"),
        ("import sys\nsys.exit(0)", "p.py, line 2: SystemExit: 0"),
        ("def scores(link): pass", "p.py defines neither"),
        ("keep = 3", "p.py: keep must be a plain function of one argument"),
        ("\nasync def score(link): pass", "p.py, line 2: score must be"),
        ("def keep(page, more): pass", "as `def keep(page)`"),
        ("\0", "null bytes"),
    ],
)
def test_what_cannot_be_loaded_is_named_with_its_line(source, cause, monkeypatch):
    for name in "argv", "dont_write_bytecode", "meta_path":  # which loading changes
        monkeypatch.setattr(sys, name, copy(getattr(sys, name)))
    assert cause in load(Plugin("/p.py", source.encode())).cause


def test_a_load_that_hangs_is_ended(tmp_path, monkeypatch):
    (path := tmp_path / "p.py").write_text("import time\nopen(__file__ + '.began', 'w')\ntime.sleep(99)")
    reply_of = trial._reply_of

    def once_begun(process, seconds):
        while not (tmp_path / "p.py.began").exists():
            reply_of(process, 0.1)
        return reply_of(process, 0.1 if seconds > 1 else 10)

    monkeypatch.setattr(trial, "_reply_of", once_begun)
    with pytest.raises(BadUsage, match=r"p\.py, line 3: it is still loading after 60 s"):
        trial.try_plugin(str(path), print)


def call(url, *urls):
    page = Page(url := f"http://a.example/{url}", 200, "text/plain", "", [], 0, 0, b"")
    return CallPlugin(PluginInput(page, b"", True, list(urls), 1), None, PageResult(Response()), 0)


def returned(plugin, poller):
    deadline = time.monotonic() + 30
    while not (found := plugin.finished(time.monotonic())):
        assert time.monotonic() < deadline
        poller.poll(0.05)
    return found[0].output


def test_a_call_that_hangs_or_dies_costs_only_its_own_link_or_page(monkeypatch):
    monkeypatch.setattr(time_limits, "CALL_SECONDS", 0.2)
    monkeypatch.setattr(runner, "KILL_AFTER_SECONDS", 0.3)
    told, urls = [], ["a", "sleep", "regex", "b", "c", "exit", "d"]
    with select.epoll() as poller, closing(PluginRunner(Plugin("/p.py", FAULTY), poller, told.append)) as plugin:
        for _ in range(2):
            plugin.add("a.example", call("loop", *urls))
            output = returned(plugin, poller)
            assert output.keeps and output.errors == {NO_ANSWER: 5}
            assert output.scores == {url: url in ("a", "b", "d") for url in urls}
        plugin.add("a.example", call("other", "a"))
        plugin.finished(time.monotonic())
        plugin.withdraw({"a.example"})
        plugin.add("a.example", call("other", "b"))
        assert returned(plugin, poller) is None and returned(plugin, poller).scores == {"b": 1}
    causes = "line 12", "line 5", "line 7", "beyond interruption", "exit status 3"
    assert all(cause in it.text for cause, it in zip(causes, told, strict=True))


def test_a_plugin_that_no_longer_loads_stops_the_crawl(monkeypatch):
    monkeypatch.setattr(runner, "MAX_FAILED_LOADS", 1)
    with select.epoll() as poller, closing(PluginRunner(Plugin("/p.py", b"1 / 0"), poller, print)) as plugin:
        plugin.add("a.example", call(""))
        with pytest.raises(StorageError, match=r"p\.py, line 1: ZeroDivisionError"):
            returned(plugin, poller)


def test_a_function_that_always_hangs_costs_a_tenth_of_the_time():
    limit, now, lost = TimeLimit(), 1000.0, 0.0
    assert limit.seconds(now) == CALL_SECONDS
    while now < 4600:
        seconds = limit.seconds(now) if limit.may_call(str(now), now) else 0
        limit.lost(seconds, now := now + max(seconds, 0.1))
        lost += seconds
    assert 350 < lost < 380 and limit.seconds(now) == LEAST_CALL_SECONDS
    limit.returned(0.3)
    assert limit.seconds(now) == 3 and limit.seconds(now + 200) == CALL_SECONDS and limit.may_call("a", now + 200)
