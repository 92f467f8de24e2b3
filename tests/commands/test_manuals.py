"""Real pages from a real server: Debian's manuals behind nginx, over TLS with HTTP/2 and gzip."""

from urllib.parse import urldefrag, urljoin, urlsplit

import pytest
from selectolax.lexbor import LexborHTMLParser

from bench import nginx
from crawler import open_crawl


def linked_pages(root, home):
    """By another parser and another resolver than the crawler's."""
    pages, waiting = {}, {home + "index.html"}
    while waiting:
        url = waiting.pop()
        file = root / urlsplit(url).path[1:]
        if url.startswith(home) and url not in pages and file.suffix == ".html" and file.is_file():
            pages[url] = file.read_bytes()
            references = {urldefrag(a.attributes["href"]).url for a in LexborHTMLParser(pages[url]).css("a[href]")}
            waiting |= {urljoin(url, reference) for reference in references}
    return pages


@pytest.mark.skipif(not nginx.is_installed(), reason=f"needs {nginx.PACKAGES}")
@pytest.mark.parametrize("manual", nginx.MANUALS)
def test_every_linked_page_is_fetched_once_and_comes_back_byte_for_byte(sitewalk, tmp_path, manual):
    with nginx.serve(nginx.MANUALS[manual], 1, tmp_path) as served:
        (home,) = served.urls
        sitewalk("crawl", home + "index.html", *served.crawl_flags, "--scope=site", "--delay=0", "--workers=1")
    wanted, log = linked_pages(nginx.MANUALS[manual], home), served.take_log()

    assert len(wanted) > 500
    with open_crawl(sitewalk.dir) as crawl:
        assert [url for url, content in wanted.items() if getattr(crawl.get(url), "body", None) != content] == []
    assert sitewalk("get", home + "index.html").stdout == wanted[home + "index.html"]
    assert len({request.target for request in log}) == len(log)
    assert {(it.protocol, it.encoding) for it in log if home + it.target[1:] in wanted} == {("HTTP/2.0", "gzip")}


@pytest.mark.skipif(not (nginx.NGINX and nginx.HANDBOOK.is_dir()), reason="needs nginx-light and debian-handbook")
def test_the_handbook_is_crawled_whole_in_every_language_and_its_text_decoded(sitewalk, tmp_path):
    """Its partial translations share much of their text, which no trap rule may hold against them."""
    files = sorted(file.relative_to(nginx.HANDBOOK) for file in nginx.HANDBOOK.glob("*/*.html"))
    with nginx.serve(nginx.HANDBOOK, 1, tmp_path) as served:
        (home,) = served.urls
        seeds = [f"{home}{file}" for file in files if file.name == "index.html"]
        sitewalk("crawl", *seeds, *served.crawl_flags, "--scope=site", "--delay=0", "--workers=1")

    assert len(seeds) > 20 and "trap" not in sitewalk.status()["skipped"]
    with open_crawl(sitewalk.dir) as crawl:
        texts = {page.url: page.text() for page in crawl.pages()}
    assert [file for file in files if texts.get(f"{home}{file}") != (nginx.HANDBOOK / file).read_bytes().decode()] == []
    assert "管理者ハンドブック" in sitewalk.rows("get", "--json", home + "ja-JP/index.html")[0]["body"]
