"""Parquet, WET and numbered files, as their usual readers see them."""

import gzip
import json
import os
import random
import sys
from datetime import UTC, datetime

import duckdb
import pytest
from warcio import ArchiveIterator

from crawler.errors import CommandError
from crawler.export.numbered_files import numbered
from storage.pages.records import Removal
from tests.fixtures import GERMAN, NOON, ROOT, answer, export, stock

PAGES = 60
ARTICLE = f"<meta property=article:published_time content=2024-03-01><p>{GERMAN} <a href=/x rel=ugc>Mehr</a>"


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    noise = [answer(str(it), random.Random(it).randbytes(2000).hex()) for it in range(PAGES - 2)]
    image = answer("image", b"\x89PNG\r\n\x1a\n", kind="image/png")
    return stock(tmp_path_factory.mktemp("formats") / "crawl", answer("article", ARTICLE), image, *noise)


def query(sql, file):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        return database.execute(sql, [str(file)]).fetchall()


def warc_records(file):
    with file.open("rb") as stream:
        records = ArchiveIterator(stream, check_digests="raise")
        return [(it.rec_type, it.rec_headers, it.content_stream().read()) for it in records]


def test_duckdb_reads_parquet_with_its_types(crawl, tmp_path):
    export(crawl, "--text", "-o", file := tmp_path / "text.PARQUET")
    sql = """SELECT status + 1, epoch(fetched_at), epoch(published_at), NOT truncated, headers[1][2], links[1].rel, text
        FROM read_parquet(?) WHERE detected_language = 'de'"""
    published = datetime(2024, 3, 1, tzinfo=UTC).timestamp()
    assert query(sql, file) == [(201, NOON, published, True, "text/html", ["ugc"], GERMAN + " Mehr")]

    file.write_bytes(export(crawl, "--format", "parquet").stdout_bytes)
    assert query("SELECT count(body), max(body_base64) FROM read_parquet(?)", file) == [(PAGES - 1, "iVBORw0KGgo=")]


def test_parquet_holds_changes_and_keeps_its_columns_when_there_are_none(tmp_path):
    def changes(*revisions):
        export(stock(tmp_path / "crawl", *revisions), "--changes", tmp_path / "cursor", "-o", tmp_path / "x.parquet")
        return query("SELECT change, url, status, reason FROM read_parquet(?)", tmp_path / "x.parquet")

    assert changes(answer("", "A page of 2 MB. " * 2**17)) == [("new", ROOT, 200, None)]
    assert changes(Removal(ROOT, "blocked")) == [("deleted", ROOT, None, "blocked")] and changes() == []


def test_wet_has_a_conversion_record_for_each_page(crawl, tmp_path):
    export(crawl, "--language", "de", "-o", file := tmp_path / "x.warc.wet.gz")
    (first, info, _), (second, fields, text) = warc_records(file)
    assert (first, second, text.decode()) == ("warcinfo", "conversion", GERMAN + " Mehr")
    assert (fields["WARC-Target-URI"], fields["WARC-Date"]) == (ROOT + "article", "2026-03-01T12:00:00Z")
    assert fields["WARC-Warcinfo-ID"] == info["WARC-Record-ID"] and fields["Content-Type"] == "text/plain"


def urls_in_warc(file):
    (kind, info, _), *responses = warc_records(file)
    assert (kind, info["WARC-Filename"]) == ("warcinfo", file.name)
    return [fields["WARC-Target-URI"] for _, fields, _ in responses]


@pytest.mark.parametrize(
    ("ending", "urls_in"),
    [
        ("jsonl.gz", lambda file: [json.loads(it)["url"] for it in gzip.decompress(file.read_bytes()).splitlines()]),
        ("parquet", lambda file: [url for (url,) in query("SELECT url FROM read_parquet(?)", file)]),
        ("warc", urls_in_warc),
    ],
)
def test_numbered_files_are_each_whole_and_replace_all_of_the_earlier_ones(crawl, tmp_path, ending, urls_in):
    for number in range(12):
        (tmp_path / f"x-{number:05}.{ending}").write_text("old")
    done = export(crawl, "--shard-size", "60kB", "-o", tmp_path / f"x.{ending}")
    files = sorted(tmp_path.iterdir())
    urls = [url for file in files for url in urls_in(file)]
    assert len(urls) == len(set(urls)) == PAGES and f"{PAGES} pages to {len(files)} files" in done.stderr
    assert len(files) > 1 and all(25_000 < file.stat().st_size < 72_000 for file in files[:-1])


def test_numbered_files_appear_all_or_none(crawl, tmp_path):
    (tmp_path / "x-00000").write_text("old")
    (tmp_path / "x-00002").mkdir()
    with pytest.raises(CommandError, match="Is a directory"):
        export(crawl, "--shard-size", "60kB", "-o", tmp_path / "x")
    assert sorted(os.listdir(tmp_path)) == ["x-00000", "x-00002"] and (tmp_path / "x-00000").read_text() == "old"


def test_the_number_goes_before_the_extensions():
    names = "a.d/x", "x.parquet", "x.2026.warc.wet.GZ", "x.ndjson.zst", "x.gz"
    expected = "a.d/x-00007", "x-00007.parquet", "x.2026-00007.warc.wet.GZ", "x-00007.ndjson.zst", "x-00007.gz"
    assert tuple(numbered(name, 7) for name in names) == expected


def test_without_its_extra_a_feature_says_what_to_install(tmp_path, monkeypatch):
    crawl = stock(tmp_path / "crawl", answer("paper", b"%PDF-1.4", kind="application/pdf"))
    for library in "pyarrow", "pypdfium2":
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(CommandError, match=r"sitewalk\[parquet\]"):
        export(crawl, "-o", tmp_path / "x.parquet")
    done = export(crawl, "--fields", "text")
    assert done.stdout == '{"text":""}\n' and "1 PDF" in done.stderr and "sitewalk[pdf]" in done.stderr
