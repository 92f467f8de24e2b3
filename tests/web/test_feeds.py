"""Feeds as they are really written, the pages behind their links, and how a feed is told from a page."""

import gzip
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.web import feeds, links, views
from crawler.web.sitemaps import Reader, kind_of

URL = "http://a.example/blog/feed"
NOON = datetime(2031, 5, 1, 12, tzinfo=UTC).timestamp()


def read(content, step=10**9, content_type=None):
    reader, content = Reader(URL), content.encode() if isinstance(content, str) else content
    all(reader.add(content[start : start + step]) for start in range(0, len(content), step))
    assert not reader.close(is_whole=True, content_type=content_type).urls and reader.is_feed
    return reader.feed_entries


def paths(content, **traits):
    return [it.url.removeprefix("http://a.example") for it in read(content, **traits)]


@pytest.mark.parametrize(
    "item",
    [
        "<link>http://a.example/x?a=1&amp;b=2</link>",
        "<link>http://a.example/x?a=1&b=2</link>",
        "<LINK>\n  /x?a=1&b=2#comments\n</LINK>",
        "<link> <![CDATA[ http://a.example/x?a=1&b=2 ]]></link>",
        "<link>/x?a=1&b=2<title>never closed",
        "<link/><guid>http://a.example/x?a=1&amp;b=2</guid>",
        '<atom:link rel="self" href="/self"/><link>/x?a=1&b=2</link>',
        '<description><link href="/style.css"><p>raw HTML</description><link>/x?a=1&b=2</link>',
        "<content:encoded><![CDATA[<item><link>/inner</link></item>]]></content:encoded><link>/x?a=1&b=2</link>",
        '<media:content url="/a.jpg"><itunes:image href="/b.jpg" / ><g:item>x</g:item><link>/x?a=1&b=2</link>',
        "<description><![CDATA[<urlset >]]></description><link><![CDATA[/x?a=1&amp;b=2]]></link>",
        "<!-- <link>/old</link> --><link>/x?a=1&b=2</link>",
        "<link>http://relay.example/1</link><feedburner:origLink>http://a.example/x?a=1&b=2</feedburner:origLink>",
        '<media:content url="/a.jpg"/><image><link>/a.jpg</link></image><link>/x?a=1&b=2</link>',
    ],
)
def test_the_link_of_an_rss_item(item):
    channel = "<link>/home</link><image><link>/logo</link></image>"
    assert paths(f"PHP Warning: x\n<rss><channel>{channel}<item>{item}</item></channel></rss>") == ["/x?a=1&b=2"]


@pytest.mark.parametrize(
    "entry",
    [
        '<link href="x"/>',
        "<link rel='replies' href='/comments'/><link rel='alternate' type='text/html' href='x'/>",
        '<link rel="alternate" type="application/pdf" href="/x.pdf"/><link href="x"></link>',
        '<source><link href="/elsewhere"/></source><link title="a > b" href="x"/>',
        '<link rel="enclosure" href="/x.mp3"/><id>http://a.example/base/x</id>',
    ],
)
def test_the_link_of_an_atom_entry(entry):
    assert paths(f'<feed xml:base="/base/"><link href="/home"/><entry>{entry}</entry></feed>') == ["/base/x"]


def test_rss_1_and_items_that_are_never_closed():
    assert paths('<rdf:RDF><item rdf:about="http://a.example/1"><item><link>/2</link></rdf:RDF>') == ["/1", "/2"]


@pytest.mark.parametrize(
    "item",
    ['<guid isPermaLink="false">http://a.example/?p=1</guid>', "<guid>17</guid>", "<link>mailto:a@a.example</link>"],
)
def test_an_item_without_a_page(item):
    assert paths(f"<rss><item>{item}</item></rss>") == []


@pytest.mark.parametrize(
    ("dates", "moment"),
    [
        ("<pubDate>Thu, 01 May 2031 12:00:00 GMT</pubDate>", NOON + 1),
        ("<pubDate>1 May 31 08:00 EDT</pubDate>", NOON + 1),
        ("<pubDate>Thu, 01 May 2031 14:00:00 +02:00</pubDate>", NOON + 1),
        ("<pubDate>2031-05-01 12:00:00</pubDate>", NOON + 1),
        ("<dc:date>2031-05-01</dc:date>", NOON + 43_200),
        ("<published>2020-01-01T00:00:00Z</published><updated>2031-05-01t12:00:00z</updated>", NOON + 1),
        ("<pubDate>jeudi 1er mai</pubDate>", None),
    ],
)
def test_dates(dates, moment):
    assert read(f"<rss><item><link>/x</link>{dates}</item></rss>")[0].changed_at == moment


