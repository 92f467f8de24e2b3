"""Pages and sites as records for JSON."""

import base64
from dataclasses import fields
from typing import Any

from crawler.api import Site
from crawler.export.page import Page
from crawler.web import charsets, media

_PAGE_FIELDS = [field.name for field in fields(Page) if field.name != "body"]
_SITE_FIELDS = [field.name for field in fields(Site)]


def page_record(page: Page) -> dict[str, Any]:
    if media.is_text(media.media_type(page.content_type, page.body)):
        body = charsets.read(page.body, page.content_type)
        return record_without_body(page) | {"charset": body.charset, "body": body.text}
    return record_without_body(page) | {"charset": None, "body_base64": base64.b64encode(page.body).decode()}


def record_without_body(page: Page) -> dict[str, Any]:
    return _record(page, _PAGE_FIELDS)


def site_record(site: Site) -> dict[str, Any]:
    return _record(site, _SITE_FIELDS)


def _record(item: Page | Site, names: list[str]) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names}
