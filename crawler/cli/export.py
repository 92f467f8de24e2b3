"""`sitewalk export`."""

import math
import os
import signal
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path

import click

from crawler import text
from crawler.api import open_crawl
from crawler.cli.options import command, directory_option, read_since
from crawler.cli.sites import known_site
from crawler.errors import BadUsage
from crawler.export import cursor, delivered
from crawler.export.compression import Compression
from crawler.export.formats import FORMATS
from crawler.export.job import Export
from crawler.export.output import Output
from crawler.export.selection import Selection
from crawler.terminal import say
from crawler.web.directives import OPT_OUTS
from crawler.web.seeds import site_named
from storage.directory import CrawlDirectory
from storage.reader import Reader
from storage.shards.damage import Damage


@command(
    "export -o pages.jsonl.gz",
    "export --site example.org --all -o example.warc.gz",
    "export --text --unique --changes index.cursor -o changes.jsonl",
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="[default: the one that -o NAME.FORMAT[.gz] names, else jsonl]",
)
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    shell_complete=click.Path().shell_complete,
    help="Write here, compressed if it ends in .gz, .zst, .bz2 or .xz.",
)
@click.option("--site", metavar="SITE", help="Only this site's pages.")
@click.option("--since", metavar="TIME", help="Only pages whose body arrived since then: 2026-03-01, or 2h.")
@click.option("--text", "as_text", is_flag=True, help="Title, main text, language and links in place of the body.")
@click.option("--unique", is_flag=True, help="One page for each site and body.")
@click.option("--all", "everything", is_flag=True, help="Add redirects, errors and pages marked noindex.")
@click.option(
    "--purpose",
    type=click.Choice(list(OPT_OUTS), case_sensitive=False),
    help="Leave out the pages whose owners refuse this use.",
)
@click.option(
    "--changes",
    metavar="CURSOR",
    shell_complete=click.Path().shell_complete,
    help="Only what is new, changed or deleted since the position kept in this file.",
)
@directory_option
def export(
    kind: str | None,
    output: str | None,
    site: str | None,
    since: str | None,
    as_text: bool,
    unique: bool,
    everything: bool,
    purpose: str | None,
    changes: str | None,
    path: Path,
) -> None:
    """Stream each 2xx page that is not marked noindex, as JSON Lines or WARC."""
    if output == "":
        raise BadUsage("-o was given an empty name; name a file, or leave -o out for stdout.")
    destination = Output(None if output is None or output == "-" else os.path.expanduser(output))
    compression = _compression(destination)
    kind = kind or (compression.format_name if compression.format_name in FORMATS else "jsonl")
    for flag, is_given in ("--text", as_text), ("--changes", changes is not None):
        if is_given and flag in FORMATS[kind].refuses:
            raise BadUsage(FORMATS[kind].refuses[flag])
    if since is not None and changes is not None:
        raise BadUsage("The cursor of --changes already says since when; leave out --since.")
    first_second = None if since is None else math.floor(read_since(since))

    with closing(Reader.open(path)) as reader:  # and closed before the forks
        crawl, until = reader.directory, reader.pages.positions()
        if changes is not None:  # or a power cut could give the shards' last numbers to other changes
            reader.pages.sync()
        if destination.target and _is_part_of(crawl, destination.target):
            raise BadUsage(f"{output} would overwrite a part of the crawl; name a file outside {path}.")
        site_name = None if site is None else _site_name(site, reader, path)
        if purpose == "ai" and _lacks_tdmrep(reader, site_name):
            say("Warning: the crawl has not looked for the tdmrep.json of every site; `crawl --tdmrep --recrawl` does.")
    selection = Selection(site_name, everything, purpose, unique, first_second)
    job = Export(path, selection, until, only_changes=changes is not None, as_text=as_text)

    for number in signal.SIGTERM, signal.SIGHUP:  # to unwind as Ctrl-C does, so that no draft is left
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    with ExitStack() as cleanup:
        if changes is not None:
            file = _cursor_path(changes, destination, crawl)
            job.since = cleanup.enter_context(cursor.advancing(file, crawl, selection, until, keeps_hashes=as_text))
            job.hashes = delivered.folder_of(file) if as_text else None
        filename = os.path.basename(destination.name or "") if destination.is_file else None
        chunks = import_module(f"crawler.export.{kind}").chunks(job, compression, filename)
        destination.write(
            chunks, is_binary=FORMATS[kind].is_binary or compression.is_compressed, confirmed=job.only_changes
        )
        _summarize(job, destination.name)
        Damage(job.counts["damaged"]).report()  # and so the cursor stays


def _compression(destination: Output) -> Compression:
    """By the name that was given or, where that promises nothing, by the one that it links to."""
    compression = Compression(destination.name or "")
    if destination.is_file and not compression.is_compressed:
        linked = Compression(str(destination.target))
        return linked if linked.is_compressed else compression
    return compression


def _site_name(spelling: str, reader: Reader, path: Path) -> str:
    if (name := site_named(spelling)) and reader.pages.state(name):  # so a coordinator is not needed
        return name
    with open_crawl(path) as crawl:
        return known_site(crawl, spelling, path).site


def _lacks_tdmrep(reader: Reader, site: str | None) -> bool:
    every = (state for shard in reader.pages.all_shards() for state in shard.states())
    return any(
        state and state.pages and not state.has_tried_tdmrep
        for state in ([reader.pages.state(site)] if site else every)
    )


def _is_part_of(crawl: CrawlDirectory, file: Path) -> bool:
    """Its files with their drafts and older copies, and all that lies in its folders."""
    named = [it for it in vars(crawl).values() if isinstance(it, Path) and it != crawl.path]
    parts = [*named, *crawl.environments, crawl.shard(0).parent]
    return any(file.is_relative_to(os.path.realpath(f"{part}{end}")) for part in parts for end in ("", ".new", ".1"))


def _cursor_path(name: str, destination: Output, crawl: CrawlDirectory) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(name)))
    is_special = name in ("", "-") or (path.exists() and not path.is_file())
    if (
        is_special
        or destination.target in (path, cursor.draft_of(path), delivered.folder_of(path))
        or _is_part_of(crawl, path)
    ):
        raise BadUsage("--changes takes a file of its own to keep its position in; name one, such as index.cursor.")
    return path


def _summarize(job: Export, name: str | None) -> None:
    counts, purpose, only_changes = job.counts, job.selection.purpose, job.only_changes
    if counts["scanned"]:
        say(
            f"Took all the text, not just the main part, of {text.counted(counts['scanned'], 'page')} too costly to "
            f"parse, such as {job.first_scanned[:200]}"
        )
    if purpose and not only_changes:
        say(f"Left out {text.counted(counts['refused'], 'page')} whose owners refuse use for {purpose}.")
    if name and only_changes:
        say(f"Wrote {counts['new']:,} new, {counts['changed']:,} changed and {counts['deleted']:,} deleted to {name}.")
    elif name:
        say(f"Wrote {text.counted(counts['pages'], 'page')} to {name}.")
