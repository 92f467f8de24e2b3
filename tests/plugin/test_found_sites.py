"""Scores in the site queue, on LMDB and on PostgreSQL."""

from msgspec.structs import replace

from storage.sites.intake import Seeding
from tests.storage.test_site_queue import DRAINED, claim, link, queue, seed  # noqa: F401


def test_found_sites_go_by_score_but_never_before_a_priority_or_a_seed(queue):  # noqa: F811
    scores = {"a.org": -1e9, "b.org": -0.5, "c.org": None, "d.org": 0.0, "e.org": 0.30, "f.org": 0.31, "g.org": 0.31}
    queue.credit([replace(link(name, "x.org"), score=score) for name, score in scores.items()], DRAINED)
    queue.credit([link("d.org", "y.org"), link("g.org", "y.org"), replace(link("f.org", "x.org"), score=-1)], DRAINED)
    queue.credit([replace(link("h.org", "x.org", f"/{it}"), score=it * 1000.0) for it in range(12)], DRAINED)
    queue.add_seeds([seed("same.org")], Seeding(priority=0))
    queue.add_seeds([seed("lower.org")], Seeding(priority=-1))
    expected = [f"{it}.org" for it in ("same", "h", "g", "f", "e", "d", "c", "b", "a", "lower")]
    assert sorted(expected, key=lambda name: queue.get(name).rank) == expected
    assert [name for _ in expected for name in claim(queue, most=1)] == expected
    assert queue.get("h.org").entry_urls[0] == "http://h.org/11"
