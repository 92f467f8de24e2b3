"""The scanner against lexbor, which builds the tree as a browser does."""

import random
import re
import subprocess
import sys

import pcre2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from bench import nginx
from crawler.web import markup, passages

TAGS = [
    "<a",
    "<A ",
    "<a ",
    "<p",
    "<span",
    "<div",
    "</a",
    "</p",
    "</b>",
    "<area ",
    "<link ",
    "<a href=u>",
    '<a href="w">',
]
ATTRIBUTES = [" href", " HREF=", ' href="', " href='", " class=", ' id="v"', " rel=me", '">', "'>", "/ "]
COMMENTS = ["<!--", "-->", "--!>", "<!", "<?", "<![CDATA[", "]]>"]
SCRIPTS = ["<script>", "<SCRIPT x>", "</script>", "</script ", "</scripts>", "<!--<script>"]
RAW_TEXT = [
    *(
        tag
        for name in ("style", "title", "xmp", "iframe", "noembed", "noframes")
        for tag in (f"<{name}>", f"</{name}>")
    ),
    *("<textarea>", "</TEXTAREA ", "<plaintext>", "<noscript>"),
]
ENTITIES = ["&amp;", "&copy", "&not", "&notin;", "&#65", "&#x41;", "&#35;", "&#0;", "&#128;", "&", "#"]
LETTERS = [*"<>>=\"' \n\t\0xé;-"]
PIECES = TAGS + ATTRIBUTES + COMMENTS + SCRIPTS + RAW_TEXT + ENTITIES + LETTERS


def without_fragments(links):
    return {(name, reference.partition("#")[0]) for name, reference in links if reference.partition("#")[0]}


def scanned(utf8):
    tags = [(name, attributes) for name, attributes in markup.tags(utf8) if name in ("a", "area", "link", "base")]
    return without_fragments((name, markup.unescape(attributes.get("href", ""))) for name, attributes in tags)


def parsed(utf8):
    nodes = LexborHTMLParser(utf8).css("a[href], area[href], link[href], base[href]")
    return without_fragments((node.tag, node.attributes["href"] or "") for node in nodes)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=24).map("".join).map(str.encode))
def test_any_mix_of_pieces(utf8):
    assert scanned(utf8) == parsed(utf8)


@pytest.mark.parametrize(
    "pieces",
    [COMMENTS, SCRIPTS + COMMENTS, RAW_TEXT, ENTITIES + ATTRIBUTES, TAGS + ATTRIBUTES],
    ids=["comments", "scripts", "raw text", "entities", "broken quotes"],
)
def test_links_among_many_pieces_of_one_kind(pieces):
    chance, with_links = random.Random(1), 0
    for _ in range(3000):
        parts = chance.choices(pieces, k=8) + chance.choices(LETTERS, k=3)
        parts += ["<a href=0>", '<a href="1">', '<a href="2', '">']
        utf8 = "".join(chance.sample(parts, len(parts))).encode()
        assert scanned(utf8) == parsed(utf8), utf8
        with_links += bool(scanned(utf8))
    assert with_links > 500


@pytest.mark.skipif(not nginx.is_installed(), reason=f"needs {nginx.PACKAGES}")
@pytest.mark.parametrize("manual", nginx.MANUALS)
def test_every_page_of_a_manual(manual):
    files = list(nginx.MANUALS[manual].rglob("*.html"))
    assert len(files) > 500
    assert [file for file in files if scanned(content := file.read_bytes()) != parsed(content)] == []


def test_a_page_on_which_pcre2_gives_up_is_read_all_the_same():
    utf8 = b"<a href=before>" + b"<p a b c d>" * 900_000 + b"<a href=after>"
    with pytest.raises(pcre2.LibraryError):
        markup._lines_of._machine_code.sub(b"", utf8)
    assert scanned(utf8) == {("a", "before"), ("a", "after")}


@pytest.mark.parametrize("scanner", [markup._lines_of, passages._runs_of], ids=["tags", "passages"])
@given(utf8=st.lists(st.sampled_from([*map(str.encode, PIECES), b"\xa0", b"\x85", b"\v", b"\x1c"])).map(b"".join))
def test_both_engines_read_a_pattern_alike(scanner, utf8):
    by_re = re.sub(scanner._pattern, scanner._template, utf8)
    assert scanner._machine_code.sub(scanner._template, utf8).rstrip(b'"\0') == by_re.rstrip(b'"\0')


def test_links_are_found_where_the_system_forbids_machine_code():
    forbid = "import ctypes, sys; ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) and sys.exit(77)"  # PR_SET_MDWE
    scan = """from crawler.web.markup import scan; print(scan(b'<p><a href="x">'))"""
    done = subprocess.run([sys.executable, "-c", f"{forbid}\n{scan}"], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("only Linux 6.3 and later can forbid it")
    assert done.stdout == "['x']\n", done.stderr
