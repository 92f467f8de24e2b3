"""`sitewalk why`."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

import click

from crawler import text
from crawler.cli.options import command, coordinator_option, directory_option, json_option
from crawler.errors import BadUsage
from crawler.explain.why import Explainer
from crawler.json_lines import json_line
from crawler.settings import file as settings_file
from crawler.settings.sources import in_force
from crawler.web.seed_spellings import spellings
from crawler.web.seeds import parse_seed
from crawler.web.urls import normalize
from storage.reader import View


@command("why https://example.org/shop/1")
@click.argument("url")
@directory_option
@json_option
@coordinator_option
def why(url: str, path: Path, as_json: bool, coordinator: str | None) -> None:
    """Say why a URL was or was not fetched. It asks only the crawl, never the site."""
    seed = parse_seed(url.strip().replace(" ", "%20"))
    if not (normal := seed.url if seed else normalize(url)):
        raise BadUsage(f"{url[:80]!r} is not a URL that can be fetched; give one with http or https.")
    with closing(View(path, coordinator)) as view:
        settings = in_force(settings_file.read(file := view.directory.settings), os.environ, file)
        explainer = Explainer(view, settings, time.time())
        answer = explainer.answer(spellings(normal) if seed and seed.try_http else [normal])
    if as_json:
        sys.stdout.buffer.write(json_line(answer._asdict()))
    else:
        print(text.printable(answer.url), *map(text.printable, answer.explanation), sep="\n")
