"""`sitewalk block` and `unblock`."""

import os
import shlex
import sys
import time
from contextlib import closing
from pathlib import Path

import click

from crawler import text
from crawler.cli.options import command, coordinator_option, directory_option, json_option
from crawler.cli.purge import purge_pages
from crawler.cli.queues import queue_to_change
from crawler.errors import BadUsage, CommandError
from crawler.json_lines import json_line
from crawler.rules.block_index import Blocks, block_of
from crawler.terminal import command_for, say
from crawler.web.block_subjects import is_numeric, parse_subject
from storage.blocklists import read_blocklists
from storage.directory import CrawlDirectory
from storage.reader import View
from storage.sites.records import Block
from storage.sites.tables import LISTED

MAX_NOTE_CHARS = 1000
NAMED_BLOCKS = 20
_LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".gz", ".list", ".lst", ".hosts")  # none is a top-level domain
_argument = click.argument("names", nargs=-1, metavar="WHAT...")

_BLOCK_ROW = "{:<32} {:<8} {:<20}  {}"
_HEADING = _BLOCK_ROW.format("WHAT", "KIND", "SINCE", "NOTE")


@command(
    "block example.org --note 'asked by its owner'",
    "block https://example.net/private/ --purge",
    "block 192.0.2.0/24",
    "block --list",
)
@_argument
@click.option("--purge", is_flag=True, help="Delete the stored pages too, after showing their count and asking.")
@click.option("--yes", "-y", is_flag=True, help="Purge without asking.")
@click.option("--note", default="", metavar="TEXT", help="Why, for --list and `why`.")
@click.option("--list", "listing", is_flag=True, help="Show the blocks.")
@directory_option
@json_option
@coordinator_option
def block(
    names: tuple[str, ...],
    purge: bool,
    yes: bool,
    note: str,
    listing: bool,
    path: Path,
    as_json: bool,
    coordinator: str | None,
) -> None:
    """Send no more requests to a site and its subdomains, a URL prefix, an address or a network.

    A running crawl obeys within 2 seconds, and every later one does too. A file of domains is for `crawl --blocklist`.
    """
    if listing:
        if names or purge or note:
            raise BadUsage("--list shows all blocks and changes none; give it alone, or with --json.")
        _list(path, coordinator, as_json)
        return
    if len(note) > MAX_NOTE_CHARS:
        raise BadUsage(f"--note is longer than {MAX_NOTE_CHARS:,} characters; shorten it.")
    for name in names:
        _refuse_file(name)
    wanted, directory = _parsed(names, text.printable(note)), CrawlDirectory(path)
    if purge:
        directory.require_crawl()
    with queue_to_change(directory, coordinator, may_create=not purge) as queue:
        were_new = queue.block(wanted, is_limited=True)
        verbs = ["Blocked" if is_new else "Already blocked:" for is_new in were_new]
        _tell([f"{verb} {_scope_of(it)}." for verb, it in zip(verbs, wanted, strict=True)])
        if not (coordinator or any(queue.counts().values())):
            say(f"Warning: nothing has been crawled in {path.absolute()}; if you meant another crawl, give --dir.")
        blocks, has_domains = Blocks(wanted), any(it.kind == "site" for it in wanted)
        under_domains = filter(blocks.on_site, queue.names()) if has_domains else ()
        sites = sorted({*under_domains, *(it.site for it in wanted if it.kind == "prefix" and queue.get(it.site))})
        queue.reconsider(sites)
        if purge:
            purge_pages(directory, queue, blocks, None if any(map(_is_on_addresses, wanted)) else sites, yes)


@command("unblock example.org")
@_argument
@directory_option
@coordinator_option
def unblock(names: tuple[str, ...], path: Path, coordinator: str | None) -> None:
    """Lift blocks, each named as `block --list` shows it. Purged pages are fetched again."""
    wanted, directory = _parsed(names), CrawlDirectory(path)
    with queue_to_change(directory, coordinator, may_create=False) as queue:
        were_there = queue.unblock(wanted)
        others = Blocks(queue.blocks(), read_blocklists(directory.blocklists))
    lines = []
    for lifted, was_there in zip(wanted, were_there, strict=True):
        wider = others.around(lifted)
        still = f"; {_name_of(wider)} still covers it" if wider else ""
        lines.append(f"{'Unblocked' if was_there else 'There was no block on'} {lifted.what}{still}.")
    _tell(lines)
    if not all(were_there):
        raise CommandError(f"Not all of these were blocks; {command_for('block --list', path)} shows those that are.")


def _refuse_file(name: str) -> None:
    subject = parse_subject(name)
    if "://" in name or name.startswith("*.") or (subject and subject.kind == "network"):
        return
    is_file = os.path.exists(name) and not os.path.isdir(name)  # a mirror's folder has its site's name
    has_suffix = (name.partition("/")[0] if subject else name).lower().endswith(_LIST_SUFFIXES)
    if is_file or has_suffix:
        cure = f"give a list of domains to `sitewalk crawl --blocklist {shlex.quote(name[:200])}`"
        if subject and not has_suffix:
            spelling = f"*.{subject.key}" if subject.kind == "site" else f"https://{name}"
            cure += f", or write {shlex.quote(spelling[:200])} to block the {subject.kind} of that name"
        raise BadUsage(f"{name[:80]!r} {'is' if is_file else 'looks like'} a file; {cure}.")


def _parsed(names: tuple[str, ...], note: str = "") -> list[Block]:
    cure = "give a site (example.org), the start of a URL (https://example.org/shop/), an address or a network"
    if not names:
        raise BadUsage(f"Nothing is named; {cure}.")
    blocks = {}
    for name in names:
        if (subject := parse_subject(name)) is None:
            raise BadUsage(f"{name[:80]!r} names nothing that can be blocked; {cure}.")
        parsed = block_of(subject, time.time(), note)
        blocks[parsed.key] = parsed
    return list(blocks.values())


def _list(path: Path, coordinator: str | None, as_json: bool) -> None:
    with closing(View(path, coordinator)) as view:
        blocks = sorted(view.queue.blocks(), key=lambda it: (it.since, it.key))
    if as_json:
        for it in blocks:
            record = {"what": it.what, "kind": it.kind, "since": text.timestamp(it.since), "note": it.note or None}
            sys.stdout.buffer.write(json_line(record))
    elif blocks:
        print(_HEADING, *map(_line, blocks), sep="\n")
    else:
        say("Nothing is blocked.")


def _is_on_addresses(block: Block) -> bool:
    return block.kind == "network" or (block.kind == "site" and is_numeric(block.key))


def _name_of(block: Block) -> str:
    return f"the blocklist {block.note}" if block.key.startswith(LISTED) else f"the block on {block.what}"


def _scope_of(block: Block) -> str:
    if block.kind == "prefix":
        return f"the URLs that begin with {block.what}, but no other host's"
    return f"every site at {block.what}" if _is_on_addresses(block) else f"{block.key} and its subdomains"


def _tell(lines: list[str]) -> None:
    for line in lines[:NAMED_BLOCKS]:
        say(line)
    if len(lines) > NAMED_BLOCKS:
        say(f"And {len(lines) - NAMED_BLOCKS:,} more.")


def _line(block: Block) -> str:
    return text.printable(_BLOCK_ROW.format(block.what, block.kind, text.timestamp(block.since), block.note).rstrip())
