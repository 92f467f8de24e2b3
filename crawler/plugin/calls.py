"""Calls a plug-in's functions for one page and its links, and interrupts a call that takes too long."""

import math
import signal
import time
from collections import Counter
from collections.abc import Callable
from types import FrameType
from typing import Any, SupportsFloat, TypeVar

from crawler.export.page import Page
from crawler.page.plugin_calls import DEFAULT_SCORE, NO_ANSWER, RAISED, PluginOutput
from crawler.plugin import arguments
from crawler.plugin.link import Link
from crawler.plugin.loading import Functions
from crawler.plugin.messages import KEEP, Finished, Function, Hung, Job, function_of
from crawler.plugin.process import CurrentCall
from crawler.plugin.reports import place_in, place_of, report, words_of
from crawler.plugin.time_limits import PAGE_SECONDS
from crawler.visit.events import Tell

Value = TypeVar("Value")
Default = TypeVar("Default")


class _Interrupted(BaseException):
    """No `except Exception` of the plug-in's catches it."""


class Calls:
    """For one job."""

    def __init__(self, job: Job, functions: Functions, path: str, current: CurrentCall) -> None:
        self._job, self._functions, self._path, self._current = job, functions, path, current
        self._errors: Counter[str] = Counter()
        self._reports: dict[str, Tell] = {}
        self._slowest: dict[Function, float] = {}
        self._hung: Hung | None = None

    def make(self) -> Finished | Hung:
        asked, output = self._job.input, PluginOutput()
        page = arguments.page_of(asked)
        links = arguments.links_of(asked, page)
        signal.signal(signal.SIGALRM, self._interrupt)
        ends_at = time.monotonic() + PAGE_SECONDS
        try:
            if asked.asks_keep:
                output.keeps = self._call(KEEP, page, bool, True)
            for index, (url, to_url) in enumerate(links.items()):
                scores = [self._score(index, link, ends_at) for link in to_url]
                output.scores[url] = max((it for it in scores if it is not None), default=None)
        except _Interrupted:
            assert self._hung
            self._current.clear()  # in case the interruption came just as the call ended
            return self._hung
        output.errors = dict(self._errors)
        return Finished(output, self._slowest, list(self._reports.values()))

    def _score(self, index: int, link: Link, ends_at: float) -> float | None:
        if time.monotonic() < ends_at:
            return self._call(index, link, as_score, DEFAULT_SCORE)
        self._count(NO_ANSWER, report("score", f"took {PAGE_SECONDS} s on one page, and had no time left", link.url))
        return DEFAULT_SCORE

    def _call(
        self, call: int, argument: Page | Link, convert: Callable[[Any], Value], default: Default
    ) -> Value | Default:
        function, began = function_of(call), time.monotonic()
        value: Value | Default = default
        seconds = self._job.seconds[function]
        self._current.set(call, began + seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            value = convert(self._functions[function](argument))
        except _NoScore as error:
            self._count(RAISED, report(function, "returned no number", argument.url, self._path, detail=str(error)))
        except BaseException as error:
            place, what = place_of(error, self._path), f"raised {type(error).__name__}"
            self._count(RAISED, report(function, what, argument.url, place, detail=words_of(error)))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._current.clear()
        if self._hung:  # even if the plug-in has caught the interruption
            raise _Interrupted
        self._slowest[function] = max(self._slowest.get(function, 0), time.monotonic() - began)
        return value

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        if current := self._current.get():
            self._hung = Hung(current[0], place_in(frame, self._path))
            raise _Interrupted

    def _count(self, reason: str, told: Tell) -> None:
        self._errors[reason] += 1
        self._reports.setdefault(told.subject, told)


class _NoScore(Exception):
    pass


def as_score(value: object) -> float | None:
    """From any real number, such as a bool, a Decimal or one of numpy's."""
    if value is None:
        return None
    if not isinstance(value, int | float | SupportsFloat):  # the last is slow to test
        raise _NoScore(f"it gave a value of the type {type(value).__name__}")
    if math.isnan(score := float(value)):
        raise _NoScore("it gave NaN")
    return score
