"""Steering a crawl from another process. There is no socket: the directory's permissions decide who may."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.live import read_live

PATIENCE_SECONDS = 45  # a frozen worker is replaced well before
_EXIT_SECONDS = 2
_POLL_SECONDS = 0.02


def require_owner(directory: CrawlDirectory) -> None:
    with suppress(FileNotFoundError):
        owner = directory.path.stat().st_uid
        if os.geteuid() not in (0, owner):
            raise StorageError(f"Only the owner of {directory.path} may steer it; run this with `sudo -u '#{owner}'`.")


def stop(directory: CrawlDirectory) -> bool:
    """Waits until every process of the crawl has exited. False if none ran."""
    was_running = directory.is_locked()
    _wait(directory, lambda: directory.supervisor_pid() is not None, "is still starting")
    if (pid := directory.supervisor_pid()) == 0:
        raise StorageError(f"The crawl in {directory.path} runs in another container; stop it from there.")
    if pid:
        import psutil  # spares the other commands its import

        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)  # as after Ctrl-Z
        _wait(directory, lambda: directory.supervisor_pid() not in (pid, None), f"(process {pid}) has not exited")
        with suppress(psutil.Error):  # it lets go of the directory a moment before it exits
            process, deadline = psutil.Process(pid), time.monotonic() + _EXIT_SECONDS
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
    return was_running


def wait_until_obeyed(directory: CrawlDirectory, blocks_version: int) -> None:
    """Until no worker can store another page that these blocks cover."""

    def is_obeyed() -> bool:
        live = read_live(directory)
        is_current = any(process.pid == directory.supervisor_pid() for process in live.processes)
        return is_current and (live.blocks_obeyed is None or live.blocks_obeyed >= blocks_version)

    _wait(directory, is_obeyed, "has not taken up the block")


def _wait(directory: CrawlDirectory, is_done: Callable[[], bool], trouble: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while directory.is_locked() and not is_done():
        if time.monotonic() > deadline:
            raise StorageError(
                f"The crawl in {directory.path} {trouble} after {PATIENCE_SECONDS} s; "
                "see whether it is suspended or its disk hangs, then run this again."
            )
        time.sleep(_POLL_SECONDS)
