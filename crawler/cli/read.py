"""`sitewalk sites`, `get` and `export`: the commands that read what a crawl has stored."""

import gzip
import io
import re
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

import click

from crawler import text
from crawler.api import Crawl, Site, open_crawl
from crawler.cli.shared import Refusal, command_for, directory_option, json_option, say
from crawler.report import tables
from crawler.report.records import json_line, page_record, site_record
from crawler.web.directives import REFUSALS
from storage.sites.records import STATES


@click.command(short_help="List the site queue.")
@click.argument("names", nargs=-1, metavar="[SITE]...")
@click.option("--state", type=click.Choice(STATES, case_sensitive=False), help="Only the sites in this state.")
@directory_option
@json_option
def sites(names: tuple[str, ...], state: str | None, path: Path, as_json: bool) -> None:
    """List the sites that the crawl knows, or the named ones."""
    with open_crawl(path) as crawl:
        named = [_known_site(crawl, name, path) for name in names]
        if not as_json:
            print(tables.SITE_HEADING)
        for site in (site for site in named if state in (None, site.state)) if names else crawl.sites(state):
            if as_json:
                sys.stdout.buffer.write(json_line(site_record(site)))
            else:
                print(tables.site_line(site))


@click.command(short_help="Print one stored page.")
@click.argument("url")
@directory_option
@json_option
def get(url: str, path: Path, as_json: bool) -> None:
    """Print the stored body of a URL, byte for byte, or with --json its record."""
    with open_crawl(path) as crawl:
        page = crawl.get(url)
    if page is None:
        raise Refusal(f"No page is stored for {url[:200]}; {command_for('export --all', path)} lists those that are.")
    if as_json:
        sys.stdout.buffer.write(json_line(page_record(page)))
        return
    if not 200 <= page.status < 300:
        say(f"The server answered {page.status}" + (f", leading to {page.redirect_to}" if page.redirect_to else "."))
    if sys.stdout.isatty():
        print(re.sub(r"[^\t\n]+", lambda run: text.printable(run[0]), page.text().replace("\r\n", "\n")))
    else:
        sys.stdout.buffer.write(page.body)


@click.command(short_help="Stream the pages as JSON Lines.")
@click.option("--format", type=click.Choice(["jsonl"]), default="jsonl", expose_value=False, help="JSON Lines.")
@click.option("-o", "--output", metavar="PATH", help="Write to this file, gzipped if it ends in .gz.")
@click.option("--site", metavar="SITE", help="Only this site's pages.")
@click.option("--all", "everything", is_flag=True, help="Add redirects, errors and pages marked noindex.")
@click.option(
    "--purpose",
    type=click.Choice(list(REFUSALS), case_sensitive=False),
    help="Leave out the pages whose owners refuse this use.",
)
@directory_option
def export(output: str | None, site: str | None, everything: bool, purpose: str | None, path: Path) -> None:
    """Stream each 2xx page that is not marked noindex, one JSON object a line."""
    with open_crawl(path) as crawl:
        if site is not None:
            _known_site(crawl, site, path)
        written = refused = 0
        with _open_output(output) as stream:
            for page in crawl.pages(site, all=everything):
                if purpose and not REFUSALS[purpose].isdisjoint(page.directives):
                    refused += 1
                else:
                    stream.write(json_line(page_record(page)))
                    written += 1
    if purpose:
        say(f"Left out {text.counted(refused, 'page')} whose owners refuse use for {purpose}.")
    if output not in (None, "-"):
        say(f"Wrote {text.counted(written, 'page')} to {output}.")


def _known_site(crawl: Crawl, name: str, path: Path) -> Site:
    if site := crawl.site(name):
        return site
    raise Refusal(f"The crawl knows no site {name[:80]!r}; {command_for('sites', path)} lists those it does.")


def _open_output(name: str | None) -> AbstractContextManager[BinaryIO | io.BufferedIOBase]:
    if name is None or name == "-":
        return nullcontext(sys.stdout.buffer)
    try:
        return gzip.open(name, "wb", compresslevel=3) if name.endswith(".gz") else open(name, "wb")
    except OSError as error:
        raise Refusal(f"Cannot write {name} ({error.strerror}); name another file with -o.") from None
