"""The log of requests: text files, each for a period, to which all workers append.

A line is written when its request is sent, and its status and size are filled in later. So it does not wait for a
commit, and a killed worker leaves no request out.
"""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from storage.directory import CrawlDirectory

MAX_PERIOD_SECONDS = 3600
PERIODS = 24  # in the time for which the log is kept, at least
_TIME = b"%014.3f "
_OUTCOME = b"%03d %010d"
_OUTCOME_AT = len(_TIME % 0)
_LINE = re.compile(rb"([0-9]{10})\.([0-9]{3}) ([0-9]{3}) ([0-9]{10}) ([0-9a-f.:]+) (https?://[!-.0-~]+/[!-~]*)$")
_NAME = "%Y-%m-%dT%H%M%SZ.log"
_READ_BYTES = 2**20


class Logged(NamedTuple):
    milliseconds: int  # Unix time
    status: int  # 0 if none came
    size: int
    address: str
    url: str


class LogFile:
    """It closes once the writer and the requests under way have let go of it."""

    def __init__(self, path: Path) -> None:
        self._descriptors: list[int] = []
        path.parent.mkdir(exist_ok=True)
        for flags in os.O_APPEND, 0:  # Linux appends even a pwrite to a descriptor that has O_APPEND
            self._descriptors.append(os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o666))

    def __del__(self) -> None:
        for descriptor in self._descriptors:
            os.close(descriptor)

    def append(self, at: float, address: str, url: str) -> int:
        """Returns where the line begins."""
        line = _TIME % at + _OUTCOME % (0, 0) + f" {address} {url}\n".encode()
        if os.write(self._descriptors[0], line) < len(line):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return os.lseek(self._descriptors[0], 0, os.SEEK_CUR) - len(line)

    def complete(self, offset: int, status: int, size: int) -> None:
        os.pwrite(self._descriptors[1], _OUTCOME % (status % 1000, min(size, 10**10 - 1)), offset + _OUTCOME_AT)


class LogWriter:
    def __init__(self, directory: CrawlDirectory, keep: float, run_began: float) -> None:
        self._folder, self._began = directory.requests, int(run_began)
        self._period = max(1, min(MAX_PERIOD_SECONDS, int(keep / PERIODS)))
        self._file: LogFile | None = None
        self._ends_at = 0.0

    def file_at(self, now: float) -> LogFile:
        """Files are named by the crawl's time, which never steps back."""
        if self._file is None or now >= self._ends_at:
            start = now - (now - self._began) % self._period
            self._file, self._ends_at = LogFile(self._folder / _name_of(round(start))), start + self._period
        return self._file


def expire(directory: CrawlDirectory, keep: float, now: float, wall: float) -> None:
    """A file must be old by both clocks, so that setting the machine's deletes nothing."""
    for path in _files(directory):
        with suppress(FileNotFoundError):
            if path.name > _name_of(max(0, now - keep)) or path.stat().st_mtime > wall - keep:
                return
            path.unlink()


def read(directory: CrawlDirectory, containing: bytes, since: float) -> Iterator[Logged]:
    """The lines that have these bytes, in the order written. One that a power cut or a full disk tore is left out."""
    wanted = re.compile(re.escape(containing) + rb".*\n")
    for path in _files(directory):
        with suppress(FileNotFoundError), path.open("rb") as file:
            is_recent = os.fstat(file.fileno()).st_mtime + 1 >= since
            while is_recent and (lines := file.read(_READ_BYTES) + file.readline(_READ_BYTES)):
                for found in wanted.finditer(lines, 0, lines.rfind(b"\n") + 1):
                    start = lines.rfind(b"\n", 0, found.start()) + 1
                    line = _LINE.search(lines, start, found.end() - 1)
                    if line and (at := int(line[1] + line[2])) >= since * 1000:
                        yield Logged(at, int(line[3]), int(line[4]), line[5].decode(), line[6].decode())


def _files(directory: CrawlDirectory) -> Iterator[Path]:
    names = os.listdir(directory.requests) if directory.requests.is_dir() else []
    return (directory.requests / name for name in sorted(names) if name.endswith("Z.log"))


def _name_of(start: float) -> str:
    return datetime.fromtimestamp(start, UTC).strftime(_NAME)
