"""A worker's side of its plug-in's process: it hands over one page at a time, and never waits for it."""

import select
import time
from collections import deque
from collections.abc import Callable, Container
from math import inf
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from crawler.page.plugin_calls import DEFAULT_SCORE, NO_ANSWER, Plugin, PluginInput, PluginOutput
from crawler.plugin.messages import KEEP, Finished, Function, Hung, Job, Loaded, NotLoaded, function_of
from crawler.plugin.process import EXIT_SECONDS, PluginProcess
from crawler.plugin.reports import report, suspension
from crawler.plugin.time_limits import PAGE_SECONDS, TimeLimit
from crawler.visit.events import CallPlugin, Tell
from storage.errors import StorageError

PAUSE_AT_BYTES = 64 * 2**20  # of pages that wait: no request starts
LOAD_SECONDS = 300  # more than at the start, since many workers may load it at once
MAX_FAILED_LOADS = 3  # in a row
KILL_AFTER_SECONDS = 0.5  # past a call's deadline
JOB_SECONDS = 4 * PAGE_SECONDS  # with the parsing of the page
MAX_REPORTS = 20
_WATCH_SECONDS = 0.1


class Returned(NamedTuple):
    site: str
    call: CallPlugin
    output: PluginOutput | None  # None if it was withdrawn


class _Waiting(Struct):
    site: str
    call: CallPlugin
    deaths: int = 0  # of the process, outside of any call


class _Running(Struct):
    waiting: _Waiting | None  # None once it is withdrawn
    job: Job
    began_at: float


