"""`sitewalk crawl`."""

from __future__ import annotations

import os
import shlex
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from crawler import disk_space
from crawler.cli import seeds
from crawler.cli.help import Option
from crawler.cli.listed_seeds import noting_listed
from crawler.cli.network_checks import check_network_settings, network_warnings
from crawler.cli.options import command, coordinator_option, directory_option
from crawler.cli.progress import Progress
from crawler.cli.seed_import import SeedImport
from crawler.cli.settings_check import require_open_files, require_usable
from crawler.errors import BadUsage
from crawler.plugin.trial import try_plugin
from crawler.process import clock
from crawler.process.heap import map_large_blocks_apart
from crawler.settings import file as settings_file
from crawler.settings.model import GROUPS, SPECS, Settings, Spec, flag_of
from crawler.settings.sources import choose
from crawler.status.advice import WAITS
from crawler.supervisor import systemd
from crawler.supervisor.blocklist_watcher import BlocklistWatcher
from crawler.supervisor.loop import Connect, supervise
from crawler.supervisor.open_directory import open_for_crawling
from crawler.supervisor.queue_client import LocalClient, queue_settings_of
from crawler.supervisor.run import ROOM_CHECK_SECONDS, Run
from crawler.supervisor.settings_watcher import SettingsWatcher
from crawler.terminal import say
from storage.directory import CrawlDirectory
from storage.runs import begin_run
from storage.sites.intake import Seeding
from storage.sites.postgres.access import address_of
from storage.sites.postgres.membership import read_membership
from storage.sites.queue import SiteQueue
from storage.sites.records import NewSeed

if TYPE_CHECKING:  # it needs the extra
    from crawler.cluster.join import Joining


def _completer(spec: Spec) -> Callable[[click.Context, click.Parameter, str], list[Any]]:
    choices = spec.metavar.split("|") if spec.metavar.islower() else []
    return (click.Path() if spec.names_file else click.Choice(choices)).shell_complete


def _setting_options(function: Callable[..., int]) -> Callable[..., int]:
    group, options = "Options", []
    for name, spec in SPECS.items():
        group = GROUPS.get(name, group)
        notes = [f"default: {spec.default}"] if spec.default and spec.default != "off" else []
        notes += ["repeatable"] * spec.repeatable + ["this run only"] * (not spec.remembered)
        help = spec.help + (f"  [{'; '.join(notes)}]" if notes else "")
        flags = f"{flag_of(name)}/{flag_of('no_' + name)}" if spec.is_switch and spec.remembered else flag_of(name)
        traits: dict[str, Any] = {"is_flag": True} if spec.is_switch else {"multiple": True, "metavar": spec.metavar}
        traits["shell_complete"] = _completer(spec)
        options.append(click.option(flags, cls=Option, group=group, help=help, default=None, **traits))
    for option in reversed(options):
        function = option(function)
    return function


