"""`sitewalk sites`."""

import sys
from dataclasses import fields
from pathlib import Path

import click

from crawler import text
from crawler.api import Crawl, Site, open_crawl
from crawler.cli.options import command, coordinator_option, directory_option, json_option
from crawler.errors import CommandError
from crawler.json_lines import json_line
from crawler.terminal import command_for
from storage.directory import CrawlDirectory
from storage.sites.records import STATES

_SITE_ROW = "{:<32} {:<8} {:>8} {:>9} {:>8}  {:<20}  {}{}"
_MACHINE_CELL = "{:<16}  "


@command("sites --state failed", "sites example.org --json")
@click.argument("names", nargs=-1, metavar="[SITE]...")
@click.option("--state", type=click.Choice(STATES, case_sensitive=False), help="Only the sites in this state.")
@directory_option
@json_option
@coordinator_option
def sites(names: tuple[str, ...], state: str | None, path: Path, as_json: bool, coordinator: str | None) -> None:
    """List the sites that the crawl knows, or the named ones."""
    with open_crawl(path, coordinator=coordinator) as crawl:
        named = [known_site(crawl, name, path) for name in names]
        listed = (site for site in named if state in (None, site.state)) if names else crawl.sites(state)
        is_shared = bool(coordinator) or CrawlDirectory(path).membership.exists()
        if not as_json:
            print(_heading(is_shared))
        for site in listed:
            if as_json:
                sys.stdout.buffer.write(json_line({it.name: getattr(site, it.name) for it in fields(site)}))
            else:
                print(_line(site, is_shared))


def known_site(crawl: Crawl, name: str, path: Path) -> Site:
    if site := crawl.site(name):
        return site
    raise CommandError(f"The crawl knows no site {name[:80]!r}; {command_for('sites', path)} lists those it does.")


def _heading(is_shared: bool) -> str:
    machine = _MACHINE_CELL.format("MACHINE") * is_shared
    return _SITE_ROW.format("SITE", "STATE", "PAGES", "STORED", "QUEUED", "NEXT VISIT", machine, "LAST ERROR")


def _line(site: Site, is_shared: bool) -> str:
    next_visit = text.timestamp(site.next_visit.timestamp()) if site.next_visit else ""
    counts = f"{site.pages:,}", text.size(site.stored_bytes), f"{site.queued:,}"
    machine = _MACHINE_CELL.format(site.machine or "") * is_shared
    line = _SITE_ROW.format(site.site, site.state, *counts, next_visit, machine, site.last_error or "")
    return text.printable(line.rstrip())
