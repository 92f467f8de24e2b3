import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.web import seeds
from crawler.web.seeds import BadLine, TypedSeed, parse_seed
from crawler.web.urls import normalize


def parse_list(text):
    return seeds.parse_list(io.StringIO(text, newline=None))


@pytest.mark.parametrize(
    ("text", "url", "try_http"),
    [
        ("Example.org", "https://example.org/", True),
        ("example.org/docs/?a=1,2", "https://example.org/docs/?a=1,2", True),
        ("example.org:80", "http://example.org/", False),
        ("example.org:443", "https://example.org/", False),
        ("localhost:8000", "https://localhost:8000/", True),
        ("::1", "https://[::1]/", True),
        ("HTTP://intranet", "http://intranet/", False),
    ],
)
def test_seed(text, url, try_http):
    assert parse_seed(text) == TypedSeed(url, try_http)


@pytest.mark.parametrize(
    "text", ["", "word", "3.14", "42", "me@example.org", "ftp://example.org", "http://", "a.org b.org", "/a.org", "n/a"]
)
def test_not_a_seed(text):
    assert parse_seed(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "a.org\nb.org",
        "\ufeff# my list\r\n\r\n  a.org  # first\r\nb.org\r\n",
        "a.org\rb.org\r",
        "Domain\na.org\nb.org\n",
        "1,a.org\n2,b.org\n",
        "#N/A,a.org\n#2,c.org\n#REF!,b.org\n",
        'sep=;\n"Rank";"Domain"\n"1";"a.org"\n;\n"2";"b.org";\n',
        "1\ta.org\n2 b.org\n",
        "GlobalRank,Domain,TLD,IDN_Domain\n1,a.org,org,other.org\n2,b.org,org,b.org\n",
        'name,url,note\n"A, Inc.",a.org,see c.org\nB,b.org,\n',
        "a.org,first one\nb.org,0.5\n",
        "rank,domain\n1,a.org\nrank,domain\n2,b.org\n",
    ],
)
def test_lists_as_people_save_them(text):
    assert list(parse_list(text)) == [TypedSeed("https://a.org/", True), TypedSeed("https://b.org/", True)]


def test_a_url_keeps_its_commas_and_semicolons():
    assert [seed.url for seed in parse_list("url\nhttp://a.org/x,y;z\n7,http://a.org/1,2")] == [
        "http://a.org/x,y;z",
        "http://a.org/1,2",
    ]


def test_bad_lines_keep_their_numbers():
    rows = list(parse_list("My favourites\n\na.org\na.org,b.org\nnot a url\n"))
    assert [row.number for row in rows if isinstance(row, BadLine)] == [1, 4, 5]


@given(st.lists(st.sampled_from([*',;\t"\n\r #\0/:1', "a.org", "url", "http://"])).map("".join) | st.text())
def test_any_text_gives_seeds_or_bad_lines(text):
    assert all(isinstance(row, BadLine) or normalize(row.url) == row.url for row in parse_list(text))


def test_a_line_that_is_too_long_costs_only_itself():
    rows = list(parse_list("a.org/" + "x" * 100_000 + "\nb.org\nno"))
    assert [getattr(row, "number", row) for row in rows] == [1, TypedSeed("https://b.org/", True), 3]


@settings(max_examples=500)
@given(
    st.sampled_from(["", "url\n", "rank,domain\n", "domain,rank\n", "rank;url\n"]),
    st.sampled_from(["", "7,"]),
    st.sampled_from(["", "http://", "https://"]),
    st.lists(st.sampled_from(["a", "1", "-", "www", "xn--a", "0x1", "org", "x" * 63]), min_size=1, max_size=5),
    st.sampled_from(["", ":80", ":443", ":8080", ":59999", ":65536", ":0800"]),
    st.lists(st.sampled_from(["/", ".", "..", "A", "~", "_"]), max_size=5),
)
def test_the_short_cut_for_plain_lines_changes_no_result(header, rank, scheme, labels, port, path):
    line = header + rank + scheme + ".".join(labels) + port + "".join(path)
    assert list(parse_list(line + "\n")) == list(parse_list(line))  # only a whole line takes the short cut
