"""Runs the command against a simulated web."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner

from bench.measure import SITEWALK, clean_environment, family
from bench.web.hosting import NETWORK
from crawler.cli.main import sitewalk
from tests.launching import launch


def until(condition, seconds=30):
    deadline = (asked_at := time.monotonic()) + seconds
    while not (result := condition()):
        now = time.monotonic()
        assert now < deadline, "the condition never came true"
        time.sleep(min(0.03 + 3 * (now - asked_at), 1))  # a costly question must not take the crawl's cores
        asked_at = time.monotonic()
    return result


class Run:
    def __init__(self, line, log, environment):
        self._log = log
        log.write_text("")
        self.process = launch(line, environment, os.devnull, os.devnull, log)

    @property
    def output(self):
        return self._log.read_text()

    def wait(self, status=0, patience=60):
        assert self.process.wait(patience) == status, self.output
        assert "Traceback" not in self.output
        return self

    def family(self):
        return [process.pid for process in family(self.process.pid)]

    def signal_all(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)


class Sitewalk:
    def __init__(self, directory, web):
        self.dir = directory
        # Set in the environment, so that no command of any test can ask the machine's own DNS server.
        self.environment = clean_environment() | {"SITEWALK_DNS_UPSTREAM": web.dns_endpoint}
        self.prefix = []  # of each command line
        self._logs, self._runs = directory.parent, []

    def start(self, *seeds, **flags):
        """Flags are named as in settings.toml; None leaves one out."""
        line = [
            *self.prefix,
            SITEWALK,
            "crawl",
            "--dir",
            str(self.dir),
            *(getattr(seed, "url", seed) for seed in seeds),
        ]
        for name, value in ({"delay": 0, "workers": 2, "allow_network": NETWORK} | flags).items():
            flag = "--" + name.replace("_", "-")
            line += [] if value is None else [flag] if value is True else [flag, str(value)]
        self._runs.append(Run(line, self._logs / f"run{len(self._runs)}.log", self.environment))
        return self._runs[-1]

    def crawl(self, *seeds, status=0, **flags):
        return self.start(*seeds, **flags).wait(status)

    def __call__(self, command, *arguments, status=0, stdin=b""):
        line = [*self.prefix, SITEWALK, command, "--dir", str(self.dir), *map(str, arguments)]
        with TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
            for stream, content in zip(streams, (stdin, b"", b""), strict=True):
                stream.write_bytes(content)
            process = launch(line, self.environment, *streams)
            try:
                done = subprocess.CompletedProcess(line, process.wait(60), *(it.read_bytes() for it in streams[1:]))
            finally:
                process.kill()
        assert done.returncode == status, done.stderr
        assert b"Traceback" not in done.stderr
        return done

    def rows(self, *arguments):
        return [json.loads(line) for line in self(*arguments).stdout.splitlines()]

    def ask(self, command, *arguments):
        """What it prints for people, within this process."""
        result = CliRunner().invoke(sitewalk, [command, "--dir", str(self.dir), *map(str, arguments)])
        assert result.exit_code == 0, (result.exception, result.stderr)
        return result

    def _observe(self, command, *arguments):
        """As `rows`, within this process: starting an interpreter for each look would double the tests' time."""
        if self.prefix:
            return self.rows(command, *arguments)
        return [json.loads(line) for line in self.ask(command, *arguments).stdout_bytes.splitlines()]

    def pages(self, *arguments):
        rows = self._observe("export", *arguments)
        assert len({row["url"] for row in rows}) == len(rows)
        return {row["url"]: row for row in rows}

    def sites(self):
        return {row["site"]: row for row in self._observe("sites", "--json")}

    def status(self):
        return self._observe("status", "--json")[0]

    def log(self, *arguments):
        return self._observe("log", *arguments, "--json")

    def why(self, url):
        return self._observe("why", url, "--json")[0]

    def pids(self, role):
        return [process["pid"] for process in self.status()["processes"] if process["role"] == role]

    def kill_all(self):
        for run in self._runs:
            run.signal_all(signal.SIGKILL)
            run.process.kill()
            run.process.wait()
