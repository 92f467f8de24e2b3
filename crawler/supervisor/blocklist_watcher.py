"""Keeps the indexes of the blocklists up to date with their files. An index holds until a whole new one is ready."""

import fcntl
import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path
from stat import S_ISREG

from msgspec import Struct

from crawler.errors import BadUsage, CommandError
from crawler.process import child, clock
from crawler.process.forkserver import STOP_SIGNALS
from crawler.text import counted
from crawler.version import VERSION
from storage.blocklists import SUFFIX, Blocklists, Index, Summary, index_path

LOOK_SECONDS = 0.25
SETTLE_SECONDS = 1  # for which a changed file must stay the same before it is read
PATIENCE_SECONDS = 60  # then a file that is still being written is read as it is, unless it has shrunk
RETRY_SECONDS = 60  # after a failure that is not the list's own
_NOTICE_BYTES = 4 * 2**20  # a longer list keeps the user waiting
_BUILDER = "crawler.supervisor.blocklist_builder:main"

log = logging.getLogger(__name__)


class _List(Struct):
    path: str
    index: Index | None = None
    stamp: str = ""  # of the file, at the last look
    size: int = 0
    changed_at: float = 0
    outdated_at: float = inf  # the first change since the file was last read
    failed_until: float = -inf  # of the file in that state
    complaint: str = ""  # the last, so that it is made once

    @property
    def is_current(self) -> bool:
        return self.index is not None and self.index.summary.stamp == self.stamp

    def look(self, now: float) -> None:
        """Raises BadUsage."""
        try:
            status = os.stat(self.path)
        except OSError as error:
            raise BadUsage(f"Cannot read the blocklist {self.path} ({error.strerror}); put it back.") from None
        if not S_ISREG(status.st_mode):
            raise BadUsage(f"The blocklist {self.path} is not a file; put it back.")
        # Another release may read the same file in another way.
        stamp = f"{VERSION} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if stamp != self.stamp:
            self.stamp, self.size, self.changed_at, self.failed_until = stamp, status.st_size, now, -inf
            self.outdated_at = inf if self.is_current else min(self.outdated_at, now)

    def is_overdue(self, now: float) -> bool:
        """A program may add to a list without end."""
        return now >= self.outdated_at + PATIENCE_SECONDS and not (self.index and self.size < self.index.summary.size)


class _Build(Struct):
    of: _List
    stamp: str
    is_overdue: bool
    draft: Path
    process: child.Child


