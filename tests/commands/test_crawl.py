"""Whole crawls, judged by what the servers saw and by what was stored."""

import gzip
import socket
import ssl
import time
from collections import Counter

import brotli
import pytest
import trustme

from bench.web.hosting import Web, nth_address
from bench.web.http import Reply
from crawler.version import VERSION
from tests.answers import gaps, html, most_at_once, page, redirect, routes, tree
from tests.running import until


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_a_web_of_sites_is_crawled_with_each_page_and_name_asked_for_once(web, sitewalk):
    last = web.add("c.example", tree(30))
    middle = web.add("b.example", routes({"/": page(last.url)}))
    first = web.add("a.example", routes({"/": page(middle.url + "deep", "http://absent.example/")}))
    sitewalk.environment["http_proxy"] = f"http://{last.address}:{web.port}"
    run = sitewalk.crawl(first, contact="me@example.org")

    assert sorted(middle.page_targets) == ["/", "/deep"]
    assert len(last.page_targets) == len(set(last.page_targets)) == 30
    assert {hit.headers["user-agent"] for hit in web.hits} == {f"sitewalk/{VERSION} (+me@example.org)"}
    assert set(Counter(asked[1:] for asked in web.dns.log).values()) == {1}
    status = sitewalk.status()
    assert len(sitewalk.pages()) == status["pages"] == 33
    assert (status["sites"]["done"], status["sites"]["failed"], status["errors"]) == (3, 1, {"no such host": 1})
    assert "33 pages fetched" in run.output and "Failed: absent.example" in run.output


@pytest.mark.parametrize(("scope", "others"), [("prefix", []), ("site", []), ("domain", ["blog.a.example"])])
def test_scope_holds_and_is_remembered(web, sitewalk, scope, others):
    elsewhere = [web.add(host, routes({})) for host in ("blog.a.example", "b.example")]
    site = web.add("a.example", routes({"/docs/": page("in", "/out", *(other.url for other in elsewhere))}))
    sitewalk.crawl(site.url + "docs/", scope=scope)
    sitewalk.crawl(recrawl=True)
    assert site.page_targets.count("/docs/in") == 2 and ("/out" in site.page_targets) == (scope != "prefix")
    assert [other.host for other in elsewhere if other.hits] == others
    assert sitewalk.sites()[elsewhere[1].name]["state"] == "found"


def test_a_moved_seed_takes_its_scope_along(web, sitewalk):
    new = web.add("new.example", tree(3))
    sitewalk.crawl(web.add("old.example", routes({"/": redirect(new.url)})), scope="site")
    assert len(new.page_targets) == 3


def test_aliases_whose_robots_redirect_to_one_site_keep_its_pace(web, sitewalk):
    main = web.add("main.example", tree(3))
    aliases = [web.add(f"alias{n}.example", lambda hit: redirect(main.url + hit.target[1:])) for n in range(3)]
    sitewalk.crawl(main, *aliases, delay=0.4, sites_per_worker=2)
    assert len(main.hits) == 7 and sum(gaps(main.hits)) > 5 * 0.4


def test_a_site_that_is_left_until_later_is_named(web, sitewalk):
    site = web.add("a.example", routes({"/": page("/busy"), "/busy": Reply(b"", 503)}))
    output = sitewalk.crawl(site).output
    assert f"Left until later: {site.name}: HTTP 503" in output and "due in 10 minutes" in output


def test_the_default_delay_and_the_cap_on_connections(web, sitewalk):
    gentle = web.add("a.example", tree(4))
    sitewalk.crawl(gentle, delay=None)
    assert sum(gaps(gentle.hits)) > 3.7
    busy = web.add("b.example", tree(20), latency=0.3)
    sitewalk.crawl(busy, connections=3)
    assert most_at_once(busy.hits) == 3


