"""A link as a plug-in sees it."""

from dataclasses import dataclass, field

from crawler.export.page import Page


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    url: str
    text: str
    rel: list[str]
    depth: int  # that the URL has by way of this link
    page: Page = field(repr=False)  # on which it stands
