"""Pages and sites as JSON Lines."""

import base64
import json
import re
from dataclasses import fields
from datetime import datetime
from typing import Any

from crawler.api import Page, Site
from crawler.text import timestamp

# JSON allows these raw, but a terminal obeys some, and line splitters break at others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")


def page_record(page: Page) -> dict[str, Any]:
    record = _record(page)
    del record["body"]
    record["charset"] = page.charset
    if record["charset"]:
        return record | {"body": page.text()}
    return record | {"body_base64": base64.b64encode(page.body).decode()}


def site_record(site: Site) -> dict[str, Any]:
    return _record(site)


def json_line(record: dict[str, Any]) -> bytes:
    text = json.dumps(record, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode() + b"\n"


def _record(item: Page | Site) -> dict[str, Any]:
    values = ((field.name, getattr(item, field.name)) for field in fields(item))
    return {name: timestamp(value.timestamp()) if isinstance(value, datetime) else value for name, value in values}