@pytest.mark.parametrize(("sites_per_worker", "at_once"), [(None, 2), (3, 6)])
def test_sites_at_once(web, sitewalk, sites_per_worker, at_once):
    sites = [web.add(f"s{number}.example", tree(2), latency=0.4) for number in range(7)]
    sitewalk.crawl(*sites, sites_per_worker=sites_per_worker)
    assert most_at_once(web.hits, lambda hit: hit.host) == at_once


def test_a_rate_is_reached_and_not_passed_and_can_be_changed(web, sitewalk):
    """Sixteen of these sites at once would stay below it, and all of them would pass it."""
    slow = [web.add(f"s{number}.example", tree(99), latency=0.7) for number in range(40)]
    run = sitewalk.start(*slow, rate=40, connections=1, workers=None)
    until(lambda: len(web.hits) > 60)
    status = until(lambda: (now := sitewalk.status())["limited_by"] == "rate" and now)
    assert [it["role"] for it in status["processes"]].count("worker") == 1
    assert most_at_once(web.hits, lambda hit: hit.host) > 16 and web.hits[60].at - web.hits[0].at > 1
    sitewalk.ask("set", "rate=0.1")
    until(lambda: "in force now: rate" in run.output)
    time.sleep(0.3)
    sent = len(web.hits)
    time.sleep(0.8)
    assert len(web.hits) <= sent + 1


