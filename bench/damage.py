"""`python -m bench.damage`: damages copies of a small crawl at random, runs every command on each, and repairs it.

Exits with 1 if a command dies, hangs or hides a loss, or if a page does not come back.
"""

import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import click

from bench.web.hosting import Web
from bench.web.http import Hit, Reply
from crawler.cli.main import COMMANDS
from crawler.cli.main import main as sitewalk
from storage.db.keys import shard_of
from storage.directory import CrawlDirectory

SITES, PAGES = 4, 150  # of each
PATIENCE_SECONDS = 60
KINDS = ("cut", "head", "middle", "tail", "noise", "all noise", "disk pages", "sectors", "missing", "empty")
_CONTEXT = multiprocessing.get_context("forkserver")  # since imports would take most of the time


class Ended(NamedTuple):
    status: int | None
    stdout: str
    stderr: str

    @property
    def rows(self) -> list[dict[str, str]]:
        return list(map(json.loads, self.stdout.split("\n")[:-1]))

    @property
    def bodies(self) -> dict[str, str]:
        return {row["url"]: row["digest"] for row in self.rows}


def answer(hit: Hit) -> Reply | None:
    if not (name := hit.target[1:] or "0").isdecimal():
        return None
    links = "".join(f'<a href="/{it}">a</a>' for it in range(int(name) * 4 + 1, min(PAGES, int(name) * 4 + 5)))
    draw = random.Random(hit.host + name)
    return Reply(f"<p>{draw.randbytes(draw.choice([100, 800, 6000])).hex()}</p>{links}".encode())


