"""The supervisor's children: starting them through the forkserver, hearing them, and noticing their death."""

import logging
import os
import select
import signal
import socket
from contextlib import suppress

from msgspec import Struct

from crawler.process.channel import Channel
from crawler.process.forkserver import Forkserver
from crawler.settings.model import Settings
from crawler.visit.turn import TurnReport
from crawler.worker.messages import Boot, Conditions, Hello, ToSupervisor, WorkerStats
from storage.errors import StorageError

SILENT_SECONDS = 30  # then a child is killed, and replaced
MAX_FAILED_BOOTS = 3  # for each child, in a row
MAX_EARLY_DEATHS = 12  # for each child, with no answer to any worker; one site causes fewer
_PAUSE_SECONDS = 5
_STDERR_BYTES = 2**16
_PRELOAD = "crawler.worker.preload:main"
_MAINS = {"dns": "crawler.supervisor.dns_process:main", "worker": "crawler.worker.loop:main"}

log = logging.getLogger(__name__)


class CrawlChild(Struct, eq=False):
    role: str
    channel: Channel
    heard_at: float
    pid: int = 0  # until it says hello
    sites: set[str] = set()
    silent: set[str] = set()  # those of them that hold no slot
    told: Conditions | None = None

    @property
    def taken_slots(self) -> int:
        return len(self.sites) - len(self.silent)


Heard = list[tuple[CrawlChild, ToSupervisor | None]]  # None says that the child is gone


class Children:
    def __init__(self, boot: Boot, lock: int, dns_socket: socket.socket) -> None:
        self.living: list[CrawlChild] = []
        self.forkserver: Forkserver | None = None
        self._boot, self._lock, self._dns_socket = boot, lock, dns_socket
        self._poller = select.epoll()
        self._wanted_workers = self._failed_boots = self._early_deaths = 0
        self._checked_at = 0.0
        self._stderr, self._their_stderr = socket.socketpair()
        self._stderr.setblocking(False)
        self._last_line = "they exit without a word"

    @property
    def workers(self) -> list[CrawlChild]:
        """Those that can take a site."""
        return [child for child in self.living if child.role == "worker" and child.pid]

    def start_missing(self, workers: int, now: float) -> None:
        self._wanted_workers = workers
        forkserver = self._running_forkserver()
        for role, wanted, sockets in ("dns", 1, [self._dns_socket]), ("worker", workers, []):
            for _ in range(wanted - sum(child.role == role for child in self.living)):
                if not (channel := forkserver.fork(_MAINS[role], *sockets)):
                    return
                channel.send(self._boot)
                self.living.append(CrawlChild(role, channel, now))
                self._poller.register(channel, select.EPOLLIN)

    def change_settings(self, settings: Settings) -> None:
        self._boot.settings = settings
        for child in self.living:
            if child.role == "worker":
                child.channel.send(settings)

    def wait(self, seconds: float) -> None:
        self._poller.poll(seconds)

    def hear(self, now: float) -> Heard:
        readable = {descriptor for descriptor, _ in self._poller.poll(0)}
        heard: Heard = []
        self._log_stderr()
        for child in list(self.living):
            child.channel.flush()
            if child.channel.fileno() not in readable:
                continue
            child.heard_at = now
            for message in child.channel.receive():
                if isinstance(message, Hello):
                    child.pid, self._failed_boots = message.pid, 0
                elif _tells_of_an_answer(message):
                    self._early_deaths = 0
                heard.append((child, message))
            if not child.channel.is_open:
                heard += self._remove(child)
        return heard + self._end_the_silent(now)

    def kill(self, child: CrawlChild) -> Heard:
        if child.pid:
            with suppress(ProcessLookupError):
                os.kill(child.pid, signal.SIGKILL)
        elif self.forkserver:  # which has not forked it
            os.kill(self.forkserver.pid, signal.SIGKILL)
        return self._remove(child)

    def close(self) -> None:
        for child in list(self.living):
            self.kill(child)
        if self.forkserver:
            self.forkserver.close()
        self._poller.close()
        self._log_stderr()
        self._stderr.close()
        self._their_stderr.close()

    def _log_stderr(self) -> None:
        with suppress(BlockingIOError):
            for line in self._stderr.recv(_STDERR_BYTES).decode(errors="replace").splitlines():
                log.error("%s", line)
                self._last_line = line.strip() or self._last_line

    def _end_the_silent(self, now: float) -> Heard:
        if now > self._checked_at + _PAUSE_SECONDS:  # we were suspended, and they most likely with us
            for child in self.living:
                child.heard_at = now
        self._checked_at = now
        heard = []
        for child in [child for child in self.living if now > child.heard_at + SILENT_SECONDS]:
            log.warning("%s %d was silent for %d s", child.role, child.pid, SILENT_SECONDS)
            heard += self.kill(child)
        return heard

    def _remove(self, child: CrawlChild) -> Heard:
        self.living.remove(child)
        self._poller.unregister(child.channel)
        child.channel.close()
        self._failed_boots += not child.pid
        self._early_deaths += bool(child.sites)
        wanted = self._wanted_workers + 1
        if self._failed_boots > MAX_FAILED_BOOTS * wanted or self._early_deaths > MAX_EARLY_DEATHS * wanted:
            return [(child, None), (child, _cannot_start(self._last_line))]
        return [(child, None)]

    def _running_forkserver(self) -> Forkserver:
        if self.forkserver and (state := self.forkserver.state) != "running":
            if state == "stopped":
                log.warning("template %d was stopped, and so silent", self.forkserver.pid)
            self.forkserver.close(patience=0)
            self.forkserver = None
        try:
            # It keeps the lock, so the directory stays locked while any child lives.
            self.forkserver = self.forkserver or Forkserver(_PRELOAD, (self._lock,), self._their_stderr.fileno())
        except OSError as error:
            raise _cannot_start(str(error)) from error
        return self.forkserver


def _tells_of_an_answer(message: ToSupervisor) -> bool:
    if isinstance(message, TurnReport):
        return message.stats.responses > 0
    return isinstance(message, WorkerStats) and bool(message.heard_from)


def _cannot_start(cause: str) -> StorageError:
    return StorageError(
        f"The crawl's processes cannot start, or die at once ({cause[:300]}); check the installation and the "
        "limits on memory, processes and open files, and see crawl.log."
    )
