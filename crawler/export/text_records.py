"""The records of `export --text`."""

from typing import Any

from crawler.export.extractor_process import ExtractorProcess
from crawler.export.page import Page, record_without_body
from crawler.extract import html
from crawler.extract.html import Contents
from crawler.web import charsets, headers, link_header, media
from crawler.web.urls import Base


class TextRecords:
    def __init__(self) -> None:
        self.scanned = 0  # pages whose tree could not be read
        self.first_scanned = ""
        self._extractor = ExtractorProcess()

    def close(self) -> None:
        self._extractor.close()

    def record_of(self, page: Page) -> dict[str, Any]:
        kind = media.media_type(page.content_type, page.body)
        decoded = charsets.read(page.body, page.content_type) if media.is_text(kind) else None
        if decoded and kind in media.HTML_TYPES:
            markup = decoded.text if kind == "text/html" else html.as_html(decoded.text)
            found = self._read(markup, decoded.charset, page.url)
        else:
            found = html.of_plain_text(decoded.text if decoded else "")
        values = headers.by_name(page.headers)
        found["language"] = found["language"] or html.language_in(values.get("content-language", []))
        found["canonical"] = found["canonical"] or _canonical_among(values.get("link", []), page.url)
        if "nofollow" in page.directives:
            for link in found["links"]:
                link["nofollow"] = True
        return {**record_without_body(page), "charset": decoded and decoded.charset, **found}

    def _read(self, markup: str, charset: str, url: str) -> Contents:
        if found := self._extractor.read(markup, charset, url):
            return found
        self.scanned, self.first_scanned = self.scanned + 1, self.first_scanned or url
        return html.from_scan(markup, charset, url)


def _canonical_among(link_headers: list[str], url: str) -> str | None:
    references = (link.reference for link in link_header.parse(link_headers) if "canonical" in link.relations)
    return next(filter(None, map(Base(url).resolve, references)), None)
