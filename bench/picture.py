"""`python -m bench.picture`: draws docs/dashboard.svg from what `status` shows on a terminal during a real crawl."""

import os
import pty
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from bench import measure, practice
from bench.web.process import WebProcess

PICTURE = Path(__file__).parent.parent / "docs" / "dashboard.svg"
SECONDS = 75


def status_on_a_terminal(folder: Path) -> str:
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm-256color", "COLUMNS": "80", "LANG": "C.UTF-8"}
    subprocess.run(
        [measure.SITEWALK, "status", "--dir", "crawl"], cwd=folder, stdout=theirs, env=environment, check=True
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # its end is reported as an error
        while True:
            shown += terminal.read(2**16)
    return shown.decode().replace("\r", "").rstrip()


def main() -> None:
    plans = [replace(plan, pages=10 + 9 * number) for number, plan in enumerate(practice.plans())]
    with WebProcess(plans) as web, tempfile.TemporaryDirectory() as name:
        flags = [*web.crawl_flags, "--workers", "6", "--sites-per-worker", "2"]
        with measure.start(folder := Path(name), "crawl", *web.urls[:2], "retired.example", *flags) as crawl:
            try:
                time.sleep(SECONDS)
                shown = status_on_a_terminal(folder)
            finally:
                crawl.terminate()
    console = Console(width=80, record=True)
    console.print(Text.from_ansi(shown))
    drawing = console.export_svg(title="sitewalk status", unique_id="status").replace(
        "<svg ", '<svg xml:space="preserve" '
    )
    PICTURE.write_text(re.sub(r"\s*@font-face \{.*?\}", "", drawing, flags=re.S))  # it would load fonts from afar


if __name__ == "__main__":
    main()
