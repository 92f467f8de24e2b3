"""Each parser of bytes from strangers, with what must hold for any input, and a sample to start from."""

import gzip
import io
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from dnslib import QTYPE, RR, DNSRecord

from crawler.page import retries
from crawler.page.http import Request, Response
from crawler.page.process import process
from crawler.page.recheck import Stored
from crawler.settings.model import Settings
from crawler.web import (
    blocklists,
    directives,
    endless_urls,
    headers,
    link_header,
    media,
    passages,
    robots,
    seeds,
    shapes,
    sitemaps,
    tdmrep,
    url_noise,
    urls,
    views,
)
from dnscache import wire
from storage.db.encoding import pack
from storage.frontier.records import Queued, QueueEntry

URL = "http://a.example/dir/page?q=1"
SETTINGS = Settings()


class Target(NamedTuple):
    check: Callable[[bytes], None]
    samples: list[bytes]


def assert_fetchable(links):
    for link in links:
        assert link.isascii() and link.isprintable() and urls.origin_of(link).site


def read_response(content):
    head, _, body = content.partition(b"\n\n")
    status, pairs = headers.parse(head.splitlines(keepends=True))
    response = Response(status, pairs, headers.by_name(pairs), body)
    for value in response.fields.get("retry-after", ()):
        assert (headers.retry_after(value, 1e9, response.header("date") or "") or 0) >= 0
    last_try = Queued(b"", QueueEntry(URL, attempts=retries.ATTEMPTS_IN_OUTAGE))
    result = process(Request(URL, urls.origin_of(URL), [], 0, last_try), response, Stored(), SETTINGS, [])
    assert_fetchable([*result.links.urls, *filter(None, [result.leads_to])])
    assert all(len(it) <= len(result.utf8) for it in passages.long_passages(result.utf8 or b""))
    if result.revision:
        assert pack(result.revision.page) and len(result.revision.page.directives) <= directives.MAX_DIRECTIVES


def read_links(content):
    read_response(b"HTTP/1.1 200 OK\n\n" + content)


def read_script(content):
    read_links(b"<script>location = a;</script><script>" + content)


def read_header_value(content):
    value = content.decode("latin-1")
    assert all(link.reference.isascii() for link in link_header.parse([value]))
    assert set(directives.refused_usages(value)) <= {"search=n", "train-ai=n"}


def read_type(content):
    for header in None, "text/html", "application/octet-stream":
        if media.is_wanted(media.media_type(header, content), SETTINGS.types):
            assert media.may_be_wanted(header, content, False, SETTINGS.types)


def read_tdmrep(content):
    assert tdmrep.Rules(content).reserves(URL) in (True, False)


def read_robots(content):
    rules = robots.Rules(content, "sitewalk")
    assert rules.crawl_delay >= 0 and all(reference.isascii() for reference in rules.sitemaps)
    for url in URL, urls.Base(URL).resolve("/" + content[-20:].decode("latin-1").lstrip("/\\")) or URL:
        assert rules.allow(url) in (True, False)
        assert set(rules.refused_uses(url)) <= {"search=no", "ai-train=no", "ai-input=no", "search=n", "train-ai=n"}


def read_sitemap(content):
    reader, step = sitemaps.Reader(URL), 1 + len(content) % 97
    for start in range(0, len(content), step):
        reader.add(content[start : start + step])
    assert_fetchable(reader.close(is_whole=True).urls)
    for entry in reader.feed_entries:
        assert_fetchable([entry.url, *views.pages_behind(entry.url, ["/wiki/"])])
    assert sitemaps.kind_of(URL, "text/xml", content) in (None, "sitemap", "feed")


def read_url(content):
    if url := urls.Base(URL).resolve(content.decode(errors="replace")):
        plain = url_noise.without_noise(url)
        assert_fetchable([url, plain])
        assert urls.origin_of(plain) == urls.origin_of(url) and len(plain) <= len(url)
        assert shapes.shapes_of(url).names
        assert not endless_urls.narrowing(url)(url) and not endless_urls.regrows(url, [url])
        gists = passages.Gists(url, endless_urls.suspicion_of(url))
        for passage in [*passages.passages(content), *passages.long_passages(content)]:
            gists.of(passage)


def read_dns(content):
    with suppress(wire.Malformed):
        assert wire.pack_reply(wire.parse_query(content), wire.SERVER_FAILURE, over_tcp=False)
    with suppress(wire.Malformed):
        assert sum(len(record.data) for record in wire.parse_answers(content)[1]) < len(content)
    with suppress(wire.Malformed):
        reply = wire.parse_reply(content)
        assert all(0 <= offset <= len(reply.records) - 4 and ttl < 2**31 for offset, ttl in reply.ttls)


def read_blocklist(content):
    found = blocklists.parse_blocklist([content.decode(errors="replace")])
    assert_fetchable(f"http://{name}/" for name in found if isinstance(name, str))


def read_seeds(content):
    found = seeds.parse_list(io.TextIOWrapper(io.BytesIO(content), "utf-8", "replace"))
    assert_fetchable(seed.url for seed in found if isinstance(seed, seeds.TypedSeed))


