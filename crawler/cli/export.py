"""`sitewalk export`."""

import math
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import click

from crawler import text
from crawler.api import open_crawl
from crawler.cli.options import command, command_for, directory_option, read_since
from crawler.cli.sites import known_site
from crawler.errors import WRONG_USAGE, CommandError
from crawler.export import cursor
from crawler.export.changes import positions
from crawler.export.compression import Compression
from crawler.export.job import Export, ExportStats
from crawler.export.output import Output
from crawler.export.selection import Selection
from crawler.process.pool import cores, run_in_pool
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
    type=click.Choice(["jsonl", "warc"], case_sensitive=False),
    help="JSON Lines or WARC 1.1.  [default: warc for -o NAME.warc[.gz], else jsonl]",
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
        raise CommandError("-o was given an empty name; name a file, or leave -o out for stdout.", WRONG_USAGE)
    destination = Output(None if output is None or output == "-" else os.path.expanduser(output))
    compression = _compression(destination)
    is_warc = kind == "warc" if kind else compression.is_warc
    _refuse_conflicts(is_warc, as_text, since is not None, changes is not None)
    first_second = None if since is None else math.floor(read_since(since))

    with closing(Reader.open(path)) as reader:  # and closed before the forks
        crawl, until = (
            reader.directory,
            reader.pages.positions() if changes is None else positions(reader.pages),
        )
        if destination.target and _is_part_of(crawl, destination.target):
            raise CommandError(
                f"{output} would overwrite a part of the crawl; name a file outside {path}.", WRONG_USAGE
            )
        site_name = None if site is None else _site_name(site, reader, path)
    selection = Selection(site_name, everything, purpose, unique, first_second)
    plan, stats = Export(path, selection, until, as_text=as_text), ExportStats()

    with _interruptible(), ExitStack() as cleanup:
        if changes is not None:
            advancing = cursor.advancing(_cursor_path(changes, destination, crawl), crawl, selection, until)
            plan = replace(plan, is_feed=True, since=cleanup.enter_context(advancing))
        if is_warc:
            filename = os.path.basename(destination.name or "") if destination.is_file else None
            chunks = _warc(plan, stats, compression, filename)
        else:
            chunks = compression.pack(_blocks(plan, stats))
        destination.write(chunks, is_binary=is_warc or compression.is_compressed, confirmed=plan.is_feed)
        _summarize(stats, destination.name, purpose, is_feed=plan.is_feed)
        Damage(stats.counts["damaged"]).report()  # and so the cursor stays


def _blocks(plan: Export, stats: ExportStats) -> Iterator[bytes]:
    with closing(run_in_pool(plan.read, plan.shares(cores()))) as results:
        for _, result in results:
            if result is None:
                raise CommandError(
                    "A process of this export died; "
                    f"see whether memory ran out, or {command_for('check', plan.path)} finds damage."
                )
            if isinstance(result, ExportStats):
                stats.add(result)
            else:
                yield result


def _warc(plan: Export, stats: ExportStats, compression: Compression, filename: str | None) -> Iterator[bytes]:
    from crawler.export import warc

    info_id, info = warc.warcinfo(filename)
    yield from compression.pack_each([info])
    yield from _blocks(
        replace(plan, as_archive=lambda pages: compression.pack_each(warc.responses_of(pages, info_id))), stats
    )


def _compression(destination: Output) -> Compression:
    """By the name that was given or, where that promises nothing, by the one that it links to."""
    compression = Compression(destination.name or "")
    if destination.is_file and not compression.is_compressed:
        linked = Compression(str(destination.target))
        return linked if linked.is_compressed else compression
    return compression


def _refuse_conflicts(is_warc: bool, as_text: bool, has_since: bool, has_cursor: bool) -> None:
    if is_warc and as_text:
        raise CommandError(
            "WARC holds whole responses, not their text; leave out --text, or write JSON Lines.", WRONG_USAGE
        )
    if is_warc and has_cursor:
        raise CommandError(
            "WARC cannot tell of a deletion; use --since for --changes, or write JSON Lines.", WRONG_USAGE
        )
    if has_since and has_cursor:
        raise CommandError("The cursor of --changes already says since when; leave out --since.", WRONG_USAGE)


def _site_name(spelling: str, reader: Reader, path: Path) -> str:
    if (name := site_named(spelling)) and reader.pages.state(name):  # so a coordinator is not needed
        return name
    with open_crawl(path) as crawl:
        return known_site(crawl, spelling, path).site


def _is_part_of(crawl: CrawlDirectory, file: Path) -> bool:
    """Its files with their drafts and older copies, and all that lies in its folders."""
    named = [it for it in vars(crawl).values() if isinstance(it, Path) and it != crawl.path]
    parts = [*named, *crawl.environments, crawl.shard(0).parent]
    return any(file.is_relative_to(os.path.realpath(f"{part}{end}")) for part in parts for end in ("", ".new", ".1"))


def _cursor_path(name: str, destination: Output, crawl: CrawlDirectory) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(name)))
    is_special = name in ("", "-") or (path.exists() and not path.is_file())
    if is_special or destination.target in (path, cursor.draft_of(path)) or _is_part_of(crawl, path):
        raise CommandError(
            "--changes takes a file of its own to keep its position in; name one, such as index.cursor.", WRONG_USAGE
        )
    return path


@contextmanager
def _interruptible() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP unwind as Ctrl-C does, so that no draft is left."""
    fatal = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _summarize(stats: ExportStats, name: str | None, purpose: str | None, *, is_feed: bool) -> None:
    counts = stats.counts
    if counts["scanned"]:
        say(
            f"Took all the text, not just the main part, of {text.counted(counts['scanned'], 'page')} too costly to "
            f"parse, such as {stats.first_scanned[:200]}"
        )
    if purpose and not is_feed:
        say(f"Left out {text.counted(counts['refused'], 'page')} whose owners refuse use for {purpose}.")
    if name and is_feed:
        say(f"Wrote {counts['new']:,} new, {counts['changed']:,} changed and {counts['deleted']:,} deleted to {name}.")
    elif name:
        say(f"Wrote {text.counted(counts['pages'], 'page')} to {name}.")
