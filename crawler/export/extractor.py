"""Reads the fields of `export --text` from a page of any type."""

import threading
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from importlib.util import find_spec
from typing import Any, Protocol

from crawler.errors import CommandError
from crawler.export import fields
from crawler.export.contents import COSTLY_HTML, COSTLY_PDF, NO_PDF_READER, Contents
from crawler.export.extractor_process import ExtractorProcess
from crawler.extract import fingerprints, html, language
from crawler.web import charsets, headers, link_header, media
from crawler.web.urls import Base
from storage.errors import StorageError, missing_extra

BASE_CPU_SECONDS = 1
CHARS_PER_CPU_SECOND = 1_000_000
PDF_BASE_CPU_SECONDS = 5
PDF_BYTES_PER_CPU_SECOND = 100_000
_OF_THE_TEXT: dict[str, Callable[[str], object]] = {
    "detected_language": language.detected_language,
    "text_digest": fingerprints.text_digest,
    "simhash": fingerprints.simhash,
}
_MOST_POSTDATED = timedelta(days=2)  # as by a time without its zone, or the date of tomorrow's edition
_NULLABLE = ("title", "description", "published_at", "language", "canonical")
_of_this_thread = threading.local()


class Source(Protocol):
    """What is read of a `crawler.Page`."""

    @property
    def url(self) -> str: ...
    @property
    def content_type(self) -> str | None: ...
    @property
    def headers(self) -> list[tuple[str, str]]: ...
    @property
    def fetched_at(self) -> datetime: ...
    @property
    def directives(self) -> list[str]: ...
    @property
    def body(self) -> bytes: ...


class Extractor:
    def __init__(self, note: Callable[[str, str], None]) -> None:
        """`note` is told the problem and the URL of each page that was not read in full."""
        self._note, self._process = note, ExtractorProcess()

    def close(self) -> None:
        self._process.close()

    def read(self, page: Source, wanted: Collection[str]) -> dict[str, Any]:
        """At least the wanted ones of `fields.TEXT`, and the charset."""
        needed = {*wanted, "text"} if _OF_THE_TEXT.keys() & wanted else set(wanted)
        found: dict[str, Any] = {**dict.fromkeys(_NULLABLE), "text": "", "links": [], **self._from_body(page, needed)}
        values = headers.by_name(page.headers)
        found["language"] = found["language"] or html.language_in(values.get("content-language", []))
        found["canonical"] = found["canonical"] or _canonical_among(values.get("link", []), page.url)
        if found["published_at"] and found["published_at"] > page.fetched_at + _MOST_POSTDATED:
            found["published_at"] = None
        if "nofollow" in page.directives:
            for link in found["links"]:
                link["nofollow"] = True
        return found | {name: derive(found["text"]) for name, derive in _OF_THE_TEXT.items() if name in wanted}

    def _from_body(self, page: Source, needed: set[str]) -> dict[str, Any]:
        kind = media.media_type(page.content_type, page.body)
        if not media.is_text(kind):
            is_read = kind == "application/pdf" and needed & {"title", "text"}
            return {"charset": None} | (self._from_pdf(page.body, page.url, "text" in needed) if is_read else {})
        decoded = charsets.read(page.body, page.content_type)
        if kind not in media.HTML_TYPES:
            return {"charset": decoded.charset, "text": decoded.text}
        markup = decoded.text if kind == "text/html" else html.as_html(decoded.text)
        return {"charset": decoded.charset} | self._from_html(markup, decoded.charset, page.url, needed)

    def _from_html(self, markup: str, charset: str, url: str, needed: set[str]) -> dict[str, Any]:
        seconds = BASE_CPU_SECONDS + len(markup) / CHARS_PER_CPU_SECOND
        found = self._process.call("crawler.extract.html:from_tree", markup, charset, url, needed, cpu_seconds=seconds)
        if found is None:
            self._note(COSTLY_HTML, url)
            return html.from_scan(markup, charset, url)
        return dict(found)

    def _from_pdf(self, body: bytes, url: str, with_text: bool) -> dict[str, Any]:
        if not find_spec("pypdfium2"):
            self._note(NO_PDF_READER, url)
            return {}
        seconds = PDF_BASE_CPU_SECONDS + len(body) / PDF_BYTES_PER_CPU_SECOND
        document = self._process.call("crawler.extract.pdf:read", body, with_text=with_text, cpu_seconds=seconds)
        if document is None:
            self._note(COSTLY_PDF, url)
            return {}
        return {"title": document.title, "text": document.text}


def contents_of(page: Source) -> Contents:
    """For the Python API."""
    return Contents(**read_in_this_thread(page, fields.TEXT))


def read_in_this_thread(page: Source, wanted: Collection[str]) -> dict[str, Any]:
    """Each thread has an extractor, whose process ends with the thread."""
    if not hasattr(_of_this_thread, "extractor"):
        _of_this_thread.extractor = Extractor(_require_pdf_reader)
    try:
        return dict(_of_this_thread.extractor.read(page, wanted))
    except CommandError as error:
        raise StorageError(str(error)) from None


def _require_pdf_reader(problem: str, url: str) -> None:
    if problem == NO_PDF_READER:
        raise CommandError(missing_extra("The text of a PDF", "pypdfium2", "pdf"))


def _canonical_among(link_headers: list[str], url: str) -> str | None:
    references = (link.reference for link in link_header.parse(link_headers) if "canonical" in link.relations)
    return next(filter(None, map(Base(url).resolve, references)), None)
