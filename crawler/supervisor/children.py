"""The supervisor's children: starting them through the template process, hearing them, and noticing their death."""

import logging
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field

from crawler.process.channel import Channel
from crawler.visit.turn import TurnReport
from crawler.worker.messages import Boot, Fatal, Hello, Message, WorkerStats
from storage.db.encoding import pack
from storage.errors import StorageError

SILENT_SECONDS = 30  # then a child is killed, and replaced
MAX_FAILED_BOOTS = 3  # for each child, in a row
MAX_FRUITLESS_DEATHS = 12  # for each child, with no answer to any worker; one site causes fewer
TEMPLATE_EXIT_SECONDS = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PAUSE_SECONDS = 5
_STDERR_BYTES = 2**16

log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class Child:
    role: str
    channel: Channel
    heard_at: float
    pid: int = 0  # until it says hello
    sites: set[str] = field(default_factory=set)


class Children:
    def __init__(self, boot: Boot, lock: int, dns_socket: socket.socket) -> None:
        self.living: list[Child] = []
        self.template: subprocess.Popen[bytes] | None = None
        self._boot, self._lock, self._dns_socket = boot, lock, dns_socket
        self._control: socket.socket | None = None
        self._poller = select.epoll()
        self._failed_boots = self._fruitless_deaths = 0
        self._checked_at = 0.0
        self._stderr, self._their_stderr = socket.socketpair()
        self._stderr.setblocking(False)
        self._last_words = "they exit without a word"

    @property
    def workers(self) -> list[Child]:
        """Those that can take a site."""
        return [child for child in self.living if child.role == "worker" and child.pid]

    def start_missing(self, now: float) -> None:
        if self.template and self.template.poll() is None and _is_stopped(self.template.pid):
            log.warning("template %d was stopped, and so silent", self.template.pid)
            self.template.kill()
            self.template.wait()
        if self.template is None or self.template.poll() is not None:
            self._dismiss_template()
            self._start_template()
        for role, wanted in ("dns", 1), ("worker", self._boot.settings.workers):
            for _ in range(wanted - sum(child.role == role for child in self.living)):
                if not self._start(role, now):
                    return

    def wait(self, seconds: float) -> None:
        self._poller.poll(seconds)

    def hear(self, now: float) -> list[tuple[Child, Message | None]]:
        """None says that the child is gone."""
        readable = {descriptor for descriptor, _ in self._poller.poll(0)}
        heard: list[tuple[Child, Message | None]] = []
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
                    self._fruitless_deaths = 0
                heard.append((child, message))
            if not child.channel.is_open:
                heard += self._remove(child)
        return heard + self._end_the_silent(now)

    def kill(self, child: Child) -> list[tuple[Child, Message | None]]:
        if child.pid:
            with suppress(ProcessLookupError):
                os.kill(child.pid, signal.SIGKILL)
        elif self.template:  # which has not forked it
            self.template.kill()
        return self._remove(child)

    def close(self) -> None:
        for child in list(self.living):
            self.kill(child)
        self._dismiss_template()
        self._poller.close()
        self._log_stderr()
        self._stderr.close()
        self._their_stderr.close()

    def _log_stderr(self) -> None:
        with suppress(BlockingIOError):
            for line in self._stderr.recv(_STDERR_BYTES).decode(errors="replace").splitlines():
                log.error("%s", line)
                self._last_words = line.strip() or self._last_words

    def _end_the_silent(self, now: float) -> list[tuple[Child, Message | None]]:
        if now > self._checked_at + _PAUSE_SECONDS:  # we were suspended, and they most likely with us
            for child in self.living:
                child.heard_at = now
        self._checked_at = now
        heard = []
        for child in [child for child in self.living if now > child.heard_at + SILENT_SECONDS]:
            log.warning("%s %d was silent for %d s", child.role, child.pid, SILENT_SECONDS)
            heard += self.kill(child)
        return heard

    def _remove(self, child: Child) -> list[tuple[Child, Message | None]]:
        self.living.remove(child)
        self._poller.unregister(child.channel)
        child.channel.close()
        self._failed_boots += not child.pid
        self._fruitless_deaths += bool(child.sites)
        ranks = self._boot.settings.workers + 1
        if self._failed_boots > MAX_FAILED_BOOTS * ranks or self._fruitless_deaths > MAX_FRUITLESS_DEATHS * ranks:
            return [(child, None), (child, Fatal(_cannot_start(self._last_words)))]
        return [(child, None)]

    def _start(self, role: str, now: float) -> bool:
        """False if the template must first catch up."""
        assert self._control
        ours, theirs = socket.socketpair()
        with theirs:
            descriptors = [theirs.fileno(), *([self._dns_socket.fileno()] if role == "dns" else [])]
            try:
                socket.send_fds(self._control, [pack((role, self._boot))], descriptors)
            except OSError:
                ours.close()
                return False
        self.living.append(Child(role, Channel(ours), now))
        self._poller.register(ours, select.EPOLLIN)
        return True

    def _start_template(self) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._control.setblocking(False)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # until it has set its handlers
        try:
            with theirs:
                self.template = subprocess.Popen(
                    # -P: not a `crawler` that happens to lie in the working directory
                    [sys.executable, "-P", "-m", "crawler.process.forkserver", str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=self._their_stderr.fileno(),
                    pass_fds=(theirs.fileno(), self._lock),  # the directory stays locked while any child lives
                )
        except OSError as error:
            raise StorageError(_cannot_start(str(error))) from error
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _dismiss_template(self) -> None:
        if self._control:
            self._control.close()
        if self.template:
            try:
                self.template.wait(TEMPLATE_EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                self.template.kill()
                self.template.wait()


def _is_stopped(pid: int) -> bool:
    with suppress(ChildProcessError):  # it has just died
        return os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG) is not None
    return False


def _tells_of_an_answer(message: Message) -> bool:
    if isinstance(message, TurnReport):
        return message.stats.responses > 0
    return isinstance(message, WorkerStats) and bool(message.heard_from)


def _cannot_start(cause: str) -> str:
    return (
        f"The crawl's processes cannot start, or die at once ({cause[:300]}); check the installation and the "
        "limits on memory, processes and open files, and see crawl.log."
    )
