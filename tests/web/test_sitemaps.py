import gzip
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.web import links, sitemaps

A, B = "http://a.example/1?x=1&y=2", "http://a.example/%C3%A9"
XML = '<?xml version="1.0"?><urlset xmlns="x"><url><loc>http://a.example/1?x=1&amp;y=2</loc></url><url><loc>/é</loc>'


def read(content, step=2**14, is_whole=True):
    reader = sitemaps.Reader("http://a.example/map")
    all(reader.add(content[start : start + step]) for start in range(0, len(content), step))
    return reader, reader.close(is_whole=is_whole)


@pytest.mark.parametrize(
    "content",
    [
        XML.encode(),
        XML.encode("utf-16"),
        gzip.compress(XML.encode("utf-8-sig")),
        gzip.compress(gzip.compress(XML.encode())),
        gzip.compress(XML[:70].encode()) + gzip.compress(XML[70:].encode()),
        f"Warning: x\n<URLSET><loc>\n {A}\n</loc><!-- <loc>/no</loc> --><loc><![CDATA[{B}]]></loc>".encode(),
        f"<s:urlset><s:loc>{A}</s:loc><image:loc>/no</image:loc><s:loc x='1'>{B}</s:loc>".encode(),
        f"\ufeff{A}\r\n\r\n# mine\r\n  http://a.example/é  ".encode(),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("step", [1, 2**14])
def test_forms(content, step):
    reader, listed = read(content, step)
    assert (listed.urls, reader.is_index, reader.is_cut) == ([A, B], False, False)


def test_an_index_and_a_page_that_is_no_sitemap():
    reader, listed = read(f"<sitemapindex><sitemap><loc>{B}</loc>".encode())
    assert reader.is_index and listed.urls == [B]
    assert read(b'<html><a href="http://a.example/">Not found</a>')[1].urls == []


def test_no_entity_is_expanded():
    doctype = '<!DOCTYPE x [<!ENTITY a "http://a.example/inner"><!ENTITY b "&a;&a;"><!ENTITY c SYSTEM "absent.txt">]>'
    _, listed = read(f"{doctype}<urlset><loc>&b;</loc><loc>&c;</loc><loc>{B}</loc>".encode())
    assert (listed.urls, listed.unusable) == ([B], 2)


def test_the_stump_of_a_url_is_dropped():
    assert read(f"{A}\n{B}".encode(), is_whole=False)[1].urls == [A]
    assert read(f"<urlset><loc>{A}</loc><loc>{B}".encode(), is_whole=False)[1].urls == [A]


@settings(max_examples=25)
@given(st.lists(st.integers(0, 40_000), min_size=1, max_size=6), st.integers(500, 70_000), st.booleans())
def test_where_the_pieces_end_changes_nothing(comments, step, is_gzipped):
    entries = [f"<loc>/{number}</loc>" for number in range(3000)]
    for index, length in enumerate(comments):
        entries[400 * index] += "<!--" + "<loc>/no</loc>" * (length // 14) + "-->"
    content = ("<urlset>" + "".join(entries)).encode()
    _, listed = read(gzip.compress(content, 1) if is_gzipped else content, step)
    assert listed.urls == [f"http://a.example/{number}" for number in range(3000)]


@pytest.mark.parametrize(("extra", "is_cut"), [(0, False), (5000, True)])
def test_the_limit_of_urls(extra, is_cut):
    reader, listed = read("".join(f"http://a.example/{n}\n" for n in range(links.MAX_LINKS + extra)).encode())
    assert (len(listed.urls), reader.is_cut) == (links.MAX_LINKS, is_cut)


def test_a_bomb_is_read_to_the_limit_in_little_memory():
    start = gzip.compress(f"<urlset><loc>{B}</loc>".encode())
    bomb = gzip.compress(start + gzip.compress(b"x" * 2**20) * 5000)
    tracemalloc.start()
    reader, listed = read(bomb)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (listed.urls, reader.is_cut) == ([B], True) and peak < 2**21


@pytest.mark.parametrize("step", [1, 2**14])
def test_a_lastmod_belongs_to_its_own_entry(step):
    reader, _ = read(
        b"<urlset><url><loc>/none</loc></url><url><lastmod>1970-01-02T01:00+01:00</lastmod><loc>/before</loc></url>"
        b"<url><loc>/day</loc><lastmod> 1970-01-02 </lastmod></url><url><loc>/bad</loc><lastmod>May</lastmod></url>"
        b"<url><loc>/edge</loc><lastmod>9999-12-31</lastmod></url></urlset>",
        step,
    )
    assert reader.modified == {"http://a.example/before": 86_400, "http://a.example/day": 2 * 86_400}


@pytest.mark.parametrize(
    "content",
    [
        f"<urlset><url>{A}</url><url>\n<![CDATA[{B}]]></url>",
        f"<sitemapindex><sitemap> {A} </sitemap><sitemap>new<loc>{B}</loc></sitemap>",
        "<urlset><url><loc>a.example/1?x=1&amp;y=2</loc></url><url>a.example/é</url>",
        "a.example/1?x=1&y=2\nand/or\na.example/é",
    ],
)
def test_entries_without_loc_or_scheme(content):
    _, listed = read(content.encode())
    assert (listed.urls, listed.unusable) == ([A, B], 0)


@pytest.mark.parametrize(
    ("reference", "has_host"),
    [
        *((it, True) for it in ("a.example", "A.example:8080/x", "httpd.a.example/x", "www.b.example/x")),
        *((it, False) for it in ("page.html", "index.php/x", "v1.2/x", "/a.example/x", "me@a.example", "")),
    ],
)
def test_a_missing_scheme_is_the_sitemaps_own(reference, has_host):
    assert sitemaps.with_scheme(reference, "https://a.example/map") == "https://" * has_host + reference


@pytest.mark.parametrize(("lastmod", "days"), [("1970", 365), ("1970-02", 59), ("1970-12", 365), ("1970-13", None)])
def test_a_month_or_a_year_means_its_end(lastmod, days):
    reader, _ = read(f"<urlset><url><loc>{B}</loc><lastmod>{lastmod}</lastmod></url>".encode())
    assert reader.modified.get(B) == (days and days * 86_400)


def test_long_urls_are_read_though_their_escapes_pass_the_size_of_the_file():
    entries = "".join(f"<loc>/{number}{'é' * 1000}</loc>" for number in range(9000))
    reader, listed = read(f"<urlset>{entries}".encode())
    assert (len(listed.urls), reader.is_cut) == (9000, False) and sum(map(len, listed.urls)) > sitemaps.MAX_BYTES