@command(
    "crawl example.org example.net --scope site --contact you@example.org",
    "crawl https://example.org/docs/ --scope prefix --dir docs-mirror",
    "crawl --seeds top-1m.csv --pages-per-visit 100 --rate 500",
    "crawl --forever",
    "crawl --coordinator postgresql://sitewalk@db.example.org/crawl",
)
@seeds.argument
@seeds.option
@directory_option
@_setting_options
@coordinator_option
def crawl(
    typed: tuple[str, ...],
    files: tuple[str, ...],
    path: Path,
    coordinator: str | None,
    **flags: tuple[str, ...] | bool | None,
) -> int:
    """Add the seeds, each a URL or a host, and crawl. With none, continue.

    Flags are remembered in the directory's settings.toml. `sitewalk set` changes them while the crawl runs, or for
    one site. Ctrl-C stops the crawl with everything saved.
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
    require_open_files(settings)
    check_network_settings(settings)
    named, listed = seeds.from_arguments(typed), seeds.from_files(files)
    if is_new and not (typed or files or coordinator):
        raise BadUsage(f"There is no crawl in {path} to continue; give a seed, or a list with --seeds.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    map_large_blocks_apart()
    with ExitStack() as cleanup:
        try:
            plugin = try_plugin(settings.plugin, say) if settings.plugin else None
            joining = _reach_coordinator(directory, coordinator, settings, cleanup)
            opened = cleanup.enter_context(open_for_crawling(directory))
            blocklists = cleanup.enter_context(closing(BlocklistWatcher(directory.blocklists, say)))
            run = Run(opened, settings, say, blocklists, plugin=plugin)
            progress = Progress(run)
            if settings.metrics:
                from crawler.status.metrics_server import MetricsServer

                server = cleanup.enter_context(closing(MetricsServer(settings.metrics, progress.status)))
                run.watchers.append(server.update)
            if settings.forever:
                _wait_for_room_to_start(directory)
            blocklists.load(settings.blocklist)
            begin_run(directory, opened.pages.positions())
            settings_file.change(directory.settings, chosen.to_remember)
            check = partial(_check_change, run)
            run.settings_watcher = SettingsWatcher(directory.settings, chosen.remembered, os.environ, check, run.tell)
            connect = _prepare(run, joining, named, listed)
            run.begin()
        except KeyboardInterrupt:
            say(seeds.UNFINISHED if typed or files else "Stopped before the crawl began.")
            return 0
        progress.introduce(chosen.spelled)
        for warning in network_warnings(settings, os.environ):
            say(warning)
        systemd.notify("READY=1")
        with progress.shown() as show:
            run.watchers += [show, lambda _: systemd.notify("WATCHDOG=1")]
            supervise(run, connect)
        systemd.notify("STOPPING=1")
        progress.sum_up()
    if run.error:
        raise run.error
    summary = run.summary
    return int(summary.failed + summary.walled > 0 and not (summary.done or summary.any_answered or run.stopped_by))


def _wait_for_room_to_start(directory: CrawlDirectory) -> None:
    if not disk_space.is_worth_starting(directory.free_bytes()):
        say(WAITS["disk"])
    while not disk_space.is_worth_starting(directory.free_bytes()):
        time.sleep(ROOM_CHECK_SECONDS)


def _require_room(run: Run, size: int) -> None:
    if run.settings.forever and not disk_space.fits(size, run.disk.room(clock.now())):
        say(WAITS["disk"])
        while not disk_space.fits(size, run.disk.room(clock.now())):
            time.sleep(ROOM_CHECK_SECONDS)
            run.read_settings(clock.now())
    run.disk.require_room(size, clock.now())


def _check_change(run: Run, settings: Settings) -> None:
    require_usable(settings, run.member.overview.settings if run.member else None)


def _reach_coordinator(
    directory: CrawlDirectory, url: str | None, settings: Settings, cleanup: ExitStack
) -> Joining | None:
    if url:
        address = address_of(url)
        is_typed = click.get_current_context().get_parameter_source("coordinator") == ParameterSource.COMMANDLINE
        if not is_typed and directory.holds_crawl() and not read_membership(directory):
            raise BadUsage(
                f"The crawl in {directory.path} runs alone, and joining cannot be undone; "
                f"unset SITEWALK_COORDINATOR, or give --coordinator {shlex.quote(address.shown)} once to join."
            )
        from crawler.cluster.join import Joining

        (joining := cleanup.enter_context(closing(Joining(directory, address, say)))).check(settings)
        return joining
    if membership := read_membership(directory):
        raise BadUsage(
            f"{directory.path} is a machine of a shared crawl, and alone would visit the others' sites; "
            f"give --coordinator {shlex.quote(membership.url)}, or name a new --dir."
        )
    if settings.share_settings:
        raise BadUsage("--share-settings is for a shared crawl; give --coordinator too, or leave it out.")
    return None


def _prepare(run: Run, joining: Joining | None, named: list[NewSeed], listed: Iterator[NewSeed]) -> Connect:
    """Brings the settings and the seeds into the site queue."""
    settings, for_queue = run.settings, queue_settings_of(run.settings)
    queue: SiteQueue = joining.queue if joining else run.opened.queue
    blocklists = run.blocklists.in_force
    if joining:
        joining.join(run.opened, settings, for_queue)
    else:
        queue.obey(blocklists)
        queue.adopt(for_queue)
    queue.add_seeds(noting_listed(named, blocklists), Seeding(wakes="if new or failed"))
    # A nightly job may give the same list again and again.
    importing = SeedImport(partial(_require_room, run) if not joining else lambda _: None)
    queue.add_seeds(noting_listed(listed, blocklists), Seeding(wakes="if new"), importing.before_part)
    if not joining:
        return lambda: nullcontext(LocalClient(run.opened.queue))
    from crawler.cluster.client import SharedClient

    run.member = member = joining.finish()
    return lambda: closing(SharedClient(member, run.settings, run.opened.pages))
