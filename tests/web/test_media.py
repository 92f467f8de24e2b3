import pytest

from crawler.web import media


@pytest.mark.parametrize(
    ("header", "content", "kind"),
    [
        *((header, b"", "text/html") for header in ("TEXT/HTML;;charset=", '"text/html"', "text/html charset=utf-8")),
        *((header, b"<p>\0", "text/html") for header in (None, "", "html", "*/*", "unknown/unknown", "; charset=x")),
        ("text/plain, text/plain", b"", "text/plain"),
        (None, "<p>".encode("utf-16"), "text/html"),
        (None, b"\x89PNG\r\n\x1a\n", "application/octet-stream"),
        (None, b"%PDF-1.4", "application/pdf"),
    ],
)
def test_sloppy_and_missing_types(header, content, kind):
    assert media.media_type(header, content) == kind


@pytest.mark.parametrize(
    ("path", "is_other"),
    [("a.JPG", True), ("a.jpg/", False), ("?a.jpg", False), ("Node.js", False), ("File:a.jpg", False), ("zip", False)],
)
def test_extensions(path, is_other):
    assert media.names_other_type(f"http://a.zip/{path}", ["text/html"]) == is_other
