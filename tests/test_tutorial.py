"""The commands of docs/tutorial.md work, and print what the page says that they print."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parent.parent
CLONE = "git clone REPOSITORY sitewalk\n"
END_OF_STEP = "=== end of step ==="
PORT_OR_TIME = re.compile(r"(?<=\.example:)\d+|\d{4}-\d\d-\d\dT[\d:.]+Z")


def read_steps():
    """Each block of commands, with the output that the page shows for it."""
    steps = []
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text()):
        assert language in ("sh", "text"), "a block of another language would not be checked"
        if language == "sh":
            steps.append([block, ""])
        else:
            steps[-1][1] += block
    return steps


def stand_in_for_clone(clone):
    """The checkout's files, and a .venv of links to the running one, which make takes to be up to date."""
    assert Path(sys.prefix, "bin/pip").exists(), "make would build a new .venv through the links"
    for folder in "bench", "docs":
        shutil.copytree(ROOT / folder, clone / folder)
    for file in "Makefile", "setup.cfg":
        shutil.copy2(ROOT / file, clone)
    (venv := clone / ".venv").mkdir()
    for name in "bin", "lib", "lib64", "pyvenv.cfg":
        (venv / name).symlink_to(Path(sys.prefix, name))
    (venv / "installed").touch()


def run_in_one_shell(blocks, folder):
    """The output of each block. A command that fails ends the shell, and fails the test."""
    script = f"echo '{END_OF_STEP}'\n".join(blocks)
    environment = {"PATH": os.environ["PATH"], "TMPDIR": folder, "PYTHONDONTWRITEBYTECODE": "1"}
    with subprocess.Popen(
        ["sh", "-ec", script],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    ) as shell:
        try:
            output, _ = shell.communicate(timeout=300)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0, output
    return output.split(END_OF_STEP + "\n")


def has_lines(output, shown):
    """Ports and times may differ. An ellipsis stands for part of a line or, on its own, for any number of lines."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + r"\n"
        for line in PORT_OR_TIME.sub("*", shown).splitlines()
    )
    return bool(re.search("(?m)^" + pattern, PORT_OR_TIME.sub("*", output)))


def test_the_tutorial_leads_from_a_clone_to_a_search(tmp_path):
    blocks, shown = zip(*read_steps(), strict=True)
    assert blocks[0].startswith(CLONE)
    stand_in_for_clone(clone := tmp_path / "sitewalk")
    files_before = set(clone.iterdir())

    outputs = run_in_one_shell([blocks[0].removeprefix(CLONE), *blocks[1:]], tmp_path)

    for block, output, lines in zip(blocks, outputs, shown, strict=True):
        assert has_lines(output, lines), f"{block}\nprinted\n{output}\nbut the tutorial shows\n{lines}"
    before_purge, after_purge = (
        re.findall(r"(?m)^  http://([\w.]+):\d+(/\S*)$", output)
        for block, output in zip(blocks, outputs, strict=True)
        if "search knots" in block
    )
    paths = ["/", *(f"/article/{number}" for number in range(1, 7))]
    assert sorted(before_purge) == [("knots.example", path) for path in paths] and after_purge == []
    assert set(clone.iterdir()) == files_before
