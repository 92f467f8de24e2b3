"""A site's watched URLs, for `sites --watches` and `why`."""

from datetime import datetime
from typing import NamedTuple

from crawler.export.page import as_datetime
from crawler.web.urls import origin_of, target_of
from storage.crawl_time import read_timeline
from storage.reader import View
from storage.sites.records import Site, Watch


class WatchRow(NamedTuple):
    site: str
    url: str
    every_seconds: float | None  # None for one check only
    next_check: datetime  # the present, if it is due


def watches_of_site(view: View, name: str, wall: float) -> list[WatchRow]:
    """The next to be checked first."""
    site, ahead = view.queue.get(name), _ahead(view, wall)
    rows = [_row(site, it, ahead, wall) for it in view.queue.watches_of(name)] if site else []
    return sorted(rows, key=lambda it: (it.next_check, it.url))


def watch_on(view: View, site: Site, url: str, wall: float) -> WatchRow | None:
    """A watch that was given without a scheme stands for each spelling."""
    if not site.watching:
        return None
    watch = view.queue.watch_on(site.name, url)
    authority = origin_of(url).text.partition("://")[2]
    for host in () if watch else (authority, authority.removeprefix("www.")):
        bare = view.queue.watch_on(site.name, f"https://{host}{target_of(url)}")
        watch = bare if bare and bare.seed.try_http else watch
    return _row(site, watch, _ahead(view, wall), wall) if watch else None


def _ahead(view: View, wall: float) -> float:
    """The site queue's time, of the machine's clock."""
    return view.shared.time() - wall if view.shared else read_timeline(view.directory).ahead


def _row(site: Site, watch: Watch, ahead: float, wall: float) -> WatchRow:
    due_at = max(watch.due_at, site.history.checks_from) - ahead
    return WatchRow(site.name, watch.seed.url, watch.every, as_datetime(max(due_at, wall)))
