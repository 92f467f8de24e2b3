"""Reading a crawl from Python."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from types import TracebackType
from typing import Literal

from crawler.selection import Selection
from crawler.web import charsets, directives, media
from crawler.web.seeds import site_named
from crawler.web.urls import normalize, origin_of
from storage import records
from storage.errors import StorageError
from storage.reader import Reader
from storage.shard import StoredPage
from storage.sites import records as site_records
from storage.timeline import read_timeline

CrawlError = StorageError


@dataclass(frozen=True, slots=True, kw_only=True)
class Page:
    url: str
    site: str
    status: int
    content_type: str | None
    address: str
    headers: list[tuple[str, str]] = field(repr=False)
    fetched_at: datetime
    checked_at: datetime
    digest: str
    duplicate_of: str | None
    redirect_to: str | None
    truncated: bool
    directives: list[str]
    body: bytes = field(repr=False)

    @property
    def charset(self) -> str | None:
        """What `text` decodes the body from. None if the page is not text."""
        is_text = media.is_text(media.media_type(self.content_type, self.body))
        return charsets.read(self.body, self.content_type).charset if is_text else None

    def text(self) -> str:
        """The body, decoded as a browser would."""
        return charsets.read(self.body, self.content_type).text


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


class Crawl:
    """A crawl directory, read-only. Make one with `open_crawl`."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self._open_reader: Reader | None = Reader.open(Path(directory))

    def __enter__(self) -> "Crawl":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        if self._open_reader:
            self._open_reader.close()
        self._open_reader = None

    def get(self, url: str) -> Page | None:
        """The page stored for any spelling of the URL, whatever its status. Without a scheme: https, then http."""
        spellings = [url] if "://" in url.partition("?")[0] else [f"https://{url}", f"http://{url}"]
        for normal in filter(None, map(normalize, spellings)):
            if stored := self._reader.pages.get(origin_of(normal).site, normal):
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

        Damaged pages are left out, and CrawlError is then raised after the last whole one.
        """
        if purpose is not None and purpose not in directives.REFUSALS:
            raise ValueError(f"purpose cannot be {purpose!r}; give one of {', '.join(directives.REFUSALS)}, or None.")
        selection = Selection(None if site is None else self._site_name(site), all, purpose, unique)
        return map(page_from, self._reader.pages.scan(selection.site, selection.admits, unique=unique))

    def site(self, name: str) -> Site | None:
        record = self._reader.queue.get(self._site_name(name))
        return next(self._sites([record] if record else [], None), None)

    def sites(self, state: str | None = None) -> Iterator[Site]:
        """By name."""
        return self._sites(self._reader.queue, state)

    @property
    def _reader(self) -> Reader:
        if self._open_reader is None:
            raise CrawlError("This crawl is closed; read it inside its `with` block.")
        return self._open_reader

    def _site_name(self, text: str) -> str:
        return site_named(text) or "?"  # which no site is called

    def _sites(self, stored: Iterable[site_records.Site], wanted: str | None) -> Iterator[Site]:
        directory = self._reader.directory
        is_running, ahead = directory.is_locked(), round(read_timeline(directory).ahead)
        return (self._site(it, state, ahead) for it in stored if wanted in (None, state := _state(it, is_running)))

    def _site(self, record: site_records.Site, state: str, ahead: float) -> Site:
        """`ahead` is how far the crawl's time differs from the machine's."""
        history = record.history
        is_scheduled = history.due_at and state not in ("found", "visiting")
        stored = (self._reader.pages.state(record.name) if record.visit else None) or records.SiteState()
        return Site(
            site=record.name,
            state=state,
            priority=record.priority,
            linked_from=record.linked_from,
            pages=stored.pages,
            stored_bytes=stored.stored_bytes,
            queued=stored.queued,
            last_visit=_moment(history.last_visit - ahead) if history.last_visit else None,
            visit_seconds=history.visit_seconds and round(history.visit_seconds, 3),
            mean_response_seconds=history.mean_response_seconds and round(history.mean_response_seconds, 4),
            next_visit=_moment(history.due_at - ahead) if is_scheduled else None,
            last_error=history.last_error,
        )


def open_crawl(directory: str | os.PathLike[str] = "crawl-data") -> Crawl:
    """Opens a crawl for reading, which is safe while it runs. Raises CrawlError."""
    return Crawl(directory)


def _state(record: site_records.Site, is_running: bool) -> str:
    return "waiting" if record.state == "visiting" and not is_running else record.state


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def page_from(stored: StoredPage) -> Page:
    page = stored.page
    return Page(
        url=page.url,
        site=origin_of(page.url).site,
        status=page.status,
        content_type=page.content_type,
        address=page.address,
        headers=[(name, value) for name, value in page.headers],
        fetched_at=_moment(page.fetched_at),
        checked_at=_moment(page.checked_at),
        digest=page.digest.hex(),
        duplicate_of=stored.duplicate_of,
        redirect_to=page.redirect_to,
        truncated=page.truncated,
        directives=directives.combine(page.wishes),
        body=stored.content,
    )
