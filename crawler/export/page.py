"""A page as programs and exports see it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from crawler.web import charsets, directives, media
from crawler.web.urls import origin_of
from storage.pages.records import StoredPage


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
        directives=directives.combine(page.all_directives),
        body=stored.content,
    )
