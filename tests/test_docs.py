"""The manual names exactly the commands, flags, defaults and metrics that exist."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from click.shell_completion import BashComplete
from click.testing import CliRunner

from crawler.cli.main import sitewalk
from crawler.settings.model import SPECS, flag_of
from crawler.status.metrics import metrics_of
from crawler.status.snapshot import status_of
from storage.live import Live
from storage.sites.lmdb.queue import LocalSiteQueue

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.rglob("*.md"))]
COMMANDS = {name: sitewalk.get_command(None, name) for name in sitewalk.commands}


def rows(page):
    return [re.split(r"(?<!\\)\|", line)[1:-1] for line in page.read_text().splitlines() if line.startswith("| `")]


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def flags_of(command):
    return flags_in(" ".join(flag for it in command.params for flag in it.opts + it.secondary_opts)) - {"--dir"}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_documented_flags_are_the_real_ones(name):
    usages = [usage for row in rows(DOCS / "commands.md") for usage in re.findall("`(.*?)`", row[0])]
    own = [usage for usage in usages if usage.split()[0] == name]
    settings = [row[0] for row in rows(DOCS / "settings.md")] if name == "crawl" else []
    settings += re.findall(rf"`{name}`.* also take the (\S+)", (DOCS / "commands.md").read_text())
    assert own and flags_in(" ".join(own + settings).replace("-o ", "--output ")) == flags_of(COMMANDS[name])


def test_the_documented_defaults_are_the_real_ones():
    documented = {flag: row for row in rows(DOCS / "settings.md") for flag in flags_in(row[0])}
    for name, spec in SPECS.items():
        usage, default, _ = documented[flag_of(name)]
        assert ("¹" not in usage) == spec.remembered and spec.default in (None, re.sub("[` ]", "", default)), name


def test_every_example_is_a_valid_command_line():
    blocks = [block for page in PAGES for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)]
    examples = re.findall(r"(?m)^\s*(?:\.venv/bin/)?sitewalk (.*)", "".join(blocks).replace("\\\n", ""))
    examples += [example for command in (sitewalk, *COMMANDS.values()) for example in command.examples]
    assert len(examples) > 40
    for example in examples:
        name, *arguments = shlex.split(re.split(r" (?:[|]|>>?|&&) ", example)[0], comments=True)
        COMMANDS[name].make_context(name, arguments)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (file or page.name)).read_text())
            assert anchor in ["", *(re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings)], page


def test_every_source_file_that_is_named_exists():
    named = {it for page in PAGES for it in re.findall(r"`(\w+/[\w/]+\.py)`", page.read_text())}
    missing = {it for it in named if not ((ROOT / it).exists() or (ROOT / "crawler" / it).exists())}
    assert len(named) > 40 and missing == {"crawler/rules/print_views.py", "crawler/export/urls.py"}  # the examples


def test_the_documented_metrics_are_the_real_ones(store):
    queue = LocalSiteQueue(store.directory.sites, writable=True)
    families = list(metrics_of(status_of(store.directory, queue, store, Live(), True), Live()))
    queue.close()
    real = {family.name + "_total" * (family.type == "counter") for family in families}
    assert real == set(re.findall(r"sitewalk_\w+", (DOCS / "operating.md").read_text()))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_starts_with_examples_and_fits_the_screen(name):
    lines = CliRunner().invoke(sitewalk, [name, "--help"]).output.splitlines()
    assert lines[2] == "Examples:" and max(map(len, lines)) <= 80


def test_completion():
    def completed(*words):
        return [it.value for it in BashComplete(sitewalk, {}, "sitewalk", "").get_completions([*words[:-1]], words[-1])]

    assert completed("unb") == ["unblock"] and completed("crawl", "--scope", "p") == ["prefix"]
    assert completed("block", "--pu") == ["--purge"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="it needs systemd")
def test_systemd_accepts_the_unit():
    done = subprocess.run(["systemd-analyze", "verify", DOCS / "sitewalk.service"], capture_output=True, text=True)
    assert done.returncode == 0 and "sitewalk.service" not in done.stdout + done.stderr
