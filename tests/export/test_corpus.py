"""The filters that need the text, the choice of fields, and the link graph."""

import json
import os
import random

import pytest
from msgspec.structs import replace
from warcio import ArchiveIterator

from crawler.errors import CommandError
from storage.pages import bodies
from tests.fixtures import FRENCH, GERMAN, ROOT, answer, export, stock

OTHER = "http://b.example/"


def rows(done):
    return list(map(json.loads, done.stdout.splitlines()))


def canonical(url):
    return f"<link rel=canonical href={url}>"


def test_several_sites_and_only_the_fields_that_are_asked_for(tmp_path):
    for root in ROOT, OTHER, "http://c.example/":
        crawl = stock(tmp_path / "crawl", answer("", "Hello", root=root), root=root)
    sites = "--site", "b.example", "--site", ROOT, "--site", "a.example"
    lines = export(crawl, *sites, "--fields", " Status, URL", "--fields", "body_base64,body,url").stdout.splitlines()
    assert sorted(lines) == [f'{{"status":200,"url":"{it}","body_base64":null,"body":"Hello"}}' for it in (ROOT, OTHER)]
    assert sorted(it["url"] for it in rows(export(crawl, *sites, "--changes", tmp_path / "cursor"))) == [ROOT, OTHER]


def test_what_is_not_asked_for_is_not_read(tmp_path):
    crawl = stock(tmp_path / "crawl", replace(answer("spoilt", "right"), body=bodies.compress(b"wrong")))
    assert rows(export(crawl, "--fields", "url")) == [{"url": ROOT + "spoilt"}]


def test_one_page_for_each_text_of_a_language_and_the_canonical_one_if_it_may_be_used(tmp_path, monkeypatch):
    chance = random.Random(1)
    first, second = (" ".join(chance.choices(GERMAN.split(), k=400)) for _ in range(2))
    stock(
        crawl := tmp_path / "crawl",
        answer("a", canonical(OTHER + "the-original") + first),
        answer("b", first + " Mit Erlaubnis nachgedruckt."),
        answer("c", canonical(ROOT + "c") + second, ("X-Robots-Tag", "noai")),
        answer("d?page=1", second),
        answer("french", FRENCH),
        *(answer(f"moved{it}", "Moved", ("Location", f"/{it}"), status=301) for it in (1, 2)),
    )
    stock(crawl, answer("the-original", canonical("the-original") + first, root=OTHER), root=OTHER)
    stock(crawl, answer("d/or/a/longer/name", second, root=OTHER), root=OTHER)
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))

    done = export(crawl, "--language", "DE", "--dedupe", "near", "--purpose", "ai", "--fields", "url")
    assert sorted(it["url"] for it in rows(done)) == [OTHER + "d/or/a/longer/name", OTHER + "the-original"]
    assert done.stderr.splitlines()[-3:] == [
        "Left out 1 page whose owners refuse use for ai.",
        "Left out 1 page not detected as de.",
        "Left out 3 duplicates.",
    ]
    export(crawl, "--dedupe", "text", "--all", "--site", ROOT, "-o", warc := tmp_path / "pages.warc")
    with warc.open("rb") as file:
        urls = [it.rec_headers["WARC-Target-URI"] for it in ArchiveIterator(file) if it.rec_type == "response"]
    assert sorted(urls) == [ROOT + it for it in ("a", "b", "c", "french", "moved1", "moved2")]
    assert not os.listdir(temporary)

    temporary.rmdir()
    with pytest.raises(CommandError, match="set TMPDIR"):
        export(crawl, "--dedupe", "text")


def test_a_link_leads_to_where_stored_redirects_end(tmp_path):
    def moved(path, target, root=ROOT):
        return answer(path, "", ("Location", target), status=301, root=root)

    links = {"far": "old", "loop": "loop", "tracked": "old?utm_source=x", "unknown": "new?utm_source=x"}
    stock(
        crawl := tmp_path / "crawl",
        answer("", "".join(f"<a href={path} rel=ugc>{text}</a>" for text, path in links.items())),
        answer("shy", "<meta name=robots content=nofollow><a href=/>home</a><a href=/?utm_id=1>home</a>"),
        answer("hidden", "<meta name=robots content=noindex><a href=/>home</a>"),
        *(moved("old", OTHER + "on"), moved("loop", "/back"), moved("back", "/loop")),
    )
    stock(crawl, moved("on", "/end", OTHER), root=OTHER)
    assert len(graph := rows(export(crawl, "--links"))) == 5
    assert {it["text"]: (it["from"], it["to"], it["rel"]) for it in graph} == {
        "far": (ROOT, OTHER + "end", ["ugc"]),
        "loop": (ROOT, ROOT + "loop", ["ugc"]),
        "tracked": (ROOT, OTHER + "end", ["ugc"]),
        "unknown": (ROOT, ROOT + "new?utm_source=x", ["ugc"]),
        "home": (ROOT + "shy", ROOT, ["nofollow"]),
    }
