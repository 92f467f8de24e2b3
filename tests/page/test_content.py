import gzip
import random

import brotli
import pytest
import zstandard

from crawler.page.content import content_of
from crawler.page.http import Response
from storage.pages.bodies import Undecodable, inflate

TEXT = b"\n<html>words</html>"


def read(encodings, data):
    return content_of(Response(200, fields={"content-encoding": encodings}, data=data), 1000)


@pytest.mark.parametrize(
    ("encodings", "data", "content"),
    [
        (["br"], TEXT, TEXT),
        (["gzip"], b"ok", b"ok"),
        (["gzip"], b"", b""),
        (["gzip"], gzip.compress(b""), b""),
        (["GZIP, identity"], gzip.compress(TEXT), TEXT),
        (["gzip", "gzip"], gzip.compress(TEXT), TEXT),
        (["gzip", "gzip"], gzip.compress(gzip.compress(TEXT)), TEXT),
        (["br,gzip"], gzip.compress(brotli.compress(TEXT)), TEXT),
    ],
    ids=range(8),
)
def test_an_odd_content_encoding_loses_no_body(encodings, data, content):
    got = read(encodings, data)
    assert (got.content, got.is_whole) == (content, True)
    assert not got.as_arrived or inflate(got.as_arrived.codec, got.as_arrived.data, 1000) == (content, True)


def test_a_cut_stream_is_marked_and_a_damaged_one_refused():
    assert read(["gzip"], gzip.compress(TEXT)[:-4])[:2] == (TEXT, False)
    with pytest.raises(Undecodable):
        read(["gzip"], gzip.compress(TEXT)[:10] + b"\xff" * 30)


@pytest.mark.parametrize("size", [1000, 400_000], ids=["within the first block", "after it"])
def test_a_cut_zstd_body_is_marked_and_never_taken_for_text(size):
    whole = random.Random(1).randbytes(size).hex().encode()
    cut = zstandard.compress(whole)[:-10]
    got = content_of(Response(200, fields={"content-encoding": ["zstd"]}, data=cut), 10**6)
    assert whole.startswith(got.content) and not got.is_whole and not got.as_arrived
