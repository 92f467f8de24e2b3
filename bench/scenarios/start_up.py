"""How soon does each command answer, where it has next to nothing to do?"""

import statistics
import subprocess
import time
from pathlib import Path

from bench.figures import Figure
from bench.measure import SITEWALK, clean_environment

RUNS = 7
_COMMANDS = [
    *("add a.example", "block b.example", "pause", "resume", "stop"),
    *("status", "status --json", "sites", "why https://a.example/", "log a.example", "export"),
]


def run(folder: Path) -> list[Figure]:
    environment = clean_environment() | {"SITEWALK_DIR": str(folder / "crawl")}
    times: dict[str, list[float]] = {command: [] for command in _COMMANDS}
    for command in _COMMANDS * RUNS:
        began = time.monotonic()
        subprocess.run([SITEWALK, *command.split()], env=environment, capture_output=True, check=True)
        times[command].append(time.monotonic() - began)
    return [Figure(f"{command}: seconds", statistics.median(times[command]), decimals=2) for command in _COMMANDS]
