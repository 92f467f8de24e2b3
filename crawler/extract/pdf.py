"""The title and text of a PDF, by PDFium.

`read` takes time and memory without bound on some files, so it is for a process that may be killed.
"""

import re
from contextlib import closing
from typing import NamedTuple

import pypdfium2

from crawler.extract.links import label

_LINE_END = re.compile(r"\r\n?")
# PDFium puts U+FFFE or U+0002 for a hyphen that ends a line, and control characters for glyphs it cannot name.
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Document(NamedTuple):
    title: str | None
    text: str


def read(body: bytes, *, with_text: bool = True) -> Document:
    """A file that is broken, or needs a password, has no title and no text."""
    try:
        pdf = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError:
        return Document(None, "")
    with closing(pdf):
        pages = (_text_of_page(pdf, number) for number in range(len(pdf) if with_text else 0))
        return Document(_title(pdf), "\n\n".join(filter(None, pages)))


def _title(pdf: pypdfium2.PdfDocument) -> str | None:
    try:
        title = pdf.get_metadata_value("Title")
    except UnicodeDecodeError:  # half a surrogate pair
        return None
    return label(_NOT_TEXT.sub("", title)) or None


def _text_of_page(pdf: pypdfium2.PdfDocument, number: int) -> str:
    try:
        with closing(pdf[number]) as page, closing(page.get_textpage()) as characters:
            text = characters.get_text_range(count=characters.count_chars())
    except pypdfium2.PdfiumError:
        return ""
    return _LINE_END.sub("\n", _NOT_TEXT.sub("", text)).strip()
