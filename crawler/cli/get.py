"""`sitewalk get`."""

import re
import sys
from pathlib import Path

import click

from crawler import text
from crawler.api import open_crawl
from crawler.cli.options import command, directory_option, json_option
from crawler.errors import CommandError
from crawler.export.page import page_record
from crawler.json_lines import json_line
from crawler.terminal import command_for, say


@command("get https://example.org/ > index.html", "get example.org/about --json")
@click.argument("url")
@directory_option
@json_option
def get(url: str, path: Path, as_json: bool) -> None:
    """Print the stored body of a URL, byte for byte, or with --json its record."""
    with open_crawl(path) as crawl:
        page = crawl.get(url)
    if page is None:
        raise CommandError(f"No page is stored for {url[:200]}; {command_for('why URL', path)} names the cause.")
    if as_json:
        sys.stdout.buffer.write(json_line(page_record(page)))
        return
    if page.status in (404, 410):
        raise CommandError(f"No page is stored for {url[:200]}, since its server answered {page.status}; see --json.")
    if not 200 <= page.status < 300:
        say(f"The server answered {page.status}" + (f", leading to {page.redirect_to}" if page.redirect_to else "."))
    if sys.stdout.isatty():
        print(re.sub(r"[^\t\n]+", lambda run: text.printable(run[0]), page.text().replace("\r\n", "\n")))
    else:
        sys.stdout.buffer.write(page.body)
