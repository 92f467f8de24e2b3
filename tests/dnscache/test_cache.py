from contextlib import suppress

import pytest
from dnslib import QTYPE, RCODE, RR, DNSRecord
from hypothesis import given
from hypothesis import strategies as st

from dnscache import wire
from dnscache.cache import MAX_BYTES, STALE_TTL, Cache
from dnscache.system import Hosts, system_upstreams

QUESTION = wire.Question.about("a.example", QTYPE.A)
QUERY = DNSRecord.question("A.example")
ALIASED = "a.example. 300 IN CNAME b.example.\nb.example. 60 IN A 192.0.2.1"
SOA = "example. 900 IN SOA ns.example. admin.example. 1 0 0 0 30"
ALIAS = "a.example. 300 IN CNAME b.other."
NS = "example. 900 IN NS ns.example."


def upstream_packet(answers="", authority="", rcode=RCODE.NOERROR, aa=0, ra=1):
    reply = QUERY.reply(aa=aa, ra=ra)
    reply.header.rcode = rcode
    reply.add_answer(*RR.fromZone(answers))
    reply.add_auth(*RR.fromZone(authority))
    return bytes(reply.pack())


def cached(*arguments, **named):
    cache = Cache()
    cache.store(QUESTION, wire.parse_reply(upstream_packet(*arguments, **named)), now=0)
    return cache


def as_sent(reply):
    return DNSRecord.parse(wire.pack_reply(wire.parse_query(bytes(QUERY.pack())), reply, over_tcp=False))


def test_the_shortest_ttl_counts_down_and_then_the_answer_is_only_stale():
    cache = cached(ALIASED)
    sent = as_sent(cache.fresh(QUESTION, 20))
    assert [(str(record.rdata), record.ttl) for record in sent.rr] == [("b.example.", 40), ("192.0.2.1", 40)]
    assert as_sent(cache.fresh(QUESTION, 59.5)).a.ttl == 1 and cache.fresh(QUESTION, 60) is None
    assert as_sent(cache.stale(QUESTION, 60)).rr[1].ttl == STALE_TTL
    assert cache.stale(QUESTION, 2 * 86_400) is None


def test_a_denial_lives_for_the_minimum_of_its_soa_and_not_without_one():
    cache = cached(authority=SOA, rcode=RCODE.NXDOMAIN)
    assert cache.fresh(QUESTION, 29).rcode == RCODE.NXDOMAIN and cache.fresh(QUESTION, 30) is None
    assert cached(rcode=RCODE.NXDOMAIN).fresh(QUESTION, 0) is None


@pytest.mark.parametrize(
    "reply",
    [
        {"authority": NS},
        {"authority": NS, "ra": 0},
        {"answers": ALIAS, "authority": NS},
        {"answers": ALIAS, "aa": 1, "ra": 0},
        {"ra": 0},
    ],
)
def test_a_referral_or_other_non_answer_is_a_failure_and_keeps_the_stale_answer(reply):
    cache = cached(ALIASED)
    cache.store(QUESTION, wire.parse_reply(upstream_packet(**reply)), 100)
    assert cache.is_failing(QUESTION, 101) and cache.stale(QUESTION, 101).answers == 2


@pytest.mark.parametrize(
    "reply",
    [
        {"authority": f"{SOA}\n{NS}"},
        {"authority": SOA, "ra": 0},
        {},
        {"aa": 1, "ra": 0},
        {"answers": ALIAS},
        {"authority": NS, "rcode": RCODE.NXDOMAIN},
        {"answers": ALIASED, "authority": NS, "ra": 0},
    ],
)
def test_an_answer_and_each_form_of_denial_are_definite(reply):
    assert wire.parse_reply(upstream_packet(**reply)).is_definite


def test_a_failure_keeps_the_stale_answer():
    cache = cached(ALIASED)
    cache.store(QUESTION, wire.SERVER_FAILURE, 100)
    assert cache.is_failing(QUESTION, 101) and cache.stale(QUESTION, 101).answers == 2


def test_the_least_recently_used_go_when_it_is_full():
    cache, reply = Cache(max_bytes=10_000), wire.parse_reply(upstream_packet(ALIASED))
    others = [wire.Question.about(f"s{number}.example", QTYPE.A) for number in range(100)]
    cache.store(QUESTION, reply, 0)
    for question in others:
        cache.store(question, reply, 0)
        assert cache.fresh(QUESTION, 0)
    assert cache.fresh(others[-1], 0) and not cache.fresh(others[0], 0)


def test_the_bound_holds_100_000_addresses():
    cache, reply = Cache(MAX_BYTES // 100), wire.parse_reply(upstream_packet("a.example. 60 IN A 192.0.2.1"))
    questions = [wire.Question.about(f"www.site-number-{number}.example", QTYPE.A) for number in range(1000)]
    for question in questions:
        cache.store(question, reply, 0.5)
    assert cache.fresh(questions[0], 1)


def test_a_reply_must_match_the_id_and_the_question():
    packet = upstream_packet(ALIASED)
    assert wire.is_reply_to(packet, QUERY.header.id, QUESTION)
    assert not wire.is_reply_to(packet, QUERY.header.id ^ 1, QUESTION)
    assert not wire.is_reply_to(packet, QUERY.header.id, wire.Question.about("b.example", QTYPE.A))


def test_an_answer_too_long_for_udp_is_marked_truncated():
    many = "\n".join(f"a.example. 60 IN A 192.0.2.{number}" for number in range(60))
    assert as_sent(cached(many).fresh(QUESTION, 0)).header.tc


@given(st.integers(0, 90), st.binary(max_size=8), st.integers(0, 200))
def test_a_damaged_packet_is_read_or_refused(offset, damage, length):
    for whole, parse in (upstream_packet(ALIASED, SOA), wire.parse_reply), (bytes(QUERY.pack()), wire.parse_query):
        with suppress(wire.Malformed):
            packet = (whole[:offset] + damage + whole[offset + len(damage) :])[:length]
            assert isinstance(parse(packet), wire.Reply | wire.Query)


def test_the_files_of_the_system(tmp_path):
    (tmp_path / "hosts").write_text("# mine\n192.0.2.9 other A.example # note\nnonsense\n")
    (tmp_path / "resolv.conf").write_text("search lan\nnameserver 192.0.2.53\nnameserver what\nnameserver ::1\n")
    assert str(as_sent(Hosts(tmp_path / "hosts").reply(QUESTION)).a.rdata) == "192.0.2.9"
    assert system_upstreams(tmp_path / "resolv.conf") == [("192.0.2.53", 53), ("::1", 53)]
