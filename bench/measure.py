"""Runs the `sitewalk` command and measures all its processes from outside."""

import os
import subprocess
import sys
import time
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SITEWALK = str(Path(sys.executable).with_name("sitewalk"))
SAMPLE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Cost:
    seconds: float
    cpu_seconds: float  # user and system, start-up included
    peak_anonymous_bytes: int


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("SITEWALK_")}


def run_crawl(folder: Path, seeds: list[str], flags: list[str]) -> Cost:
    """Crawls into `folder`/crawl."""
    (folder / "seeds.txt").write_text("\n".join(seeds))
    command = [SITEWALK, "crawl", "--dir", str(folder / "crawl"), "--seeds", str(folder / "seeds.txt"), *flags]
    began, peak = time.monotonic(), 0
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(command, stderr=output, env=clean_environment())
    # Each process waits for its children, so the supervisor's usage holds them all.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, _anonymous_bytes(process.pid))
        time.sleep(SAMPLE_SECONDS)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise RuntimeError(f"The crawl failed:\n{(folder / 'output.txt').read_text()}")
    return Cost(time.monotonic() - began, ended[2].ru_utime + ended[2].ru_stime, peak)


def most_within(moments: list[float], seconds: float) -> int:
    moments = sorted(moments)
    return max((bisect_left(moments, moment + seconds) - index for index, moment in enumerate(moments)), default=0)


def _anonymous_bytes(pid: int) -> int:
    """Shared pages count once. RSS would add the mapped store, which is the kernel's to drop."""
    total, family = 0, []
    with suppress(psutil.Error):
        family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    for process in family:
        with suppress(OSError):
            lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()
            total += sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss_Anon:"))
    return total
