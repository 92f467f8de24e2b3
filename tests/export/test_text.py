"""`export --text`."""

import json

import pytest

from crawler.extract.fingerprints import simhash, text_digest
from tests.extract.pdfs import pdf_of
from tests.fixtures import ROOT, answer, export, stock

PROSE = "Crawlers fetch pages so that search engines can index them."
ARTICLE = f"""<html lang="en_GB"><title> A &amp;\n B </title>
<meta name=description content="About crawlers"><meta property=article:published_time content=2024-03-01T10:00+01:00>
<base href="/docs/"><link rel="Canonical" href="one">
<script>var hidden</script><nav><a href="/"><img alt="Home"></a></nav>
<h1>Head</h1><p>{PROSE}</p><pre>if a:\n    b()</pre>
<ul><li><p>See <a href="two#x" rel="ugc nofollow">the <b>next</b></a>
</ul><footer><a href="#top">Top</a> <a href="mailto:a@a.example">Mail</a> <a href="/">Home</a></footer>"""
COSTLY = {
    "reopened": "<p>" + "".join(f"<b id={it}>" for it in range(2000)) + "<p>x" * 20_000,
}
ANSWERS = [
    answer("article", ARTICLE),
    answer("marked", f"<div>Banner</div><main><h1>Head</h1><nav>Index</nav><aside>{PROSE}</aside></main>"),
    answer("list", "<h1>All</h1><ul>" + "".join(f"<li><a href=/{it}>Story {it}</a>" for it in range(3000))),
    answer("menu", "<svg><title>Icon</title></svg><nav><a href=/x>Only</a></nav>", ("X-Robots-Tag", "nofollow")),
    answer("legacy", "<meta charset=koi8-r><title>Мир</title><a href='?q=я'>Дом</a>".encode("koi8-r")),
    answer("xhtml", f'<html xml:lang="de"><script src="a"/><p>{PROSE}</p></html>', kind="application/xhtml+xml"),
    answer("plain", "a <b>\n  c", ("Content-Language", "fr, en"), kind="text/plain"),
    answer("pdf", b"%PDF-\xff", ("Link", '</a>; rel="next", </b>; rel="canonical"'), kind="application/pdf"),
    answer("paper", pdf_of(PROSE, "On crawlers"), kind="application/pdf"),
    answer("rel", "<a href=/x rel='UGC,me'>X</a> <a href=/x rel='me external'>X</a> <a href=/x rel=nofollow>X</a>"),
    answer("postdated", f"<meta property=article:published_time content=2026-04-01>{PROSE}"),
    answer("moved", "", ("Location", "/article"), status=301),
    answer("gone", "<title>Lost</title><p>Not here", status=404),
    *(answer(path, f"<title>T</title><a href=/x>{PROSE}</a><script>no</script>{it}") for path, it in COSTLY.items()),
]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export(stock(tmp_path_factory.mktemp("text") / "crawl", *ANSWERS), "--text", "--all")


def link(path, text, nofollow=False, rel=""):
    return {"url": ROOT + path, "text": text, "nofollow": nofollow, "rel": rel.split()}


EXPECTED = {
    "article": {
        "title": "A & B",
        "language": "en-GB",
        "description": "About crawlers",
        "published_at": "2024-03-01T09:00:00Z",
        "canonical": ROOT + "docs/one",
        "links": [link("", "Home"), link("docs/two", "the next", nofollow=True, rel="ugc nofollow")],
        "text": f"Head\n\n{PROSE}\n\nif a:\n    b()\n\nSee the next",
    },
    "marked": {"title": None, "text": f"Head\n\n{PROSE}", "language": None, "canonical": None},
    "menu": {"title": None, "links": [link("x", "Only", nofollow=True)], "text": "Only"},
    "legacy": {"title": "Мир", "charset": "koi8-r", "links": [link("legacy?q=%D1", "Дом")]},
    "xhtml": {"text": PROSE, "language": "de"},
    "plain": {"title": None, "text": "a <b>\n  c", "language": "fr", "links": []},
    "pdf": {"text": "", "charset": None, "canonical": ROOT + "b"},
    "paper": {"title": "On crawlers", "text": PROSE, "text_digest": text_digest(PROSE), "simhash": simhash(PROSE)},
    "rel": {"links": [link("x", "X", rel="ugc me external"), link("x", "X", nofollow=True, rel="nofollow")]},
    "postdated": {"published_at": None},
    "moved": {"text": "", "redirect_to": ROOT + "article"},
    "gone": {"title": "Lost", "text": "Not here", "status": 404},
}


def test_each_kind_of_page(exported):
    """One test, so that the costly pages are read once however the tests are shared out."""
    rows = {row["url"].removeprefix(ROOT): row for row in map(json.loads, exported.stdout.splitlines())}
    assert {path: {name: rows[path][name] for name in fields} for path, fields in EXPECTED.items()} == EXPECTED
    assert not any("body" in row or "body_base64" in row for row in rows.values())
    assert "Story 2999" in rows["list"]["text"] and rows["list"]["links"][-1] == link("2999", "Story 2999")
    for row in map(rows.get, COSTLY):
        assert (row["title"], row["links"][0]["url"]) == ("T", ROOT + "x")
        assert PROSE in row["text"] and "no" not in row["text"].split()
    assert "too costly" in exported.stderr