@pytest.mark.parametrize("charset", ["utf-8", "utf-16", "windows-1251"])
def test_charsets_and_gzip(charset):
    content = f'<?xml version="1.0" encoding="{charset}"?><rss><item><link>/я</link></item></rss>'.encode(charset)
    assert paths(content) == paths(gzip.compress(content), step=3) == ["/%D1%8F"]


@given(st.lists(st.text(max_size=2000), max_size=20), st.integers(50, 50_000))
def test_no_text_of_an_entry_hides_or_adds_a_link(texts, step):
    items = (f"<item><title>{escape(it)}</title><link>/{n}</link></item>" for n, it in enumerate(texts))
    assert paths(f"<rss>{''.join(items)}</rss>", step=step) == [f"/{n}" for n in range(len(texts))]


def test_a_long_feed_gives_its_first_entries_and_no_stump():
    found = paths("<rss>" + "".join(f"<item><link>/{n}/{'x' * 4000}/end</link></item>" for n in range(3000)))
    assert 2500 < len(found) < 3000 and all(it.endswith("/end") for it in found)
    assert len(paths("<rss>" + "<item><link>/x</link>" * (feeds.MAX_ENTRIES + 1))) == feeds.MAX_ENTRIES


@pytest.mark.parametrize(
    ("name", "media_type", "content", "kind"),
    [
        ("feed", "text/html", b'\xef\xbb\xbf\n<?xml version="1.0"?><!-- by x --><rss version="2.0">', "feed"),
        ("feed", "text/xml", b'<!DOCTYPE rss [<!ENTITY a "b">]><rss>', "feed"),
        ("feed", "application/rss+xml", b"Warning: x <rss>", "feed"),
        ("index.rdf", "application/rdf+xml", b'<rdf:RDF xmlns="http://purl.org/rss/1.0/">', "feed"),
        ("map.xml.gz", "application/gzip", gzip.compress(b"<?xml?><sitemapindex>", mtime=0), "sitemap"),
        ("sitemap.txt", "text/plain", b"http://a.example/1\n", "sitemap"),
        ("foaf.rdf", "application/rdf+xml", b'<rdf:RDF xmlns="http://xmlns.com/foaf/0.1/">', None),
        ("rss", "text/html", b"<html><pre><rss></pre>", None),
        ("sitemap", "text/html", b"<!DOCTYPE html><title>Site map</title>", None),
        ("links.txt", "text/plain", b"http://a.example/1\n", None),
        ("feedback.xml", "text/xml", b"<feedback>", None),
    ],
)
def test_what_an_answer_for_a_page_proves_to_be(name, media_type, content, kind):
    assert kind_of(f"http://a.example/{name}", media_type, content) == kind


def test_advertised_feeds_and_sitemaps():
    head = (
        '<link rel="alternate" type="application/rss+xml" href="rss?a&amp;b"><link rel=sitemap href=/map>'
        '<link rel="Alternate" type="Application/Atom+XML; charset=utf-8" href="/atom">'
        '<link rel="alternate" type="application/json" href="/no"><link rel=meta type=application/rdf+xml href=/no>'
    )
    found = links.extract(head.encode(), "utf-8", URL, "sitewalk", ["text/html"])
    assert found.feeds == ["http://a.example/blog/rss?a&b", "http://a.example/atom"]
    assert (found.sitemaps, found.urls) == (["http://a.example/map"], [])


@pytest.mark.parametrize(
    ("view", "pages"),
    [
        ("/w/index.php?title=A_b&diff=9&oldid=8", ["/w/index.php?title=A_b", "/wiki/A_b"]),
        ("/index.php?title=A&oldid=8", ["/index.php?title=A", "/wiki/A"]),
        ("/doku.php?id=a:b&rev=170&do=diff", ["/doku.php?id=a:b", "/wiki/a:b"]),
        ("/wiki/A?version=3&action=diff", ["/wiki/A"]),
        ("/projects/x/wiki/A/3/diff", ["/projects/x/wiki/A"]),
        ("/wiki/A?version=3", ["/wiki/A"]),
        ("/route?id=7&diff=easy", []),
        ("/?option=club&view=history", []),
        ("/manual/install?version=3", []),
        ("/commit/?id=abc", []),
        ("/man/diff", []),
    ],
)
def test_the_page_behind_a_view(view, pages):
    assert views.pages_behind(f"http://a.example{view}", ["/wiki/"]) == [f"http://a.example{it}" for it in pages]
