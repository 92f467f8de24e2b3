import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.web.blocklists import MAX_LINE_CHARS, parse_blocklist
from crawler.web.seeds import BadLine
from crawler.web.urls import normalize


def parsed(*pieces):
    return [it.number if isinstance(it, BadLine) else it for it in parse_blocklist(pieces)]


@pytest.mark.parametrize(
    "line",
    [
        *("example.org", " EXAMPLE.org. ", "*.example.org", ".example.org", "\ufeffexample.org", "example.org # ads"),
        *("0.0.0.0 example.org", "127.0.0.1\t\texample.org#ads", ":: example.org", "10.0.0.1 example.org localhost"),
        *("||example.org^", "||example.org^$important", "https://example.org/", '"example.org"', "example.org,"),
        *("7,example.org", '"a, b";"Example.org";31.01.2031', "example.org\tads", "192.0.2.1,example.org"),
    ],
)
def test_the_spellings_of_one_domain(line):
    assert parsed(line) == ["example.org"]


def test_other_names():
    text = "Bücher.example\n_a.example.xn--p1ai\n192.0.2.7\n*.gov\n*.co.uk\nt.co\nblogspot.com\n0.0.0.0 a.org www.b.org"
    assert parsed(text) == [
        *("xn--bcher-kva.example", "_a.example.xn--p1ai", "192.0.2.7", "gov", "co.uk", "t.co", "blogspot.com"),
        *("a.org", "www.b.org"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        *("com", ".com", "co.uk", "0.0.0.0 com.au", "||com^", "*", "*.", "3.14", "127.0.0.1", "a..example.org"),
        *("https://example.org/user", "example.org/user", "https://example.org/#/user", "example.org:8080"),
        *("@@||example.org^", "||example.org^$third-party", "||example.org/ad.js", "example.org##.ad", "ad*.x.org"),
        *("example.org,~b.org##.ad", "/ad/$image,domain=a.org,example.org", "me@example.org", "a.org,b.org"),
        *("Made by example.org", "not a domain", "b\ufffdcher.example", "a" * 64 + ".org", "a.bc" * 99),
    ],
)
def test_a_line_that_may_mean_less_is_bad(line):
    assert parsed(line) == [1]


def test_comments_and_a_machines_own_names_are_not_bad():
    text = (
        "[Adblock Plus 2.0]\n! a.org\n#b.org\n; c.org\n \n,,\nDomains\n127.0.0.1 localhost localhost.localdomain\n"
        "255.255.255.255 broadcasthost\nfe80::1%lo0 localhost\nff02::2 ip6-allrouters\n0.0.0.0 0.0.0.0\nlocalhost\n"
    )
    assert parsed(text) == []


def test_a_header_names_the_column():
    text = "Blocked domains,,\nSource,c.org,\nreported by,Domain,url\nb.org,a.org,http://d.org/\nb.org,,\n"
    assert parsed(text) == [1, 2, "a.org", 5]


def test_a_line_without_end_is_one_bad_line():
    assert parsed("a.org\n", *["x" * MAX_LINE_CHARS] * 9, ".org\nb.org") == ["a.org", 2, "b.org"]


_PARTS = ["a.org", "B.example", "é", "0.0.0.0", "\r", "\n", "\r\n", "||", "xn--", "domain", *' \t,;"#^*./:\0[]1']


@given(st.lists(st.sampled_from(_PARTS), max_size=30).map("".join))
def test_any_text_gives_hosts_however_it_is_cut(text):
    assert parsed(*text) == (whole := parsed(text)) == parsed(text.replace("\r\n", "\n").replace("\r", "\n"))
    assert all(normalize(f"http://{it}/") == f"http://{it}/" for it in whole if isinstance(it, str))
