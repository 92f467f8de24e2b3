"""No bytes make a parser raise or hang."""

import faulthandler

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.parsers.targets import TARGETS

# Quadratic work on a megabyte takes hours, and a regular expression cannot be interrupted. So a hang ends the process.
HANG_SECONDS = 120
REPEATED = {
    "links": [b"<", b"<a href=", b"<!--", b"<script ", b"<meta charset=", b"<a href=&", b"1:1", b"0.", b"a-", b" "],
    "robots": [b"User-agent: *\nDisallow: /*a\n", b"User-agent: a,\n", b"*a", b", ", b" ", b"Content-Signal: /*\n"],
    "sitemaps": [
        b"<urlset><loc",
        b"<urlset><loc ",
        b"<!--",
        b"\n",
        b" ",
        b"http://",
        b"<",
        b"\x1f\x8b",
        b"a.",
        b"\na/",
    ],
    "header values": [b"<", b"<>", b";", b"; ", b" ", b'"', b'<>;a="', b"\\", b","],
    "tdmrep": [b"[", b'{"a":'],
    "dns": [b"\xc0\x0c", b"\x01a", b"\xff"],
}


@pytest.fixture(autouse=True)
def watchdog():
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()


def spliced(samples):
    """Stretches of real input in any order, with noise between them."""
    stretch = st.builds(
        lambda sample, start, length: sample[start % len(sample) :][:length],
        st.sampled_from(samples),
        st.just(0) | st.integers(0, 400),
        st.integers(0, 400),
    )
    return st.lists(stretch | st.binary(max_size=4), max_size=8).map(b"".join)


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=120)
@given(data=st.data())
def test_any_bytes(name, data):
    TARGETS[name].check(data.draw(st.binary() | spliced(TARGETS[name].samples)))


@pytest.mark.parametrize(("name", "piece"), [(name, piece) for name in REPEATED for piece in REPEATED[name]])
def test_one_piece_without_end(name, piece):
    start = {"robots": b"User-agent: *\nDisallow: ", "dns": TARGETS["dns"].samples[0][:31]}.get(name, b"")
    TARGETS[name].check(start + piece * (2**19 // len(piece)))
