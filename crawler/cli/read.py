"""`sitewalk sites` and `get`."""

import re
import sys
from pathlib import Path

import click

from crawler import text
from crawler.api import Crawl, Site, open_crawl
from crawler.cli.shared import Refusal, command, command_for, coordinator_option, directory_option, json_option, say
from crawler.report import tables
from crawler.report.json_lines import json_line
from crawler.report.records import page_record, site_record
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


@command("get https://example.org/ > index.html", "get example.org/about --json")
@click.argument("url")
@directory_option
@json_option
def get(url: str, path: Path, as_json: bool) -> None:
    """Print the stored body of a URL, byte for byte, or with --json its record."""
    with open_crawl(path) as crawl:
        page = crawl.get(url)
    if page is None:
        raise Refusal(f"No page is stored for {url[:200]}; {command_for('why URL', path)} names the cause.")
    if as_json:
        sys.stdout.buffer.write(json_line(page_record(page)))
        return
    if page.status in (404, 410):
        raise Refusal(f"No page is stored for {url[:200]}, since its server answered {page.status}; see --json.")
    if not 200 <= page.status < 300:
        say(f"The server answered {page.status}" + (f", leading to {page.redirect_to}" if page.redirect_to else "."))
    if sys.stdout.isatty():
        print(re.sub(r"[^\t\n]+", lambda run: text.printable(run[0]), page.text().replace("\r\n", "\n")))
    else:
        sys.stdout.buffer.write(page.body)


def known_site(crawl: Crawl, name: str, path: Path) -> Site:
    if site := crawl.site(name):
        return site
    raise Refusal(f"The crawl knows no site {name[:80]!r}; {command_for('sites', path)} lists those it does.")
