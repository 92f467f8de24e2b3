"""A page as programs and exports see it."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from crawler.export import fields
from crawler.export.contents import Contents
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
    soft_404: bool = False
    body: bytes = field(repr=False)

    @property
    def charset(self) -> str | None:
        """What `text` decodes the body from. None if the page is not text."""
        is_text = media.is_text(media.media_type(self.content_type, self.body))
        return charsets.read(self.body, self.content_type).charset if is_text else None

    def text(self) -> str:
        """The body, decoded as a browser would."""
        return charsets.read(self.body, self.content_type).text

    def extract(self) -> Contents:
        """The fields of `export --text`. Raises CrawlError for a PDF if the extra `pdf` is not installed."""
        from crawler.export.extractor import contents_of  # which is slow to import

        return contents_of(self)


def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def page_from(stored: StoredPage, kind: type[Page] = Page) -> Page:
    page = stored.page
    return kind(
        url=page.url,
        site=origin_of(page.url).site,
        status=page.status,
        content_type=page.content_type,
        address=page.address,
        headers=[(name, value) for name, value in page.headers],
        fetched_at=as_datetime(page.fetched_at),
        checked_at=as_datetime(page.checked_at),
        digest=page.digest.hex(),
        duplicate_of=stored.duplicate_of,
        redirect_to=page.redirect_to,
        truncated=page.truncated,
        directives=directives.combine(page.all_directives),
        soft_404=page.soft_404,
        body=stored.content,
    )


def page_record(page: Page, names: tuple[str, ...] = fields.WITH_BODY, found: Mapping[str, Any] = {}) -> dict[str, Any]:
    """`found` has those of `fields.TEXT`, and with them the charset."""
    if names == fields.WITH_BODY:  # which has either `body` or `body_base64`
        return {name: getattr(page, name) for name in fields.PAGE} | _body_fields(page)
    if "body" in names or "body_base64" in names:
        found = dict.fromkeys(fields.BODY) | _body_fields(page) | dict(found)
    return {name: found[name] if name in found else getattr(page, name) for name in names}


def _body_fields(page: Page) -> dict[str, Any]:
    if media.is_text(media.media_type(page.content_type, page.body)):
        body = charsets.read(page.body, page.content_type)
        return {"charset": body.charset, "body": body.text}
    return {"charset": None, "body_base64": base64.b64encode(page.body).decode()}
