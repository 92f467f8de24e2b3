"""`sitewalk export`."""

import math
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import click

from crawler.api import open_crawl
from crawler.cli import export_flags
from crawler.cli.help import Option
from crawler.cli.options import command, directory_option, read_since
from crawler.cli.sites import known_site
from crawler.errors import BadUsage
from crawler.export import cursor, delivered, job, numbered_files
from crawler.export.encoder import Encoder
from crawler.export.formats import FORMATS
from crawler.export.output import Output
from crawler.export.request import Export, Tally
from crawler.export.selection import Selection
from crawler.export.summary import summary
from crawler.terminal import say
from crawler.web.directives import OPT_OUTS
from crawler.web.seeds import site_named
from storage.db.keys import shard_of, shards_for
from storage.reader import Reader
from storage.shards.damage import Damage

_filter = partial(click.option, cls=Option, group="Which pages")
_content = partial(click.option, cls=Option, group="What of them")
_output = partial(click.option, cls=Option, group="Where to")


@command(
    "export -o pages.jsonl.gz",
    "export --site example.org --all -o example.warc.gz",
    "export --text --language de --dedupe near -o corpus.parquet",
    "export --text --unique --changes index.cursor -o changes.jsonl",
)
@_filter("--site", "sites", metavar="SITE", multiple=True, help="Only this site's pages. May be repeated.")
@_filter("--since", metavar="TIME", help="Only pages whose body arrived since then: 2026-03-01, or 2h.")
@_filter(
    "--changes",
    metavar="CURSOR",
    shell_complete=click.Path().shell_complete,
    help="Only what is new, changed or deleted since the position kept in this file.",
)
@_filter("--language", "languages", metavar="CODES", multiple=True, help="Only text in these languages: de,fr.")
@_filter("--unique", is_flag=True, help="One page for each site and body.")
@_filter(
    "--dedupe",
    type=click.Choice(["text", "near"], case_sensitive=False),
    help="One page for each text, or for nearly equal texts, across all sites.",
)
@_filter(
    "--purpose",
    type=click.Choice(list(OPT_OUTS), case_sensitive=False),
    help="Leave out the pages whose owners refuse this use.",
)
@_filter("--all", "everything", is_flag=True, help="Add redirects, errors and pages marked noindex.")
@_content("--text", "as_text", is_flag=True, help="Title, main text, date, language and links in place of the body.")
@_content("--fields", metavar="NAMES", multiple=True, help="Only these fields, in this order: url,title,text.")
@_content("--links", is_flag=True, help="A record for each link, in place of each page.")
@_output(
    "-o",
    "--output",
    metavar="PATH",
    shell_complete=click.Path().shell_complete,
    help="Write here, compressed if it ends in .gz, .zst, .bz2 or .xz.",
)
@_output(
    "--format",
    "kind",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    metavar="FORMAT",
    help=f"One of {', '.join(FORMATS)}.  [default: the one that -o names, else jsonl]",
)
@_output("--shard-size", metavar="SIZE", help="Write numbered files of about this size: 500MB.")
@directory_option
def export(
    sites: tuple[str, ...],
    since: str | None,
    changes: str | None,
    languages: tuple[str, ...],
    unique: bool,
    dedupe: str | None,
    purpose: str | None,
    everything: bool,
    as_text: bool,
    fields: tuple[str, ...],
    links: bool,
    output: str | None,
    kind: str | None,
    shard_size: str | None,
    path: Path,
) -> None:
    """Stream each 2xx page that is not marked noindex, as JSON Lines, Parquet, WARC or WET."""
    if output == "":
        raise BadUsage("-o was given an empty name; name a file, or leave -o out for stdout.")
    destination = Output(None if output is None or output == "-" else os.path.expanduser(output))
    compression = export_flags.compression_of(destination)
    file_format = export_flags.format_of(kind, compression)
    only_changes = changes is not None
    given = {"--text": as_text, "--fields": fields, "--links": links, "--dedupe": dedupe}
    export_flags.check_together(file_format, given | {"--changes": only_changes, "--since": since is not None})
    names = file_format.fields or export_flags.field_names(fields, as_text, links, only_changes)
    codes, max_file_bytes = export_flags.language_codes(languages), export_flags.file_size(shard_size, destination)
    first_second = None if since is None else math.floor(read_since(since))

    with closing(Reader.open(path)) as reader:  # and closed before the forks
        crawl = reader.directory
        until = reader.pages.lasting_positions() if only_changes else reader.pages.known_positions()
        if destination.target and crawl.has_part(destination.target):
            raise BadUsage(f"{output} would overwrite a part of the crawl; name a file outside {path}.")
        site_names = tuple(sorted({_site_name(site, reader, path) for site in sites}))
        if purpose == "ai" and _lacks_tdmrep(reader, site_names):
            say("Warning: the crawl has not looked for the tdmrep.json of every site; `crawl --tdmrep --recrawl` does.")
    selection = Selection(site_names, everything, purpose, unique, first_second, codes, dedupe)
    request, tally = Export(path, selection, until, None, only_changes, links, names, max_file_bytes), Tally()

    for number in signal.SIGTERM, signal.SIGHUP:  # to unwind as Ctrl-C does, so that no draft is left
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    with ExitStack() as cleanup:
        if changes is not None:
            file, keeps_hashes = cursor.path_of(changes, crawl, destination.target), as_text or request.records_text
            if max_file_bytes and numbered_files.is_one_of(destination.name or "", str(file)):
                raise BadUsage(cursor.NEEDS_ITS_OWN_FILE)
            request.since = cleanup.enter_context(cursor.advancing(file, crawl, selection, until, keeps_hashes))
            request.hashes = delivered.folder_of(file) if keeps_hashes else None
        encoder: Encoder = resolve_name(f"crawler.export.{file_format.encoder}")(request, compression)
        blocks = cleanup.enter_context(closing(job.blocks(request, encoder.encode, tally)))
        written = _write(blocks, encoder, destination, file_format.is_binary or compression.is_compressed)
        for line in summary(request, tally, written):
            say(line)
        tally.damage.report()  # and so the cursor stays


def _write(blocks: Iterator[bytes], encoder: Encoder, destination: Output, is_binary: bool) -> list[str]:
    """Returns the names of what it wrote to."""
    if destination.name and (max_bytes := encoder.export.max_file_bytes):
        return numbered_files.write(destination.name, max_bytes, blocks, encoder.file)
    with closing(destination):
        filename = os.path.basename(destination.name or "") if destination.is_file else None
        destination.write(encoder.file(blocks, filename), is_binary=is_binary, confirmed=encoder.export.only_changes)
        destination.commit()
    return [destination.name] if destination.name else []


def _site_name(spelling: str, reader: Reader, path: Path) -> str:
    if name := site_named(spelling):
        is_stored = True  # the export will name the damage
        with Damage():
            is_stored = bool(reader.pages.state(name))
        if is_stored:  # so a coordinator is not needed
            return name
    with open_crawl(path) as crawl:
        return known_site(crawl, spelling, path).site


def _lacks_tdmrep(reader: Reader, sites: tuple[str, ...]) -> bool:
    for index in shards_for(sites):
        with Damage():  # the export will name it
            own = [site for site in sites if shard_of(site) == index]
            states = map(reader.pages.state, own) if sites else reader.pages.shard(index).states()
            if any(state and state.pages and not state.has_tried_tdmrep for state in states):
                return True
    return False