_PAGE = (
    b'<?xml encoding="koi8-r"?><meta charset=cp1251><base href="/b/"><meta name=robots content="noai, max-snippet: 1">'
    b'<meta http-equiv=refresh content="0; url=\'x\'"><!-- c --><script>"<a>"</script><link rel=alternate href=/l>'
    b'<p>May 2031, 12:00:01 <a href="//b.example/\xec?\xe8&amp;&#x41;#f" rel=me>a</a><iframe src=f></iframe>'
)
_HEAD = (
    b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\nContent-Type: text/html; charset=utf-16\nContent-Encoding: gzip, br\n"
    b"Location: /caf\xc3\xa9\nRefresh: 1; url=/r\nX-Robots-Tag: bot: none,\n noai\nContent-Signal: ai-train=no\n"
    b"Retry-After: Thu, 01 Jan 2032 00:02:00 GMT\nDate: Thursday, 01-Jan-70 00:00:00 +0100\n\n"
)
_ROBOTS = (
    b"\xef\xbb\xbfUser-agent: *\r\nuser agent: sitewalk/1\nCrawl-delay: 1,5\n\nDisallow: /*?q=%2f*$ # c\nAllow: /dir\n"
    b"Content-Signal: /dir search=no, ai-train=yes\nSitemap: http://a.example/\xe9.xml\nDisallow: http://a.example/x\n"
)
_ROBOTS += b"\xc2\xa0Content-Usage:\xa0/dir train-ai=n\nAllow: https://*.a.example:1/%3f\n"
_SCRIPT = b"var a = '\\x2f', r = /[/]/; function f() { if (a) location = `b`; else top.location.replace(a + 'c') }\n"
_SCRIPT += b"setTimeout(() => f(), 2 * 1e3); $(document).ready(f) // c\n</script><body onload='(function(){f()})()'>"
_TDMREP = b'[{"location": "/dir/*?q$", "tdm-reservation": 0}, {"location": "http://a.example", "tdm-reservation": 1}]'
_SITEMAP = b"<s:urlset><!-- c --><s:loc>http://a.example/?a&amp;b</s:loc><s:loc><![CDATA[/x]]></s:loc></s:urlset>"
_SITEMAP += b"<s:url><s:lastmod>2031-05-01T10:00:00+02:00</s:lastmod><s:loc>/y</s:loc></s:url>"
_SITEMAP += b"<s:url>www.a.example:80/z<s:lastmod>9999</s:lastmod></s:url>"
_RSS = b"<rss><item><description><![CDATA[<link>]]></description><link>/i.php?title=A&amp;diff=2</link><!-- c -->"
_RSS += b"<pubDate>Thu, 01 May 2031 10:00:00 +02:00</pubDate><item><guid>http://a.example/wiki/B/3/diff</guid></item>"
_ATOM = b'<?xml encoding="koi8-r"?><a:feed xml:base="/b/"><a:entry><a:link href="x"/><a:updated>2031-05-01</a:updated>'
_QUERY = DNSRecord.question("www.a.example")
_ANSWER = _QUERY.reply()
_ANSWER.add_answer(*RR.fromZone("www.a.example. 60 IN CNAME a.example.\na.example. 60 IN A 192.0.2.1"))
_ANSWER.add_auth(*RR.fromZone("example. 60 IN SOA ns.example. a.example. 1 2 3 4 5"))

TARGETS = {
    "links": Target(read_links, [_PAGE, "\ufeff<a href=/é?é>".encode("utf-16-le")]),
    "responses": Target(read_response, [_HEAD + gzip.compress(_PAGE, mtime=0), _HEAD.replace(b"200", b"302")]),
    "scripts": Target(read_script, [_SCRIPT]),
    "header values": Target(read_header_value, [b'</a,b>; rel="next \\" x"; a=b, <c>', b'search=n;a="b,", train-ai']),
    "types": Target(read_type, [b"%PDF-1.4", b"\xff\xfe<\0p\0>\0", b"<?xml?><!-- c --><html>", b"\x1f\x8b\x08\0"]),
    "tdmrep": Target(read_tdmrep, [_TDMREP]),
    "robots": Target(read_robots, [_ROBOTS, "User-agent: *\nDisallow: /é".encode("utf-16")]),
    "sitemaps": Target(read_sitemap, [_SITEMAP, gzip.compress(_SITEMAP, mtime=0) * 2, b"http://a.example/1\r\n/2"]),
    "feeds": Target(read_sitemap, [_RSS, _ATOM]),
    "urls": Target(read_url, [b"/(S(a1))/2031/05;jsessionid=0123456?utm_a=1&page=2", b"//u:p@[::ffff:1.2.3.4]:81/%"]),
    "dns": Target(
        read_dns, [bytes(_ANSWER.pack()), wire.pack_query(1, wire.Question.about("a.b", QTYPE.A), edns=True)]
    ),
    "blocklists": Target(read_blocklist, [b"id,domain\r\n1,a.example\n::1 b.example c # d\n||e.example^\n*.f\n"]),
    "seeds": Target(read_seeds, [b'rank;"url"\r\n1;a.example\n# c\n2;"http://b.example:80/x"\n', b"1,[::1]\n"]),
}