class BlocklistWatcher:
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self.in_force = Blocklists()  # replaced at each change
        self._folder, self._say = folder, say
        self._lists: dict[str, _List] = {}
        self._build: _Build | None = None
        self._look_at = -inf

    def close(self) -> None:
        if self._build:
            self._build.process.end(kill=True)
            self._build.draft.unlink(missing_ok=True)
            self._build = None

    def load(self, paths: list[str]) -> None:
        """At the start, where it waits for each list. Raises CommandError."""
        self._lists = {path: _List(path, self._saved_index(path)) for path in paths}
        for each in self._lists.values():
            each.look(clock.now())
            if each.is_current or (each.index and _is_open_for_writing(each.path)):
                self._report(each)
                continue
            if each.size > _NOTICE_BYTES:
                self._say(f"Reading the blocklist {each.path}; later starts need not, unless it changes.")
            while not self._finish(build := self._start(each, clock.now()), build.process.channel.wait(), clock.now()):
                time.sleep(SETTLE_SECONDS)
                each.look(clock.now())
        self._publish()

    def poll(self, paths: list[str], now: float) -> Blocklists:
        """Those in force. It never waits, and `paths` may differ from call to call."""
        if now >= self._look_at:
            self._look_at = now + LOOK_SECONDS
            for path in paths:
                each = self._lists.setdefault(path, _List(path))
                try:
                    self._follow(each, now)
                except CommandError as error:
                    self._complain(each, str(error))
            self._drop_all_but(paths)
        return self.in_force

    def _follow(self, each: _List, now: float) -> None:
        if (build := self._build) and build.of is each:
            answer = next(iter(build.process.channel.receive()), None)
            if (answer or not build.process.channel.is_open) and self._finish(build, answer, now):
                self._publish()
            return
        each.look(now)
        if each.is_current:
            each.complaint = ""
            return
        if self._build or now < each.failed_until:
            return
        if not each.is_overdue(now):
            if now < each.changed_at + SETTLE_SECONDS:
                return
            if _is_open_for_writing(each.path):  # as by a download that has stalled
                raise CommandError(f"The blocklist {each.path} is half written; it is read once it is closed.")
        each.failed_until = now + RETRY_SECONDS
        self._start(each, now)

    def _drop_all_but(self, paths: list[str]) -> None:
        """Only once the others have been read, so that no domain is let through between a list and its successor."""
        if self._build and self._build.of.path not in paths:
            self.close()
        dropped = self._lists.keys() - paths
        if dropped and all(self._lists[path].index for path in paths):
            for path in sorted(dropped):
                if self._lists.pop(path).index:
                    self._tell(f"The blocklist {path} no longer holds.")
            self._publish()

    def _saved_index(self, path: str) -> Index | None:
        with suppress(OSError, ValueError):
            return Index(index_path(self._folder, path))
        return None

    def _start(self, each: _List, now: float) -> _Build:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # for good in the child, which ends with us
        try:
            self._folder.mkdir(exist_ok=True)
            draft = self._folder / f"{os.getpid()}{SUFFIX}.new"  # a killed crawl's child may still write its own
            process = child.start(child.in_new_interpreter(_BUILDER))
            self._build = _Build(each, each.stamp, each.is_overdue(now), draft, process)
            process.channel.send((Summary(each.path, each.stamp, each.size), draft))
            return self._build
        except OSError as error:
            raise self._cannot_index(each, error) from None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _finish(self, build: _Build, answer: Summary | Exception | None, now: float) -> bool:
        """False if the file has changed meanwhile. Raises CommandError."""
        each = build.of
        try:
            each.look(now)
            has_changed = each.stamp != build.stamp
            if has_changed and not build.is_overdue:
                return False
            each.outdated_at = now if has_changed else inf
            if isinstance(answer, BadUsage):
                each.failed_until = now if has_changed else inf
                raise answer
            if not isinstance(answer, Summary):
                raise self._cannot_index(each, answer)
            each.index, each.complaint = Index(build.draft.replace(index_path(self._folder, each.path))), ""
        except (OSError, ValueError) as error:
            raise self._cannot_index(each, error) from None
        finally:
            self.close()
        self._report(each)
        return True

    def _publish(self) -> None:
        """The folder is left with the indexes in force, since `why` and `add` take them from there."""
        self.in_force = Blocklists(filter(None, (each.index for each in self._lists.values())))
        kept = {index_path(self._folder, index.summary.path) for index in self.in_force.indexes}
        ours = {*self._folder.glob(f"*{SUFFIX}"), *self._folder.glob(f"*{SUFFIX}.new")}  # a user may keep lists there
        for file in ours - kept - {self._build and self._build.draft}:
            with suppress(OSError):
                file.unlink()

    def _cannot_index(self, each: _List, error: Exception | None) -> CommandError:
        cause = getattr(error, "strerror", None) or str(error or "its process was killed").splitlines()[-1]
        return CommandError(
            f"Cannot index the blocklist {each.path} in {self._folder} ({cause}); check the free disk space and memory."
        )

    def _report(self, each: _List) -> None:
        assert each.index
        summary, skipped = each.index.summary, ""
        if bad := summary.first_bad_line:
            skipped = f"; skipped {counted(summary.bad_lines, 'bad line')}, the first being line {bad[0]:,}: {bad[1]!r}"
        self._tell(f"The blocklist {each.path} has {counted(summary.domains, 'domain')}{skipped}.")

    def _complain(self, each: _List, complaint: str) -> None:
        if complaint != each.complaint:
            each.complaint = complaint
            meanwhile = "its last good version holds" if each.index else "the crawl keeps the lists that it had"
            self._tell(f"Warning: {complaint} Until then, {meanwhile}.")

    def _tell(self, line: str) -> None:
        log.info("%s", line)
        self._say(line)


def _is_open_for_writing(path: str) -> bool:
    """Linux then refuses a read lease; see fcntl(2). Only the file's owner may ask, and not on every file system."""
    try:
        with open(path, "rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a writer that came just now would kill us with SIGIO
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
