"""Runs a command and measures all its processes from outside."""

import os
import socket
import subprocess
import sys
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import psutil

SITEWALK = str(Path(sys.executable).with_name("sitewalk"))
SAMPLE_SECONDS = 0.5
_SAMPLING_SHARE = 0.02  # of the time at most, since it takes from what it measures
_START_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Cost:
    seconds: float
    cpu_seconds: float  # user and system, start-up included
    peak_anonymous_bytes: int


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(("SITEWALK_", "SSL_CERT_FILE"))}


def start(folder: Path, command: str, *arguments: str) -> subprocess.Popen[bytes]:
    """On the crawl in `folder`/crawl."""
    return launch(folder, [SITEWALK, command, "--dir", str(folder / "crawl"), *arguments])


def launch(folder: Path, line: list[str]) -> subprocess.Popen[bytes]:
    with (folder / "output.txt").open("a") as output:
        return subprocess.Popen(line, stdout=output, stderr=output, env=clean_environment(), start_new_session=True)


def finish(folder: Path, process: subprocess.Popen[bytes], watch: Callable[[], None] = lambda: None) -> Cost:
    """Waits for a command that has just started."""
    began, peak, sample_at = time.monotonic(), 0, 0.0
    try:
        # Each process waits for its children, so the first one's usage holds them all.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            if time.monotonic() >= sample_at:
                spent = time.thread_time()
                peak = max(peak, sum(map(anonymous_bytes, family(process.pid))))
                sample_at = time.monotonic() + max(SAMPLE_SECONDS, (time.thread_time() - spent) / _SAMPLING_SHARE)
                watch()
            time.sleep(0.01)
    except BaseException:
        process.terminate()
        raise
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise RuntimeError(f"A command failed:\n{(folder / 'output.txt').read_text()[-2000:]}")
    return Cost(time.monotonic() - began, ended[2].ru_utime + ended[2].ru_stime, peak)


def wait_for_port(address: str, port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            socket.create_connection((address, port)).close()
            return
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def run_command(folder: Path, command: str, *arguments: str) -> Cost:
    return finish(folder, start(folder, command, *arguments))


def run_crawl(folder: Path, seeds: list[str], flags: list[str]) -> Cost:
    (folder / "seeds.txt").write_text("\n".join(seeds))
    return run_command(folder, "crawl", "--seeds", str(folder / "seeds.txt"), *flags)


def cpu_seconds(pid: int) -> float:
    """So far, of a running process and its living descendants."""
    leader, total = psutil.Process(pid), 0.0
    for process in leader, *leader.children(recursive=True):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


def disk_bytes(folder: Path) -> int:
    return sum(file.stat().st_blocks * 512 for file in folder.rglob("*"))


def moments_by(events: Iterable[Any], *traits: str) -> dict[Any, list[float]]:
    """The `at` of requests or DNS questions, by the values of these attributes."""
    key, moments = attrgetter(*traits), defaultdict(list)
    for event in events:
        moments[key(event)].append(event.at)
    return moments


def most_within(moments: list[float], seconds: float) -> int:
    moments = sorted(moments)
    return max((bisect_left(moments, moment + seconds) - index for index, moment in enumerate(moments)), default=0)


def family(leader: int) -> list[psutil.Process]:
    """The living processes of a command, orphans included."""
    members = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members


def anonymous_bytes(process: psutil.Process, field: str = "Pss_Anon:") -> int:
    """Shared pages count once. RSS would add the mapped store, which is the kernel's to drop."""
    with suppress(OSError):
        lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()
        return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))
    return 0
