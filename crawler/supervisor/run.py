"""One run of `crawl`: its limits, signals and totals. A supervisor does the work, and a new one after a full disk."""

import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct, field

from crawler import disk_space
from crawler.disk_space import DiskLimits
from crawler.page.plugin_calls import Plugin
from crawler.process import clock
from crawler.process.forkserver import STOP_SIGNALS
from crawler.settings.model import Settings
from crawler.supervisor.blocklist_watcher import BlocklistWatcher
from crawler.supervisor.meter import Meter, Totals
from crawler.supervisor.open_directory import OpenDirectory
from crawler.supervisor.settings_watcher import SettingsWatcher
from crawler.supervisor.summary import Summary
from storage import request_log
from storage.crawl_time import Timeline, write_timeline
from storage.errors import DiskFull, StorageError
from storage.live import Live, Process, write_live
from storage.sites.postgres.records import Overview
from storage.sites.queue import SiteQueue

if TYPE_CHECKING:  # it needs the extra
    from storage.sites.postgres.join import Member

TIMELINE_SECONDS = 60
ROOM_CHECK_SECONDS = 0.5
MAX_RESTART_SECONDS = 600

log = logging.getLogger(__name__)


class Run(Struct):
    opened: OpenDirectory
    settings: Settings
    say: Callable[[str], None]
    blocklists: BlocklistWatcher
    member: "Member | None" = None
    plugin: Plugin | None = None
    watchers: list[Callable[[Live], None]] = []
    began: float = field(default_factory=clock.now)
    meter: Meter = field(default_factory=lambda: Meter(clock.now()))
    summary: Summary = field(default_factory=Summary)
    stopped_by: str | None = None  # None if the work ran out
    error: StorageError | None = None
    _told: set[str] = set()
    _timeline: Timeline = field(default_factory=Timeline)
    _restart_seconds: float = 1
    settings_watcher: SettingsWatcher | None = None
    _disk: DiskLimits | None = None

    @property
    def disk(self) -> DiskLimits:
        settings = self.settings
        self._disk = self._disk or DiskLimits(self.opened.directory, settings.min_free_disk, settings.max_disk)
        return self._disk

    @property
    def site_counts(self) -> SiteQueue | Overview:
        """The site queue's counts, without waiting for a coordinator."""
        return self.member.overview if self.member else self.opened.queue

    def begin(self) -> None:
        """Once the seeds are in: --duration counts from here, and a signal stops the run with everything saved."""
        self.began, self.meter = clock.now(), Meter(clock.now())
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, _: object) -> None:
        self.stopped_by = self.stopped_by or signal.Signals(number).name

    def tell(self, words: str) -> None:
        """On stderr, and in the log."""
        log.warning("%s", words)
        self.say(words)

    def tell_once(self, words: str, subject: str) -> None:
        if subject not in self._told:
            self._told.add(subject)
            self.tell(words)

    def read_settings(self, now: float) -> bool:
        """True if they have changed."""
        if new := self.settings_watcher and self.settings_watcher.poll(self.settings, now):
            self.settings, self._disk = new, None
        return bool(new)

    def must_stop(self, now: float) -> bool:
        if self.settings.duration and now >= self.began + self.settings.duration:
            self.stopped_by = self.stopped_by or "--duration"
        if self.settings.max_pages and self.meter.total.pages >= self.settings.max_pages:
            self.stopped_by = self.stopped_by or "--max-pages"
        return bool(self.stopped_by or self.error)

    def publish(self, live: Live, rates: Totals) -> None:
        directory = self.opened.directory
        live.running_seconds, live.min_free_disk = rates.at - self.began, self.settings.min_free_disk
        live.max_disk = self.settings.max_disk
        live.overview = self.member.overview if self.member else None
        self.meter.fill_in(live, rates, directory)
        with suppress(OSError):  # a log that cannot be trimmed stops nothing
            request_log.expire(directory, self.settings.keep_log, rates.at, clock.wall())
        try:
            write_live(directory, live)
        finally:  # afterwards, so that `status` agrees with what the user has been told
            for watcher in self.watchers:
                watcher(live)
        timeline, last = clock.timeline(), self._timeline
        if timeline.reached > last.reached + TIMELINE_SECONDS or abs(timeline.ahead - last.ahead) > 1:
            if last.reached and abs(timeline.ahead - last.ahead) > 1:
                log.warning("the clock was set by %+.0f s; delays and due times hold", last.ahead - timeline.ahead)
            self._timeline = timeline
            write_timeline(directory, timeline)

    def waits_out_full_disk(self, pages_before: int) -> bool:
        """True once there is room again."""
        if not (isinstance(self.error, DiskFull) and self.settings.forever):
            return False
        log.warning("waiting for room: %s", self.error)
        # One page that never fits must not be fetched over and over, unless room is made for it.
        is_stuck = self.meter.total.pages <= pages_before + self.settings.slots * self.settings.connections
        self._restart_seconds = min(2 * self._restart_seconds, MAX_RESTART_SECONDS) if is_stuck else 1
        restart_at, self.error = clock.now() + self._restart_seconds, None
        directory, live = self.opened.directory, Live(limited_by="disk", waiting_for="disk")
        live.processes = [Process("supervisor", os.getpid())]
        least_free = directory.free_bytes()
        while not self.must_stop(now := clock.now()):
            restart_at = now if self.read_settings(now) else restart_at
            least_free = min(least_free, free := directory.free_bytes())
            has_waited = now >= restart_at or disk_space.is_worth_starting(free - least_free)
            if has_waited and disk_space.is_worth_starting(min(free, self.disk.room(now))):
                return True
            with suppress(DiskFull):
                self.publish(live, self.meter.rates(now))
            time.sleep(ROOM_CHECK_SECONDS)
        return False