def damage(file: Path, kind: str, draw: random.Random) -> None:
    data = bytearray(file.read_bytes())
    at = draw.randrange(len(data) // 512) * 512
    length = draw.randrange(1, len(data) // 1024) * 512
    unit = 4096 if kind == "disk pages" else 512
    spots = [draw.randrange(len(data) // unit) * unit for _ in range(draw.randint(1, 8))]
    stretches = {"head": [(0, length)], "tail": [(at, len(data))], "all noise": [(0, len(data))]}
    stretches["middle"] = stretches["noise"] = [(at, min(len(data), at + length))]
    stretches["disk pages"] = stretches["sectors"] = [(it, it + unit) for it in spots]
    for start, end in stretches.get(kind, []):
        is_noise = "noise" in kind or (kind in ("disk pages", "sectors") and draw.random() < 0.5)
        data[start:end] = draw.randbytes(end - start) if is_noise else bytes(end - start)
    file.write_bytes(data[: {"cut": at, "empty": 0}.get(kind)])
    if kind == "missing":
        file.unlink()


def _become_sitewalk(line: list[str], folder: Path) -> None:
    os.setsid()
    os.chdir(folder)
    for descriptor, name in (1, "stdout"), (2, "stderr"):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    for name in [it for it in os.environ if it.startswith("SITEWALK_")]:
        del os.environ[name]
    sys.argv = ["sitewalk", *line]
    sitewalk()


def run(folder: Path, *line: str) -> Ended:
    (process := _CONTEXT.Process(target=_become_sitewalk, args=(list(line), folder))).start()
    process.join(PATIENCE_SECONDS)
    if (status := process.exitcode) is None and process.pid:
        os.killpg(process.pid, signal.SIGKILL)
    return Ended(status, *((folder / name).read_text(errors="replace") for name in ("stdout", "stderr")))


class Trial:
    """On a copy of the crawl, with one damaged file."""

    def __init__(self, folder: Path, file: Path, web: Web, whole: dict[str, str], counts: Counter[str]) -> None:
        self.failures: list[str] = []
        self._folder, self._file, self._web, self._whole, self._counts = folder, file, web, whole, counts

    def run_commands(self) -> None:
        """Each may work, or must name the file."""
        urls = list(self._whole)
        export = self._naming("export")
        elsewhere = {url for url in urls if f"{shard_of(url.split('/')[2]):02}" != self._file.parent.name}
        self._require(export.bodies.items() <= self._whole.items(), "export gave a wrong page")
        self._require(export.bodies.keys() >= elsewhere, "export left out a page of another shard")
        self._require(export.status or export.bodies == self._whole, "export left out a page in silence")
        self._counts["exported"] += len(export.bodies.keys() - elsewhere)
        self._counts["pages in damaged shards"] += len(urls) - len(elsewhere)
        changes = self._naming("export", "--changes", "new.cursor", "--unique")
        self._require(changes.status or changes.bodies == self._whole, "a cursor passed over a page")
        for url in urls[:: len(urls) // SITES]:
            self._require(not (self._naming("get", url).status and url in elsewhere), f"get {url} failed")
            self._naming("why", url)
        for line in "status", "sites --sort pages", "check", "block --list", "export --links -o links.jsonl":
            self._naming(*line.split())

    def run_writers(self) -> None:
        site = next(iter(self._whole)).split("/")[2]
        crawl = " ".join(["crawl", "--recrawl", *self._web.crawl_flags])
        for line in "compact", crawl, f"add http://{site}/1", f"block {site} --purge --yes":
            self._naming(*line.split())
        log = (self._folder / "crawl-data" / "crawl.log").read_text(errors="replace") if self._has("crawl.log") else ""
        self._require("Traceback" not in log and "killing" not in log, f"the crawl blamed a URL: {log[-600:]}")

    def repair(self) -> None:
        self._succeeding("check", "--repair")
        self._succeeding("check")
        saved = self._succeeding("export").bodies
        self._require(saved.items() <= self._whole.items(), "a wrong or purged page was saved")
        self._counts["lost"] += len(self._whole) - len(saved)
        blocks = self._succeeding("block", "--list").stdout
        self._require("angry.example" in blocks or self._has("paused"), "a block was lost in silence")
        self._counts["paused"] += self._has("paused")
        index, feed = dict(self._whole), run(self._folder, "export", "--changes", "index.cursor")
        for row in feed.rows:
            index = {url: it for url, it in index.items() if url != row["url"]}
            index |= {} if row["change"] == "deleted" else {row["url"]: row["digest"]}
        self._require("before a repair" in feed.stderr if feed.status else index == saved, "the feed has a gap")
        self._counts["cursors refused"] += bool(feed.status)
        self._succeeding("resume")
        self._succeeding("crawl", *self._web.crawl_flags)
        self._succeeding("check")
        self._require(self._succeeding("export").bodies.items() >= self._whole.items(), "a page did not come back")
        sites = {row["site"] for row in self._succeeding("sites", "--json").rows}
        self._require(sites >= {url.split("/")[2] for url in self._whole}, "a site was lost")

    def _has(self, name: str) -> bool:
        return (self._folder / "crawl-data" / name).exists()

    def _naming(self, *line: str) -> Ended:
        ended = run(self._folder, *line)
        is_named = ended.status == 1 and str(self._file.relative_to(self._folder)) in ended.stderr
        self._counts["crashes named"] += "ends in SIG" in ended.stderr
        is_right = (ended.status == 0 or is_named) and "Traceback" not in ended.stderr
        self._require(is_right, f"{line}: {ended.status} {ended.stderr[-600:]}")
        return ended

    def _succeeding(self, *line: str) -> Ended:
        ended = run(self._folder, *line)
        self._require(ended.status == 0, f"{line}: {ended.status} {ended.stderr[-600:]}")
        return ended

    def _require(self, condition: object, failure: str) -> None:
        self.failures += [] if condition else [failure]


def crawl_once(folder: Path, web: Web) -> dict[str, str]:
    """Twice, so that its files have freed pages. Returns the digest of each page."""
    folder.mkdir()
    urls = [web.add(f"s{number}.example", answer).url for number in range(SITES)]
    flags = [*web.crawl_flags, "--delay", "0", "--workers", "1", "--sites-per-worker", "4"]
    for line in ["crawl", *urls, *flags], ["block", "angry.example"], ["crawl", "--recrawl", *flags]:
        if (ended := run(folder, *line)).status:
            raise click.ClickException(ended.stderr)
    return run(folder, "export", "--changes", "index.cursor").bodies


@click.command(help=__doc__)
@click.option("--rounds", default=100, show_default=True)
@click.option("--seed", default=0, help="Of the first round. It fixes the damage, but not the crawl's own layout.")
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, default=KINDS, help="Of damage, in turn.")
def main(rounds: int, seed: int, kinds: tuple[str, ...]) -> None:
    modules = (f"crawler.cli.{listed.module}" for group in COMMANDS.values() for listed in group.values())
    _CONTEXT.set_forkserver_preload(["bench.web.hosting", "crawler.cli.repair", "crawler.export.extractor", *modules])
    counts: Counter[str] = Counter(rounds=rounds, failed=0)
    with tempfile.TemporaryDirectory() as temporary, Web() as web:
        original, copy, second = (Path(temporary, name) for name in ("original", "copy", "second"))
        whole, directory = crawl_once(original, web), CrawlDirectory(copy / "crawl-data")
        for number in range(seed, seed + rounds):
            draw, kind = random.Random(number), kinds[number % len(kinds)]
            shard = directory.shard(shard_of(draw.choice(sorted(whole)).split("/")[2]))
            file = (directory.sites if draw.random() < 0.3 else shard) / "data.mdb"
            shutil.copytree(original, copy)
            damage(file, kind, draw)
            shutil.copytree(copy, second)
            trial, writers = (Trial(it, it / file.relative_to(copy), web, whole, counts) for it in (copy, second))
            trial.run_commands()
            trial.repair()
            writers.run_writers()
            for failure in (failures := trial.failures + writers.failures):
                print(f"seed {number}, {kind}, {file.parent.name}: {failure}", flush=True)
            counts["failed"] += bool(failures)
            for folder in copy, second:
                shutil.rmtree(folder)
    print(", ".join(f"{name}: {count:,}" for name, count in counts.items()))
    sys.exit(bool(counts["failed"]))


if __name__ == "__main__":
    main()
