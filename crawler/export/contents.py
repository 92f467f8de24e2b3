"""What a page says, as programs see it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawler.extract.links import Link

# What can keep a page from being read in full.
COSTLY_HTML, COSTLY_PDF, NO_PDF_READER = "costly HTML", "costly PDF", "no PDF reader"


@dataclass(frozen=True, slots=True, kw_only=True)
class Contents:
    title: str | None
    description: str | None
    published_at: datetime | None
    language: str | None
    detected_language: str | None
    canonical: str | None
    charset: str | None
    text_digest: str
    simhash: str
    links: "list[Link]" = field(repr=False)
    text: str = field(repr=False)
