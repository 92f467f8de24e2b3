"""`sitewalk crawl`."""

import os
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from crawler.cli import narration, seeds
from crawler.cli.shared import FAILED, WRONG_USAGE, Refusal, directory_option, say
from crawler.policy.scope import REACH
from crawler.runtime import machine
from crawler.runtime.opening import open_for_crawling
from crawler.runtime.supervisor import Supervisor
from crawler.settings.model import SPECS, Settings, flag_of
from crawler.settings.sources import choose
from storage.directory import CrawlDirectory, replace_file
from storage.sites.local import LocalSiteQueue
from storage.sites.records import NewSeed

_SPARE_FILES = 128


def _setting_options(command: Callable[..., int]) -> Callable[..., int]:
    for name, spec in reversed(SPECS.items()):
        notes = [f"default: {spec.default}"] if spec.default and spec.default != "off" else []
        notes += ["repeatable"] * spec.repeatable + ["this run only"] * (not spec.remembered)
        help = spec.help + (f"  [{'; '.join(notes)}]" if notes else "")
        flags = f"{flag_of(name)}/{flag_of('no_' + name)}" if spec.is_switch and spec.remembered else flag_of(name)
        traits: dict[str, Any] = {"is_flag": True} if spec.is_switch else {"multiple": True, "metavar": spec.metavar}
        command = click.option(flags, help=help, default=None, **traits)(command)
    return command


@click.command(short_help="Add seeds and crawl, or continue.")
@click.argument("typed", nargs=-1, metavar="[SEED]...")
@click.option(
    "--seeds", "files", multiple=True, metavar="FILE", help="A list of seeds, or a ranking in CSV; - is stdin."
)
@directory_option
@_setting_options
def crawl(typed: tuple[str, ...], files: tuple[str, ...], path: Path, **flags: tuple[str, ...] | bool | None) -> int:
    """Add the seeds, each a URL or a host, and crawl. With none, continue.

    Flags are remembered in the directory's settings.toml. Ctrl-C stops the crawl with everything saved.
    """
    directory = CrawlDirectory(path)
    spelled = {
        name: [str(given).lower()] if isinstance(given, bool) else list(given)
        for name, given in flags.items()
        if given is not None and given != ()
    }
    is_new = not directory.holds_crawl()
    chosen = choose(spelled, os.environ, directory.settings)
    settings = chosen.settings
    _require_open_files(settings)
    named, listed = seeds.from_arguments(typed), seeds.from_files(files)
    if is_new and not (typed or files):
        raise Refusal(f"There is no crawl in {path} to continue; give a seed, or a list with --seeds.", WRONG_USAGE)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_for_crawling(directory) as opened:
        if chosen.new_file:
            replace_file(directory.settings, chosen.new_file)
        try:
            _prepare(opened.queue, settings, named, listed)
        except KeyboardInterrupt:
            say("Stopped before all seeds were added; run the same command again to add the rest.")
            return 0
        narrator = narration.Narrator(directory, opened, settings)
        narrator.introduce(chosen.spelled)
        with narrator.progress() as show:
            outcome = Supervisor(directory, opened.lock, settings, opened.queue, opened.pages).run(show)
        narrator.sum_up(outcome)
    if outcome.error:
        raise Refusal(outcome.error)
    results = outcome.results
    return FAILED if results.failed and not (results.done or results.any_answered or outcome.stopped_by) else 0


def _prepare(queue: LocalSiteQueue, settings: Settings, named: list[NewSeed], listed: Iterator[NewSeed]) -> None:
    queue.set_reach(REACH[settings.scope])
    queue.set_budget(settings.pages_per_visit)
    queue.add_seeds(named, retry_failed=True)  # not those of a list, which a nightly job may give again and again
    queue.add_seeds(listed)
    if settings.recrawl:
        queue.make_all_due()


def _require_open_files(settings: Settings) -> None:
    # Beside its requests in flight, a visit may keep a connection to another origin, or race two address families.
    needed = max(settings.sites_per_worker * (settings.connections + 2), settings.workers) + _SPARE_FILES
    if needed > (limit := machine.raise_open_files_limit()):
        raise Refusal(
            f"A process would need {needed:,} open files and may have {limit:,}; "
            "raise `ulimit -Hn`, or lower --sites-per-worker."
        )
