"""`sitewalk export`."""

import gzip
import os
import stat
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import click

from crawler import text
from crawler.api import Crawl, open_crawl
from crawler.cli import cursor
from crawler.cli.read import known_site
from crawler.cli.shared import WRONG_USAGE, Refusal, command, directory_option, say
from crawler.report import feed
from crawler.report.records import json_line, page_record
from crawler.web.directives import REFUSALS
from storage.reader import Reader


@command("export -o pages.jsonl.gz")
@click.option("--format", type=click.Choice(["jsonl"]), default="jsonl", expose_value=False, help="JSON Lines.")
@click.option("-o", "--output", metavar="PATH", help="Write to this file, gzipped if it ends in .gz.")
@click.option("--site", metavar="SITE", help="Only this site's pages.")
@click.option("--all", "everything", is_flag=True, help="Add redirects, errors and pages marked noindex.")
@click.option(
    "--purpose",
    type=click.Choice(list(REFUSALS), case_sensitive=False),
    help="Leave out the pages whose owners refuse this use.",
)
@click.option(
    "--changes", metavar="CURSOR", help="Only what is new, changed or deleted since the position kept in this file."
)
@directory_option
def export(
    output: str | None, site: str | None, everything: bool, purpose: str | None, changes: str | None, path: Path
) -> None:
    """Stream each 2xx page that is not marked noindex, one JSON object a line."""
    output, counts = None if output == "-" else output, Counter[str]()
    with open_crawl(path) as crawl:
        selection = feed.Selection(None if site is None else known_site(crawl, site, path).site, everything, purpose)
        if changes is None:
            _write(_pages(crawl, selection, counts), output)
        else:
            _feed(path, selection, _cursor_path(changes, output), output, counts)
    if purpose and changes is None:
        say(f"Left out {text.counted(counts['refused'], 'page')} whose owners refuse use for {purpose}.")
    if output and changes is None:
        say(f"Wrote {text.counted(counts['written'], 'page')} to {output}.")
    elif output:
        say(
            f"Wrote {counts['new']:,} new, {counts['changed']:,} changed and {counts['deleted']:,} deleted to {output}."
        )


def _pages(crawl: Crawl, selection: feed.Selection, counts: Counter[str]) -> Iterator[dict[str, Any]]:
    for page in crawl.pages(selection.site, all=selection.all):
        if selection.refusal(page.directives):
            counts["refused"] += 1
        else:
            counts["written"] += 1
            yield page_record(page)


def _cursor_path(name: str, output: str | None) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(name)))
    is_special = name in ("", "-") or (path.exists() and not path.is_file())
    if is_special or (output and Path(os.path.realpath(output)) in (path, cursor.draft_of(path))):
        raise Refusal(
            "--changes takes a file of its own to keep its position in; name one, such as index.cursor.", WRONG_USAGE
        )
    return path


def _feed(path: Path, selection: feed.Selection, cursor_path: Path, output: str | None, counts: Counter[str]) -> None:
    def counted(record: dict[str, Any]) -> dict[str, Any]:
        counts[record["change"]] += 1
        return record

    with closing(Reader.open(path)) as reader:
        until = feed.positions(reader.pages)
        with cursor.advancing(cursor_path, reader.directory, selection, until) as since:
            _write(map(counted, feed.change_records(reader.pages, selection, since, until)), output, durable=True)


def _write(records: Iterable[dict[str, Any]], name: str | None, *, durable: bool = False) -> None:
    with _open(name) if name else nullcontext(sys.stdout.buffer) as file:
        is_gzipped = name and name.endswith(".gz")
        with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=3) if is_gzipped else nullcontext(file) as stream:
            for record in records:
                stream.write(json_line(record))
        file.flush()
        if durable and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            os.fsync(file.fileno())


def _open(name: str) -> BinaryIO:
    try:
        return open(name, "wb")
    except OSError as error:
        raise Refusal(f"Cannot write {name} ({error.strerror}); name another file with -o.") from None