class PluginRunner:
    """Call `finished` when epoll reports `descriptor`, and at the latest at `wake_at`."""

    def __init__(self, plugin: Plugin, poller: select.epoll, tell: Callable[[Tell], None]) -> None:
        self.descriptor, self.wake_at = -1, inf
        self._plugin, self._poller, self._tell = plugin, poller, tell
        self._limits: dict[Function, TimeLimit] = {"score": TimeLimit(), "keep": TimeLimit()}
        self._process: PluginProcess | None = None
        self._loading_since: float | None = None
        self._failed_loads = 0
        self._reloading_for: Function | None = None  # which is charged with the time
        self._waiting: deque[_Waiting] = deque()
        self._running: _Running | None = None
        self._returned: list[Returned] = []
        self._told: set[str] = set()

    @property
    def is_full(self) -> bool:
        return sum(it.call.result.response.size + len(it.call.input.content) for it in self._waiting) > PAUSE_AT_BYTES

    @property
    def sites(self) -> set[str]:
        """That have a page here."""
        return {it.site for it in (*self._waiting, self._running and self._running.waiting) if it}

    @property
    def pid(self) -> int:
        return self._process.pid if self._process else 0

    def start(self, now: float) -> None:
        """Unless it runs. A worker that never gets a site need not load the plug-in."""
        if not self._process:
            self._process, self._loading_since = PluginProcess(self._plugin, output=2), now
            self.descriptor, self.wake_at = self._process.channel.fileno(), now
            self._poller.register(self.descriptor, select.EPOLLIN)

    def add(self, site: str, call: CallPlugin) -> None:
        self._waiting.append(_Waiting(site, call))
        self.wake_at = 0

    def withdraw(self, sites: Container[str]) -> None:
        withdrawn = [it for it in self._waiting if it.site in sites]
        self._waiting = deque(it for it in self._waiting if it.site not in sites)
        if self._running and (waiting := self._running.waiting) and waiting.site in sites:
            withdrawn.append(waiting)
            self._running.waiting = None
        self._returned += [Returned(it.site, it.call, None) for it in withdrawn]

    def finished(self, now: float) -> list[Returned]:
        """Raises StorageError if the plug-in can no longer be loaded."""
        if self._process:
            self._hear(self._process, now)
        while self._waiting and not self._running and self._begin(self._waiting[0], now):
            self._waiting.popleft()
        if self._process:
            self._poller.modify(self.descriptor, select.EPOLLIN | select.EPOLLOUT * bool(self._process.channel.unsent))
        self.wake_at = now + _WATCH_SECONDS if self._running or self._waiting else inf
        returned, self._returned = self._returned, []
        return returned

    def close(self) -> None:
        self._end_process(0 if self._running else EXIT_SECONDS)

    def _begin(self, waiting: _Waiting, now: float) -> bool:
        """False if the page must wait for the plug-in to load."""
        asked, limits = waiting.call.input, self._limits
        urls = [url for url in asked.urls if limits["score"].may_call(url, now)]
        asks_keep = asked.asks_keep and limits["keep"].may_call(asked.page.url, now)
        self._report(*(suspension(function) for function in limits if limits[function].is_suspended(now)))
        if not (urls or asks_keep) or waiting.deaths > 1:
            self._return(waiting, replace(asked, urls=[], asks_keep=False), PluginOutput())
            return True
        self.start(now)
        if not self._process or self._loading_since is not None:
            return False
        job = Job(replace(asked, urls=urls, asks_keep=asks_keep), {it: limits[it].seconds(now) for it in limits})
        self._running = _Running(waiting, job, now)
        self._process.channel.send(job)
        return True

    def _return(self, waiting: _Waiting, answered: PluginInput, output: PluginOutput) -> None:
        """What the plug-in was not asked gets the default."""
        asked = waiting.call.input
        if unasked := len(asked.urls) - len(answered.urls) + asked.asks_keep - answered.asks_keep:
            output.scores = dict.fromkeys(asked.urls, DEFAULT_SCORE) | output.scores
            output.errors[NO_ANSWER] = output.errors.get(NO_ANSWER, 0) + unasked
        self._returned.append(Returned(waiting.site, waiting.call, output))

    def _hear(self, process: PluginProcess, now: float) -> None:
        process.channel.flush()
        has_exited = process.has_exited
        for message in process.channel.receive():
            running = self._running
            match message:
                case Loaded():
                    if self._reloading_for and self._loading_since is not None:
                        self._limits[self._reloading_for].lost(now - self._loading_since, now)
                    self._loading_since, self._reloading_for, self._failed_loads = None, None, 0
                case NotLoaded(cause):
                    self._load_failed(cause)
                    return
                case Finished(output, slowest, reports) if running:
                    for function, seconds in slowest.items():
                        self._limits[function].returned(seconds)
                    self._report(*reports)
                    if running.waiting:
                        self._return(running.waiting, running.job.input, output)
                    self._running = None
                case Hung(call, place) if running:
                    self._call_failed(running, call, "took too long", place, now)
        self._watch(process, now, is_dead=has_exited or not process.channel.is_open)

    def _watch(self, process: PluginProcess, now: float, *, is_dead: bool) -> None:
        running, current, path = self._running, process.current_call.get(), self._plugin.path
        if self._loading_since is not None:
            if is_dead:
                self._load_failed(f"{path} ends its process ({self._end_process(EXIT_SECONDS)})")
            elif now > self._loading_since + LOAD_SECONDS:
                self._load_failed(f"{path} is still loading after {LOAD_SECONDS} s")
        elif running and current and (is_dead or time.monotonic() > current[1] + KILL_AFTER_SECONDS):
            ending = self._end_process()
            what = f"ended its process ({ending})" if is_dead else "hung beyond interruption"
            self._call_failed(running, current[0], what, path, now, has_hung=not is_dead)
            self._reloading_for = function_of(current[0])
        elif is_dead or (running and now > running.began_at + JOB_SECONDS):
            self._report(Tell(f"The plug-in's process has ended ({self._end_process()}), and is replaced."))
            if running and running.waiting:
                running.waiting.deaths += 1
            self._try_again()

    def _call_failed(
        self, running: _Running, call: int, what: str, place: str, now: float, *, has_hung: bool = True
    ) -> None:
        """The page is handed over again, without that call."""
        function, asked = function_of(call), running.job.input
        url, limit = asked.page.url if call == KEEP else asked.urls[call], self._limits[function]
        limit.hung(url)
        limit.lost(running.job.seconds[function] * has_hung, now)
        self._report(report(function, what, url, place))
        self._try_again()

    def _try_again(self) -> None:
        if self._running and self._running.waiting:
            self._waiting.appendleft(self._running.waiting)
        self._running = None

    def _load_failed(self, cause: str) -> None:
        """To go on without it would fill the store with all that it was to keep out."""
        self._end_process()
        self._failed_loads += 1
        if self._failed_loads >= MAX_FAILED_LOADS:
            raise StorageError(f"A worker cannot load the plug-in: {cause.rstrip('.')}; mend it, and crawl again.")

    def _end_process(self, patience: float = 0) -> str:
        process, self._process = self._process, None
        if not process:
            return ""
        self._poller.unregister(self.descriptor)
        self.descriptor, self._loading_since = -1, None
        return process.end(patience)

    def _report(self, *reports: Tell) -> None:
        for told in reports:
            if (subject := told.subject or told.text) not in self._told and len(self._told) < MAX_REPORTS:
                self._told.add(subject)
                self._tell(told)
