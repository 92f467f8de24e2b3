"""Reading a crawl from Python."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from crawler.errors import CommandError
from crawler.export.change_feed import Change, changes_since
from crawler.export.contents import Contents as Contents
from crawler.export.page import Page, as_datetime, page_from
from crawler.export.selection import Selection
from crawler.web import directives
from crawler.web.seeds import site_named
from crawler.web.urls import normalize, origin_of
from storage.crawl_time import read_timeline
from storage.errors import StorageError
from storage.reader import View
from storage.shards.damage import Damage
from storage.sites import records as site_records

CrawlError = StorageError
_NOTHING = site_records.SiteTotals(0, 0, 0)


@dataclass(frozen=True, slots=True, kw_only=True)
class Site:
    site: str
    state: str
    priority: int
    linked_from: int
    pages: int
    stored_bytes: int
    queued: int
    last_visit: datetime | None
    visit_seconds: float | None
    mean_response_seconds: float | None
    next_visit: datetime | None
    last_error: str | None
    machine: str | None = None
    requests: int = 0
    wasted: int = 0
    watched: int = 0


class _Viewpoint(NamedTuple):
    machine: int | None  # whose pages are in this directory
    names: dict[int, str]
    running: set[int]
    ahead: float  # how far the site queue's time differs from the clock

    def state_of(self, record: site_records.Site) -> str:
        return "waiting" if record.state == "visiting" and record.machine not in self.running else record.state


class Crawl:
    """A crawl directory, read-only. Make one with `open_crawl`."""

    def __init__(self, directory: str | os.PathLike[str], *, coordinator: str | None = None) -> None:
        self._open_view: View | None = View(Path(directory), coordinator)

    def __enter__(self) -> "Crawl":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._open_view:
            self._open_view.close()
        self._open_view = None

    def get(self, url: str) -> Page | None:
        """The page stored for any spelling of the URL, whatever its status. Without a scheme: https, then http."""
        spellings = [url] if "://" in url.partition("?")[0] else [f"https://{url}", f"http://{url}"]
        for normal in filter(None, map(normalize, spellings)):
            if stored := self._view.pages.get(origin_of(normal).site, normal):
                return page_from(stored)
        return None

    def pages(
        self,
        site: str | None = None,
        *,
        all: bool = False,
        unique: bool = False,
        purpose: Literal["search", "ai"] | None = None,
    ) -> Iterator[Page]:
        """What `sitewalk export` gives with these flags, in no particular order.

        What is damaged is left out, and CrawlError is then raised after the last whole page.
        """
        selection = self._selection(site, all, unique, purpose)
        name = selection.site[0] if selection.site else None
        return map(page_from, self._view.pages.scan(name, selection.admits, unique=unique))

    @contextmanager
    def changes(
        self,
        cursor_path: str | os.PathLike[str],
        site: str | None = None,
        *,
        all: bool = False,
        unique: bool = False,
        purpose: Literal["search", "ai"] | None = None,
    ) -> Iterator[Iterator[Change]]:
        """What `sitewalk export --changes` gives with these flags. Use it in `with`.

        The cursor advances if the block reads the changes to their end, and ends without an error.
        """
        selection = self._selection(site, all, unique, purpose)
        try:
            with changes_since(os.fspath(cursor_path), self._view.pages, selection) as changes:
                yield changes
        except CommandError as error:
            raise CrawlError(str(error)) from None

    def site(self, name: str) -> Site | None:
        record = self._view.queue.get(self._site_name(name))
        return next(self._sites([record] if record else [], None), None)

    def sites(self, state: str | None = None) -> Iterator[Site]:
        """By name. Those of a damaged shard are left out, and CrawlError is then raised after the others."""
        return self._sites(self._view.queue, state)

    @property
    def _view(self) -> View:
        if self._open_view is None:
            raise CrawlError("This crawl is closed; read it inside its `with` block.")
        return self._open_view

    def _selection(self, site: str | None, all: bool, unique: bool, purpose: str | None) -> Selection:
        if purpose is not None and purpose not in directives.OPT_OUTS:
            raise ValueError(f"purpose cannot be {purpose!r}; give one of {', '.join(directives.OPT_OUTS)}, or None.")
        return Selection(() if site is None else (self._site_name(site),), bool(all), purpose, bool(unique))

    def _site_name(self, text: str) -> str:
        return site_named(text) or "?"  # which no site is called

    def _sites(self, stored: Iterable[site_records.Site], wanted: str | None) -> Iterator[Site]:
        directory, shared = self._view.directory, self._view.shared
        if shared:
            machines = shared.machines()
            running = {machine.id for machine in machines if machine.state == "running"}
            viewpoint = _Viewpoint(shared.machine or None, {it.id: it.name for it in machines}, running, 0)
        else:
            running = {0} if directory.is_locked() else set()
            viewpoint = _Viewpoint(0, {}, running, round(read_timeline(directory).ahead))
        return self._readable((it for it in stored if wanted in (None, viewpoint.state_of(it))), viewpoint)

    def _readable(self, records: Iterable[site_records.Site], viewpoint: _Viewpoint) -> Iterator[Site]:
        damage = Damage()
        for record in records:
            with damage:
                yield self._site(record, viewpoint)
        damage.report()

    def _site(self, record: site_records.Site, viewpoint: _Viewpoint) -> Site:
        state, ahead = viewpoint.state_of(record), viewpoint.ahead
        history = record.history
        is_scheduled = history.due_at and state not in ("found", "visiting")
        is_here = record.visit and record.machine == viewpoint.machine
        stored = (
            site_records.SiteTotals.in_state(self._view.pages.state(record.name)) if is_here else record.totals
        ) or _NOTHING
        return Site(
            site=record.name,
            state=state,
            priority=record.priority,
            linked_from=record.linked_from,
            pages=stored.pages,
            stored_bytes=stored.stored_bytes,
            queued=stored.queued,
            last_visit=as_datetime(history.last_visit - ahead) if history.last_visit else None,
            visit_seconds=history.visit_seconds and round(history.visit_seconds, 3),
            mean_response_seconds=history.mean_response_seconds and round(history.mean_response_seconds, 4),
            next_visit=as_datetime(history.due_at - ahead) if is_scheduled else None,
            last_error=history.check_error or history.last_error,
            machine=viewpoint.names.get(record.machine),
            requests=stored.requests,
            wasted=stored.wasted,
            watched=record.watching.count if record.watching else 0,
        )


def open_crawl(directory: str | os.PathLike[str] = "crawl-data", *, coordinator: str | None = None) -> Crawl:
    """Opens a crawl for reading, which is safe while it runs. Raises CrawlError.

    `coordinator` is the URL of a shared site queue, where the one that the directory remembers will not do.
    """
    return Crawl(directory, coordinator=coordinator)
