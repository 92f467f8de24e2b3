from ipaddress import ip_address, ip_network

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from crawler.rules.block_index import Blocks, block_of
from crawler.settings.model import Settings
from crawler.web.block_subjects import parse_subject
from storage.sites.records import Seed
from tests.answers import page, routes
from tests.visit.driver import Driver


def blocks(*names):
    return [block_of(parse_subject(name)) for name in names]


@pytest.mark.parametrize(
    ("name", "covered", "free"),
    [
        ("WWW.A.example.", "https://x.y.a.example:8443/", "http://nota.example/a.example"),
        ("a.example:8080", "http://x.a.example:8080/", "http://a.example/"),
        ("*.gov", "http://a.gov/", "http://gov.example/"),
        ("пример.example", "http://xn--e1afmkfd.example/", "http://example.example/"),
        ("a.example/shop/*", "http://www.a.example/sh%6Fp/1", "http://a.example/shopping"),
        ("https://a.example/", "http://a.example/x", "http://x.a.example/"),
        ("http://a.example/é?a=", "https://a.example/%c3%a9?a=1", "http://a.example/%C3%A9"),
        ("192.0.2.1", "http://192.0.2.1:8080/", "http://192.0.2.10/"),
        ("[2001:db8::1]:8080", "http://[2001:db8::1]:8080/", "http://[2001:db8::1]/"),
    ],
)
def test_what_a_name_covers(name, covered, free):
    assert Blocks(blocks(name)).on_url(covered) and not Blocks(blocks(name)).on_url(free)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("::ffff:192.0.2.1", "192.0.2.1"),
        ("192.0.2.1:443", "192.0.2.1"),
        ("192.0.2.9/24", "192.0.2.0/24"),
        ("192.0.2.0/255.255.255.0", "192.0.2.0/24"),
        ("[2001:DB8::1]", "2001:db8::/64"),
        ("64:ff9b::c000:201", "192.0.2.1"),
        ("64:ff9b:1:c000:2:100::", "192.0.2.1"),
        ("64:ff9b::192.0.2.0/120", "192.0.2.0/24"),
        ("192.0.2.1/admin", "192.0.2.1/admin"),
    ],
)
def test_addresses(name, key):
    assert blocks(name)[0].key == key


@pytest.mark.parametrize(
    "name",
    ["", "list", "*", ".", "192.0.2", "192.0.2.0/33", "a.example,b.example", "me@a.example", "/x", "a.example/*/edit"],
)
def test_a_slip_blocks_nothing(name):
    assert parse_subject(name) is None


@given(
    st.lists(st.sampled_from([*"a.:/*[]?#%1é ", "http://", "www.", "a.example", "::1", "192.0.2.1", "80"])).map("".join)
)
@example("1http://")  # a word with an empty port
def test_a_block_can_be_lifted_under_the_name_that_is_listed(name):
    if parse_subject(name):
        (block,) = blocks(name)
        assert blocks(block.what)[0].key == block.key and Blocks([block]).around(block) == block


@given(st.lists(st.tuples(st.integers(0, 255), st.integers(24, 32)), max_size=6), st.integers(0, 255))
def test_networks_agree_with_ipaddress(networks, last):
    names, address = [f"192.0.2.{first}/{bits}" for first, bits in networks], f"192.0.2.{last}"
    is_inside = any(ip_address(address) in ip_network(name, strict=False) for name in names)
    assert bool(Blocks(blocks(*names)).on_addresses(["2001:db8::1", address])) == is_inside


@pytest.mark.parametrize("name", ["192.0.2.1", "192.0.2.0/24", "192.0.2.1:8080", "64:ff9b::192.0.2.1"])
@pytest.mark.parametrize("prefix", ["64:ff9b::", "64:ff9b:1::"])
def test_a_block_holds_through_nat64(name, prefix):
    index = Blocks(blocks(name))
    assert index.on_addresses([f"{prefix}c000:201"], "a.example:8080")
    assert not index.on_addresses([f"{prefix}c000:301"], "a.example:8080")


def test_a_prefix_holds_for_seeds_and_for_urls_that_were_queued_before(store):
    table = {"/": page("/a", "/shop/1", "/b")}
    driver = Driver(store, routes(table), seeds=["http://{}/"], pages_per_visit=1)
    driver.turn()
    driver.site.visit, driver.settings = 2, Settings()
    driver.seeds.append(Seed(f"http://{driver.site.name}/shop/seed"))
    driver.blocks = blocks(f"{driver.site.name}/shop/", f"{driver.site.name}/r")
    driver.turn()
    assert sorted(driver.targets) == ["/", "/", "/a", "/b", "/robots.txt", "/robots.txt"]
