"""How soon does each command answer, where it has next to nothing to do?"""

import statistics
import subprocess
import time
from pathlib import Path

from bench.measure import SITEWALK, clean_environment
from bench.report import Target, print_table

RUNS = 11
_COMMANDS = [
    *("add a.example", "block b.example", "pause", "resume", "stop"),
    *("status", "status --json", "sites", "why https://a.example/", "log a.example", "export"),
]


def run(folder: Path) -> list[Target]:
    print(f"Start-up: whole commands on a crawl of one site, the median of {RUNS} runs.", flush=True)
    environment = clean_environment() | {"SITEWALK_DIR": str(folder / "crawl")}
    times: dict[str, list[float]] = {command: [] for command in _COMMANDS}
    for command in _COMMANDS * RUNS:
        began = time.monotonic()
        subprocess.run([SITEWALK, *command.split()], env=environment, capture_output=True, check=True)
        times[command].append(time.monotonic() - began)
    medians = {command: statistics.median(seconds) for command, seconds in times.items()}
    print_table([["command", "seconds"], *([command, f"{seconds:.2f}"] for command, seconds in medians.items())])
    return [Target("the slowest command, seconds", max(medians.values()), "under", 0.3, decimals=2)]
