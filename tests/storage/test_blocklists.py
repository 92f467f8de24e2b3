from contextlib import closing

import pytest

from storage import blocklists
from storage.blocklists import Blocklists
from storage.counters import Counters
from storage.errors import StorageError
from storage.sites import blocks
from storage.sites.intake import Seeding
from storage.sites.records import Block
from storage.sites.tables import LISTED
from tests.blocklists import blocklists_of
from tests.sharing import leased_queue
from tests.storage.test_site_queue import DRAINED, FAR, claim, link, queue, seed, visit  # noqa: F401


def test_an_index_holds_each_domain_once_across_batches(monkeypatch):
    monkeypatch.setattr(blocklists, "_BATCH_HASHES", 700)
    domains = [f"d{number}.org" for number in range(2000)]
    (index,) = (lists := blocklists_of(*domains, *domains[::3])).indexes
    assert index.summary.domains == 2000 and all(domain in index for domain in domains)
    assert not any(f"x{domain}" in index for domain in domains)
    assert lists.version == blocklists_of(*reversed(domains)).version != blocklists_of(*domains[1:]).version


def test_what_an_entry_covers():
    lists = blocklists_of("a.org", "www.b.org", "192.0.2.7", "gov", "www.com")
    covered = ["a.org", "x.y.a.org:8080", "b.org", "x.www.b.org", "192.0.2.7:81", "x.gov", "www.com"]
    assert all(map(lists.find, covered))
    assert not any(map(lists.find, ["nota.org", "a.org.uk", "org", "shop.b.org", "192.0.2.70", "x.com", "[::1]"]))


def states(sites):
    return {site.name: site.state for site in sites}


def test_listed_sites_leave_the_schedule_and_return_with_it(queue):  # noqa: F811
    queue.add_seeds([seed("done.org"), seed("redirects.org")], Seeding())
    _, redirects = queue.claim(9, 0, {})
    visit(queue, "done.org", state="done", due_at=FAR)
    queue.add_seeds([seed("new.org")], Seeding())
    queue.obey(blocklists_of("done.org", "new.org", "found.org", "rules.org"))
    queue.credit([link("x.found.org", "done.org")], DRAINED)
    redirects.blocked_by = LISTED + "rules.org"
    queue.release([redirects], Counters())
    assert claim(queue) == [] and queue.next_due() is None and queue.counts()["blocked"] == 4

    queue.blocklists = None  # as for a command
    queue.add_seeds([seed("new.org", "/more")], Seeding())
    queue.unblock([Block("new.org", "site", "new.org")])
    assert queue.counts()["blocked"] == 4

    queue.obey(blocklists_of("found.org"))
    assert sorted(claim(queue)) == ["new.org", "redirects.org"] and states(queue)["done.org"] == "done"
    queue.obey(Blocklists())
    assert claim(queue) == ["x.found.org"] and claim(queue, FAR + 1) == ["done.org"]


def test_the_last_machine_to_get_a_new_list_frees_what_its_old_one_held_back(coordinator):
    with closing(leased_queue(coordinator, "a")) as early, closing(leased_queue(coordinator, "b")) as late:
        late.obey(blocklists_of("a.org"))
        early.obey(blocklists_of("b.org"))
        assert claim(early) == []
        early.add_seeds([seed("a.org")], Seeding())
        assert claim(late) == [] and states(early) == {"a.org": "blocked"}
        late.obey(blocklists_of("b.org"))
        assert claim(early) == ["a.org"]


def test_a_full_table_refuses_only_many_blocks_at_once(queue, monkeypatch):  # noqa: F811
    monkeypatch.setattr(blocks, "MAX_BLOCKS", 150)
    many = [Block(f"d{number}.org", "site", f"d{number}.org") for number in range(300)]
    queue.block(many[:150], is_limited=True)
    with pytest.raises(StorageError, match="--blocklist"):
        queue.block(many[:251], is_limited=True)
    assert sum(queue.block(many[:250], is_limited=True)) == 100 and queue.block(many[-1:], is_limited=True) == [True]
