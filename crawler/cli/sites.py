"""`sitewalk sites`."""

import sys
from pathlib import Path

import click

from crawler.api import Crawl, Site, open_crawl
from crawler.cli.options import command, command_for, coordinator_option, directory_option, json_option
from crawler.errors import CommandError
from crawler.export.records import site_record
from crawler.json_lines import json_line
from crawler.status import tables
from storage.directory import CrawlDirectory
from storage.sites.records import STATES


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
            print(tables.site_heading(is_shared))
        for site in listed:
            if as_json:
                sys.stdout.buffer.write(json_line(site_record(site)))
            else:
                print(tables.site_line(site, is_shared))


def known_site(crawl: Crawl, name: str, path: Path) -> Site:
    if site := crawl.site(name):
        return site
    raise CommandError(f"The crawl knows no site {name[:80]!r}; {command_for('sites', path)} lists those it does.")
