"""`sitewalk sites`."""

import heapq
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import fields
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import click

from crawler import text
from crawler.api import Crawl, Site, open_crawl
from crawler.cli.options import command, coordinator_option, directory_option, json_option
from crawler.errors import BadUsage, CommandError
from crawler.explain.shapes import shapes_of_site
from crawler.explain.watches import watches_of_site
from crawler.json_lines import json_line
from crawler.process import clock
from crawler.terminal import command_for
from storage.directory import CrawlDirectory
from storage.reader import View
from storage.shards.damage import Damage
from storage.sites.records import STATES

_SITE_ROW = "{:<32} {:<8} {:>8} {:>9} {:>8}  {:<20}  {}{}"
_MACHINE_CELL = "{:<16}  "
_SORTED_CELL = "{:>10}  "
_SHAPE_ROW = "{:>9} {:>9} {:>9}  {:<9}  {}"
_WATCH_ROW = "{:>10}  {:<20}  {}"
_SORTABLE = [it.name for it in fields(Site) if it.name not in ("site", "state", "last_error", "machine")]
_IN_EVERY_TABLE = "pages", "stored_bytes", "queued", "next_visit"


@command("sites --state failed", "sites --sort wasted --limit 20", "sites example.org --shapes")
@click.argument("names", nargs=-1, metavar="[SITE]...")
@click.option("--state", type=click.Choice(STATES, case_sensitive=False), help="Only the sites in this state.")
@click.option(
    "--sort",
    type=click.Choice(_SORTABLE, case_sensitive=False),
    metavar="FIELD",
    help=f"Largest first, by one of: {', '.join(_SORTABLE)}.",
)
@click.option("--limit", type=click.IntRange(0, sys.maxsize), metavar="N", help="Only the first N rows.")
@click.option("--shapes", is_flag=True, help="List the shapes of the named sites' URLs, and what each has brought.")
@click.option("--watches", is_flag=True, help="List the named sites' watched URLs, and when each is checked next.")
@directory_option
@json_option
@coordinator_option
def sites(
    names: tuple[str, ...],
    state: str | None,
    sort: str | None,
    limit: int | None,
    shapes: bool,
    watches: bool,
    path: Path,
    as_json: bool,
    coordinator: str | None,
) -> None:
    """List the sites that the crawl knows, or the named ones."""
    for flag in [it for it, is_given in (("--shapes", shapes), ("--watches", watches)) if is_given]:
        if not names or sort or state or (shapes and watches):
            raise BadUsage(
                f"{flag} is for named sites, without --sort, --state or another list; give `sites SITE {flag}`."
            )
    more = [] if shapes or watches or as_json else _more_columns(sort, path, coordinator)
    with open_crawl(path, coordinator=coordinator) as crawl:
        named = [known_site(crawl, name, path) for name in names]
        if not (shapes or watches):
            wanted = (site for site in named if state in (None, site.state)) if names else crawl.sites(state)
            listed = _noting(damage := Damage(), wanted)
            is_shared = bool(coordinator) or CrawlDirectory(path).membership.exists()
            _print_sites(_largest(listed, sort, limit) if sort else islice(listed, limit), more, as_json, is_shared)
            damage.report()
            return
    with closing(View(path, coordinator)) as view:
        for site in named:
            (_print_shapes if shapes else _print_watches)(view, site, limit, as_json)


def known_site(crawl: Crawl, name: str, path: Path) -> Site:
    if site := crawl.site(name):
        return site
    raise CommandError(f"The crawl knows no site {name[:80]!r}; {command_for('sites', path)} lists those it does.")


def _noting(damage: Damage, listed: Iterable[Site]) -> Iterator[Site]:
    """So that the others can still be sorted."""
    with damage:
        yield from listed


def _largest(listed: Iterable[Site], field: str, limit: int | None) -> list[Site]:
    def key(site: Site) -> tuple[bool, Any]:
        return (value := getattr(site, field)) is not None, value or 0

    return sorted(listed, key=key, reverse=True) if limit is None else heapq.nlargest(limit, listed, key)


def _print_sites(listed: Iterable[Site], more: list[str], as_json: bool, is_shared: bool) -> None:
    if as_json:
        sys.stdout.buffer.writelines(
            json_line({it.name: getattr(site, it.name) for it in fields(site)}) for site in listed
        )
        return
    cells = "".join(_SORTED_CELL.format(it.upper()) for it in more) + _MACHINE_CELL.format("MACHINE") * is_shared
    print(_SITE_ROW.format("SITE", "STATE", "PAGES", "STORED", "QUEUED", "NEXT VISIT", cells, "LAST ERROR"))
    for site in listed:
        counts = f"{site.pages:,}", text.size(site.stored_bytes), f"{site.queued:,}"
        cells = "".join(_SORTED_CELL.format(_cell(getattr(site, it))) for it in more)
        cells += _MACHINE_CELL.format(site.machine or "") * is_shared
        line = _SITE_ROW.format(site.site, site.state, *counts, _cell(site.next_visit), cells, site.last_error or "")
        print(text.printable(line.rstrip()))


def _more_columns(sort: str | None, path: Path, coordinator: str | None) -> list[str]:
    with closing(View(path, coordinator)) as view:
        watched = ["watched"] if view.queue.has_watches() and sort != "watched" else []
    if sort in ("requests", "wasted"):
        return ["requests", "wasted", *watched]
    return [sort, *watched] if sort and sort not in _IN_EVERY_TABLE else watched


def _cell(value: datetime | float | None) -> str:
    return "" if value is None else text.timestamp(value.timestamp()) if isinstance(value, datetime) else f"{value:,}"


def _print_shapes(view: View, site: Site, limit: int | None, as_json: bool) -> None:
    record = view.queue.get(site.site)
    if view.shared and record and record.machine not in (0, view.shared.machine):
        raise CommandError(f"The machine {site.machine} has {site.site}; run `sitewalk sites --shapes` there.")
    rows = shapes_of_site(view.pages, site.site)[:limit] if record and record.visit else []
    if as_json:
        sys.stdout.buffer.writelines(json_line(row._asdict()) for row in rows)
        return
    print(text.printable(_SHAPE_ROW.format("REQUESTS", "USEFUL", "QUEUED", "STANDING", f"SHAPE ON {site.site}")))
    for row in rows:
        counts = map(_cell, (row.requests, row.useful, row.queued))
        print(text.printable(_SHAPE_ROW.format(*counts, row.standing, row.shape)))


def _print_watches(view: View, site: Site, limit: int | None, as_json: bool) -> None:
    rows = watches_of_site(view, site.site, clock.wall())[:limit]
    if as_json:
        sys.stdout.buffer.writelines(json_line(row._asdict()) for row in rows)
        return
    print(text.printable(_WATCH_ROW.format("EVERY", "NEXT CHECK", f"URL ON {site.site}")))
    for row in rows:
        every = text.exact_duration(row.every_seconds) if row.every_seconds else "once"
        print(text.printable(_WATCH_ROW.format(every, _cell(row.next_check), row.url)))
