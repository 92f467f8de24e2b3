from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract.pdf import Document, read
from tests.extract.pdfs import pdf_of

NOTHING = Document(None, "")


def test_lines_end_in_a_line_feed_and_pages_in_a_blank_line():
    assert read(pdf_of("Café\nau lait\f\fThe end", "Menu")) == Document("Menu", "Café\nau lait\n\nThe end")


def test_a_word_that_is_broken_at_a_lines_end_is_joined():
    assert read(pdf_of("a well-known hyphen-\nation")).text == "a well-known hyphenation"


def test_glyphs_without_a_character_are_left_out():
    assert read(pdf_of("a\x01b\x02c\x0bd")).text == "abcd"


def test_the_title_can_be_read_alone():
    assert read(pdf_of("Text", "Title"), with_text=False) == Document("Title", "")


def test_the_title_is_tidied():
    titles = {" A\r\n\tb\x01 𝄞 ": "A b 𝄞", " ": None, None: None, "x" * 2000: "x" * 1000}
    assert {title: read(pdf_of("Text", title)).title for title in titles} == titles


def test_a_title_that_is_not_unicode_does_not_lose_the_text():
    assert read(pdf_of("Text", "a\ud800b")) == Document(None, "Text")


def test_a_bad_page_does_not_lose_the_rest():
    assert read(pdf_of("one\ftwo\fthree").replace(b"5 0 R 7 0 R", b"5 0 R 0 0 R")).text == "one\n\nthree"


def test_what_is_no_pdf_is_empty():
    assert [read(body) for body in (b"", b"<html>", b"%PDF-1.4\n")] == [NOTHING] * 3


def test_a_file_that_needs_a_password_is_empty():
    hashed = b"<%s>" % (b"ab" * 32)
    encrypt = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O%s/U%s>>" % (hashed, hashed)
    assert read(pdf_of("Secret", "Secret").replace(b"/Root", encrypt + b"/Root")) == NOTHING


@settings(max_examples=30)
@given(st.integers(0, 900), st.integers(0, 40), st.binary(max_size=4))
def test_a_damaged_file_never_raises(at, lost, damage):
    body = pdf_of("one\ftwo", "Title")
    title, text = read(body[:at] + damage + body[at + lost :])
    assert b"\0" not in f"{title}{text}".encode()
