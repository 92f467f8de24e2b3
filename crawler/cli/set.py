"""`sitewalk set`."""

import os
import shlex
from functools import partial
from pathlib import Path

import click

from crawler import text
from crawler.cli import running_crawl
from crawler.cli.network_checks import check_network_settings
from crawler.cli.options import command, directory_option
from crawler.cli.settings_check import require_usable
from crawler.errors import BadUsage
from crawler.settings import file as settings_file
from crawler.settings import values
from crawler.settings.changes import OBEYED_AT_ONCE
from crawler.settings.file import Remembered, Spelled
from crawler.settings.model import ALL_SPECS, SPECS
from crawler.settings.sharing import Shared
from crawler.settings.sources import given, in_force, is_none, to_remember, value_of, variable_of
from crawler.terminal import command_for, say
from storage.directory import CrawlDirectory
from storage.live import read_live

_ROW = "{:<18} {:<14} {}"


@command(
    "set delay=2 pages_per_visit=500",
    "set --site partner.org delay=0.1 'header=X-Key: secret'",
    "set --site partner.org delay=none",
    "set --list",
)
@click.argument("assignments", nargs=-1, metavar="NAME=VALUE...")
@click.option("--site", metavar="SITE", help="For this site alone, without its subdomains.")
@click.option("--list", "listing", is_flag=True, help="Show the settings.")
@directory_option
def set(assignments: tuple[str, ...], site: str | None, listing: bool, path: Path) -> None:
    """Change settings.toml. The names are those of `crawl`'s flags, and the value `none` removes a setting.

    A running crawl obeys within 2 seconds, unless this says that a setting waits for the next start.

    A site can have its own delay, connections, pages_per_visit, revisit, include, exclude, max_depth and types, and
    a secret header.
    """
    directory = CrawlDirectory(path)
    is_new, site = not directory.holds_crawl(), None if site is None else _site_named(site)
    if listing and assignments:
        raise BadUsage("--list shows the settings and changes none; give it alone, or with --site.")
    if listing:
        if not directory.settings.exists():
            directory.require_crawl()
        remembered = settings_file.read(directory.settings)
        in_force(remembered, os.environ, directory.settings)  # names a value that `crawl` would refuse
        _list(remembered, site)
        return
    changes = _parsed(assignments, for_site=bool(site))
    running_crawl.require_owner(directory)
    if not path.exists():
        _check(directory, changes, Remembered().changed(changes, site))
        path.mkdir(parents=True)
    settings_file.change(directory.settings, changes, site, partial(_check, directory, changes))
    _tell(changes, site, directory)
    if is_new:
        say(f"Warning: nothing has been crawled in {path.absolute()}; if you meant another crawl, give --dir.")


def _site_named(typed: str) -> str:
    try:
        return values.site(typed)
    except ValueError as expected:
        raise BadUsage(f"--site cannot be {typed[:80]!r}; give {expected}.") from None


def _parsed(assignments: tuple[str, ...], *, for_site: bool) -> Spelled:
    if not assignments:
        raise BadUsage("There is nothing to set; give NAME=VALUE, such as delay=2, or --list.")
    changes: Spelled = {}
    for number, assignment in enumerate(assignments, 1):
        key, equals, value = assignment.partition("=")
        # A word that is no name may be a part of a secret, which the shell has split at a space.
        if not (equals and key) or ("header" in changes and key.strip().lower().replace("-", "_") not in ALL_SPECS):
            raise BadUsage(
                f"Word {number} is not NAME=VALUE; write it like delay=2, and put quotes around one with spaces."
            )
        name = settings_file.setting_named(key, "this command", for_site=for_site)
        texts = [] if is_none(value) else [value]
        value_of(name, texts, name)
        earlier = changes.get(name, []) if ALL_SPECS[name].repeatable else []
        changes[name] = earlier + to_remember(name, texts)
    return changes


def _check(directory: CrawlDirectory, changes: Spelled, remembered: Remembered) -> None:
    settings = in_force(remembered, os.environ, directory.settings)
    require_usable(settings, _shared_settings(directory))
    if changes.keys() & {"proxy", "source_address", "sign_key", "sign_agent"}:  # a lost address must stop no other
        check_network_settings(settings)


def _shared_settings(directory: CrawlDirectory) -> Shared | None:
    """As the machine's last run knew them, so that no coordinator is needed."""
    if not directory.membership.exists():
        return None
    return overview.settings if (overview := read_live(directory).overview) else {}


def _tell(changes: Spelled, site: str | None, directory: CrawlDirectory) -> None:
    for name, texts in changes.items():
        unset = "as for the whole crawl" if site and name != "header" else ALL_SPECS[name].default or "none"
        say(f"{name}{f' for {site}' * bool(site)} is now {_shown(name, texts) or unset}.")
        if not site and os.environ.get(variable := variable_of(name)):
            say(f"Warning: {variable} is set here, and overrides this when a crawl starts; unset it.")
    if not directory.is_locked():
        say("No crawl is running; the next one will obey.")
        return
    if obeyed := [name for name in changes if name in OBEYED_AT_ONCE]:
        say(f"The running crawl obeys within 2 s{': ' + ', '.join(obeyed) if len(obeyed) < len(changes) else ''}.")
    if waiting := [name for name in changes if name not in obeyed]:
        verb = "waits" if len(waiting) == 1 else "wait"
        say(f"{', '.join(waiting)} {verb} for the next start; {command_for('stop', directory.path)} ends this run.")
    if directory.membership.exists():
        say("This holds for this machine alone.")


def _list(remembered: Remembered, site: str | None) -> None:
    rows = []
    for name, spec in SPECS.items() if not site else ():
        if texts := list(filter(None, [os.environ.get(variable_of(name))])):
            rows.append((name, "variable", _shown(name, texts) or "none"))
        elif name in remembered.crawl:
            rows.append((name, "settings.toml", _shown(name, remembered.crawl[name]) or "none"))
        elif spec.remembered:
            rows.append((name, "default", spec.default or "none"))
    lines = [_ROW.format(*row) for row in [("SETTING", "FROM", "VALUE")] * bool(rows) + rows]
    for each, own in remembered.sites.items():
        if site in (None, each):
            lines += [""] * bool(lines) + [f"For {each}:"]
            lines += [_ROW.format(name, "settings.toml", _shown(name, it) or "none") for name, it in own.items()]
    if not lines:
        say(f"{site} has no settings of its own.")
    for line in lines:
        print(text.printable(line))


def _shown(name: str, texts: list[str]) -> str:
    spec = ALL_SPECS[name]
    words = [spec.shown(it).lower() if spec.is_switch else spec.shown(it) for it in given(name, texts)]
    return shlex.join(words) if spec.verbatim else ",".join(words)
