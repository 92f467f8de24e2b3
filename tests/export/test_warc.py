"""`export --format warc`, read back by warcio and by Python's own HTTP client."""

import gzip
import http.client
from io import BytesIO
from types import SimpleNamespace

import brotli
import pytest
from warcio import ArchiveIterator

from tests.fixtures import ROOT, answer, export, stock

BODY = b"<p>caf\xc3\xa9" * 50
GZIP = "Content-Encoding", "gzip"
ANSWERS = {
    "plain": answer("plain", BODY, ("Content-Length", str(len(BODY))), ("Content-MD5", "x")),
    "chunked": answer("chunked", gzip.compress(BODY), GZIP, ("Transfer-Encoding", "chunked"), ("Content-MD5", "x")),
    "bogus": answer("bogus", BODY, GZIP, ("content-encoding", "utf-8")),
    "stacked": answer("stacked", gzip.compress(brotli.compress(BODY)), ("content-encoding", "br, gzip")),
    "cut": answer("cut", BODY, ("Content-Length", "99999"), is_cut=True),
    "odd": answer(
        "odd",
        BODY,
        ("Set-Cookie", "a=1"),
        ("Set-Cookie", "b=\xc3\xa9; c=\xff"),
        ("X-Split", "a\rContent-Encoding: gzip"),
        ("Content-Encoding ", "gzip"),
        ("N\xe4me", "x"),
        status=299,
    ),
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warc")
    crawl = stock(folder / "crawl", *ANSWERS.values(), answer("moved", "", ("Location", "/plain"), status=301))
    export(crawl, "--all", "-o", path := folder / "a\r\nWARC-Type: b.WARC.gz")
    return path.read_bytes()


@pytest.fixture(scope="module")
def records(archive):
    """By path: the WARC fields, and the block as an HTTP client reads it."""
    found = {}
    for record in list_records(archive)[1:]:
        response = http.client.HTTPResponse(SimpleNamespace(makefile=lambda _, it=record: BytesIO(it.block)))
        response.begin()
        found[record.fields["WARC-Target-URI"].removeprefix(ROOT)] = record.fields, response, response.read()
    return found


def list_records(archive):
    records, found = ArchiveIterator(BytesIO(archive), no_record_parse=True), []
    for record in records:
        block = record.raw_stream.read()
        found.append(SimpleNamespace(fields=record.rec_headers, block=block, offset=records.get_record_offset()))
    return found


def test_each_record_is_a_gzip_member_with_true_digests(archive):
    info, *responses = list_records(archive)
    assert [value for name, value in info.fields.headers if name == "WARC-Type"] == ["warcinfo"]
    for record in responses:
        assert gzip.decompress(archive[record.offset :]).startswith(b"WARC/1.1\r\nWARC-Type: response\r\n")
        assert record.fields["WARC-Warcinfo-ID"] == info.fields["WARC-Record-ID"]
        assert (record.fields["WARC-Date"], record.fields["WARC-IP-Address"]) == ("2026-03-01T12:00:00Z", "192.0.2.1")
    for record in ArchiveIterator(BytesIO(archive), check_digests="raise"):
        record.raw_stream.read()
        assert record.digest_checker.passed


@pytest.mark.parametrize("path", ANSWERS)
def test_the_headers_describe_the_body(records, path):
    fields, response, body = records[path]
    assert body == BODY and response.headers.get_all("Content-Length") == [str(len(BODY))]
    assert "Content-Encoding" not in response.headers and "Transfer-Encoding" not in response.headers
    assert fields["WARC-Truncated"] == ("unspecified" if path == "cut" else None)


def test_what_the_server_said_is_kept(records):
    headers = {path: response.headers for path, (_, response, _) in records.items()}
    assert headers["odd"].get_all("Set-Cookie") == ["a=1", "b=%C3%A9; c=%FF"] and records["odd"][1].status == 299
    assert headers["stacked"]["X-Crawler-Content-Encoding"] == "br, gzip"
    assert headers["cut"]["X-Crawler-Content-Length"] == "99999"
    assert "Content-MD5" in headers["plain"] and "Content-MD5" not in headers["chunked"]
    assert headers["moved"]["Location"] == "/plain"
