from hypothesis import given
from hypothesis import strategies as st

from crawler.web.resolved_links import MAX_LINKS, ResolvedLinks
from crawler.web.urls import Base

BASES = [f"{root}{path}" for root in ("http://a.org", "https://a.org") for path in ("/", "/a", "/a?b/c", "/a/", "/a/b")]
PIECES = ["", "/", "a", "b", "?", "..", ".", " ", "\\", "http:", "https:", "http://", "b.org", "\t", "mailto:"]
references = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@given(st.lists(references, min_size=1, max_size=20), st.permutations(BASES))
def test_what_earlier_pages_had_changes_no_link(written, bases):
    resolved = ResolvedLinks()
    for base in bases * 2:
        assert list(resolved.resolve(base, written)) == list(map(Base(base).resolve, written))


def test_a_shared_link_is_resolved_once_and_the_memory_is_bounded():
    resolved = ResolvedLinks()
    first, second = (next(resolved.resolve(base, ["/menu"])) for base in ("http://a.org/a/1", "http://a.org/b/2"))
    assert first is second
    assert all(resolved.resolve("http://a.org/", map(str, range(5 * MAX_LINKS))))
    assert len(resolved._urls) <= MAX_LINKS + 1