@pytest.mark.parametrize("shared", ["address", "domain"])
def test_a_crowd_is_capped_and_crawled_whole_and_hides_nobody(web, sitewalk, shared):
    host, address = ("s{}.example", nth_address(500)) if shared == "address" else ("s{}.farm.example", None)
    crowd = [web.add(host.format(number), tree(1), address=address, latency=0.03) for number in range(40)]
    other = web.add("other.example", tree(1))
    sitewalk.crawl(*crowd, other, sites_per_worker=10)
    hits = [hit for hit in web.hits if hit.host != other.host]
    assert most_at_once(hits) == 2 and all(site.page_targets == ["/"] for site in crowd)
    assert other.hits[0].at < hits[len(hits) // 2].at


def test_a_site_that_takes_no_connection_holds_no_worker_and_goes_on_if_it_does(web, sitewalk):
    """A listener whose backlog is full swallows each SYN, until it accepts."""
    busy, hits = web.add("busy.example", tree(1000), latency=0.1), []
    with socket.create_server((nth_address(9), 0), backlog=0) as late, socket.create_connection(late.getsockname()):
        late.settimeout(30)
        run = sitewalk.start("http://{}:{}/".format(*late.getsockname()), busy, workers=1)
        until(lambda: busy.hits)
        late.accept()[0].close()
        with late.accept()[0] as connection:
            assert connection.recv(1) == b""  # the worker has no slot for it
        sitewalk.ask("block", busy.name)
        while len(hits) < 2:
            with late.accept()[0] as connection:
                hits.append(connection.recv(4096).split()[1])
                connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nlate")
        run.wait()
    assert hits == [b"/robots.txt", b"/"] and not sitewalk.status()["errors"]


def test_a_slow_lookup_holds_no_worker(web, sitewalk):
    slow, quick = web.add("slow.example", tree(2)), web.add("quick.example", tree(2))
    web.dns.latency[slow.host] = 3
    sitewalk.crawl(slow, quick, workers=1)
    assert quick.hits[-1].at < slow.hits[0].at


def test_a_budget_ends_a_visit_and_a_higher_one_continues_it(web, sitewalk):
    site = web.add("a.example", tree(30))
    assert f"Used up their 10 pages: {site.name}" in sitewalk.crawl(site, pages_per_visit=10).output
    sitewalk.crawl(site)
    assert len(site.page_targets) == 10
    sitewalk.crawl(pages_per_visit=100)
    assert len(site.page_targets) == len(set(site.page_targets)) == 30


def test_encodings_and_limits(web, sitewalk):
    def encoded(codec, body):
        return Reply(body, headers={"Content-Encoding": codec})

    text = html(text="é" * 300).encode()
    table = {
        "/gzip": encoded("gzip", gzip.compress(text)),
        "/br": encoded("br", brotli.compress(text)),
        "/bogus": encoded("UTF-8", text),
        "/long": Reply(b"x" * 300_000),
        "/bomb": encoded("gzip", gzip.compress(b"x" * 20_000_000)),
        "/short": b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nabc",
        "/rubbish": b"\x00\x01\x02",
    }
    site = web.add("a.example", routes(table | {"/": page(*table)}))
    sitewalk.crawl(site, max_page_size="10kB")
    stored = {url.rpartition("/")[2]: (row["body"], row["truncated"]) for url, row in sitewalk.pages().items()}
    assert stored["gzip"] == stored["br"] == stored["bogus"] == (text.decode(), False)
    assert stored["long"] == stored["bomb"] == ("x" * 10_000, True)
    assert stored["short"] == ("abc", True) and "rubbish" not in stored


def test_a_request_that_meets_a_closed_connection_is_repeated_only_through_the_gate(web, sitewalk):
    site = web.add("a.example", routes({"/": page("/drop"), "/drop": b""}))
    sitewalk.crawl(site)
    dropped = [hit for hit in site.hits if hit.target == "/drop"]
    assert len(dropped) == 3 and min(gaps(dropped)) > 0.3


def test_a_crawl_in_which_every_site_fails_says_why(web, sitewalk):
    slow = web.add("slow.example", tree(1), latency=30)
    web.dns.broken.add("broken.example")
    run = sitewalk.crawl(slow, "broken.example", timeout=0.3, status=1)
    assert "timed out" in run.output and "DNS gave no answer for broken.example" in run.output
    assert {row["state"] for row in sitewalk.sites().values()} == {"failed"}


def test_tls_is_verified_and_a_bare_host_falls_back_to_http(web, sitewalk, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("good.example").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    unencrypted = web.add("plain.example", tree(2))
    with Web(context) as secure:
        good, wrong = secure.add("good.example", tree(2)), secure.add("wrong.example", tree(2))
        web.dns.addresses |= secure.dns.addresses
        sitewalk.crawl(good.name, unencrypted.name, wrong, ca_file=tmp_path / "ca.pem")
        assert set(sitewalk.pages()) == {good.url, good.url + "1", unencrypted.url, unencrypted.url + "1"}
        assert not wrong.hits and sitewalk.status()["errors"] == {"tls": 1}
        sitewalk.crawl(wrong, insecure=True)
        assert len(wrong.page_targets) == 2


@pytest.mark.skipif(not has_ipv6(), reason="needs ::1")
def test_ipv6_and_a_dead_first_address(web, sitewalk):
    six, spare = web.add("six.example", tree(1), address="::1"), web.add("spare.example", tree(1), address="127.10.9.9")
    web.dns.addresses[spare.host].append("127.10.9.1")
    literal = web.add("[::1]", tree(1), address="::1")
    sitewalk.crawl(six, spare, literal, allow_network="127.10.0.0/16,::1")
    addresses = {url: row["address"] for url, row in sitewalk.pages().items()}
    assert addresses == {six.url: "::1", literal.url: "::1", spare.url: "127.10.9.9"}


def test_only_a_typed_private_address_is_contacted(web, sitewalk):
    named, numbered = web.add("inner.example", routes({})), web.add("127.10.7.7", routes({}), address="127.10.7.7")
    table = {"/": page(named.url, "/r"), "/r": redirect(f"http://0x7f0a0707:{web.port}/")}
    typed = web.add("127.10.8.8", routes(table), address="127.10.8.8")
    sitewalk.crawl(typed, allow_network=None)
    assert typed.page_targets == ["/", "/r"] and not named.hits and not numbered.hits
    assert sitewalk.status()["errors"] == {"private address": 2}
