"""What a crawl directory knows of one URL and its site."""

from collections.abc import Iterator

from crawler.web.urls import origin_of
from storage.db.encoding import unpack
from storage.db.keys import hash_of, shard_of
from storage.frontier.keys import NEW
from storage.frontier.records import QueueEntry
from storage.frontier.session import SiteSession
from storage.frontier.site_state import SiteState
from storage.frontier.wall_state import Wall
from storage.pages.records import Page, Tombstone
from storage.reader import View


class Evidence:
    def __init__(self, view: View, url: str) -> None:
        self.url, self.origin = url, origin_of(url)
        self.site = view.queue.get(self.origin.site)
        self.shard = shard = view.pages.shard(shard_of(self.origin.site))
        self._site_key = site_key = hash_of(self.origin.site)
        self.state = shard.state(site_key) or SiteState()
        self.session = SiteSession(shard, self.origin.site, self.state.stats.visit)  # which is never committed
        self.robots = shard.robots_file(site_key + hash_of(self.origin.text))
        record = shard.page_or_gone(site_key + hash_of(url))
        self.page = record if isinstance(record, Page) else None
        self.gone = record if isinstance(record, Tombstone) else None
        self.is_known = record is not None or self.session.has_seen(url)
        self.is_queued = self.session.is_waiting(url)
        self.recheck = self.session.among_fetched(url)
        self.fetched = self.recheck.entry if self.recheck else None

    @property
    def wall(self) -> Wall | None:
        """The one at which its site's last turn ended."""
        wall = self.state.wall
        return wall if wall and self.site and self.site.history.last_error == wall.sentence else None

    @property
    def is_sitemap(self) -> bool:
        return self.session.has_seen_sitemap(self.url)

    @property
    def addresses(self) -> list[str]:
        """From which it, or else another page of its site, has come."""
        page = self.page or next((page for _, page in self.shard.page_records(self._site_key)), None)
        return [page.address] if page and page.address else []

    def stored_urls(self) -> Iterator[str]:
        return (page.url for _, page in self.shard.page_records(self._site_key))

    def position_in_queue(self) -> tuple[int, QueueEntry]:
        """How many URLs stand before it."""
        rows = self.shard.environment.scan(self.shard.tables.queue, self._site_key + NEW)
        for ahead, (_, value) in enumerate(rows):
            if (entry := unpack(QueueEntry, value)).url == self.url:
                return ahead, entry
        return 0, QueueEntry(self.url)  # a running crawl has just taken it
