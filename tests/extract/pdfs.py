"""Tiny PDF files (ISO 32000-1, section 7.5)."""


def pdf_of(text: str, title: str | None = None) -> bytes:
    """The text is in Windows-1252, and a form feed in it begins a new page."""
    pages = text.split("\f")
    kids = b" ".join(b"%d 0 R" % (5 + 2 * number) for number in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids),
        b"<<>>" if title is None else b"<</Title<FEFF%s>>>" % _hex(title, "utf-16-be"),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        lines = b" ".join(b"<%s> Tj T*" % _hex(line, "cp1252") for line in page.split("\n"))
        contents = b"BT /F 10 Tf 12 TL 36 756 Td %s ET" % lines
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 4 0 R>>>>/Contents %d 0 R>>"
            % (len(objects) + 2),
            b"<</Length %d>>\nstream\n%s\nendstream" % (len(contents), contents),
        ]
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, contents in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, contents)
    trailer = b"trailer\n<</Size %d/Root 1 0 R/Info 3 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(body))
    return body + table + trailer


def _hex(text: str, encoding: str) -> bytes:
    return text.encode(encoding, "surrogatepass").hex().encode()
