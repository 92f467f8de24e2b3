import socket

from crawler.page.http import ErrorKind
from crawler.settings.model import Settings
from crawler.worker.pending_failures import may_be_our_fault
from crawler.worker.routes import guard_for, route_to
from dnscache.answer import Answer
from storage.sites.records import Site
from tests.worker.servers import fetch, http1, serving

BROADCAST = "127.255.255.255"  # loopback's, to which no connection can be made
FOREIGN = "192.0.2.77"


def pin(*addresses, **settings):
    guard = guard_for(Settings(allow_network=["127.0.0.0/8", "::1/128"], **settings), [])
    return guard.pin(Answer("a.example", addresses), Site("a.example", "a.example", 0), 0)


def test_the_kernel_is_asked_for_each_address():
    assert (route_to("127.0.0.1"), route_to(BROADCAST)) == ("open", "barred")
    assert pin("127.0.0.2", BROADCAST).addresses == ["127.0.0.2"]


def test_the_routes_of_this_machine_say_nothing_about_those_of_a_proxy():
    every = ["127.0.0.2", BROADCAST, "::1"]
    assert pin(*every, "10.0.0.1", proxy="http://10.0.0.1:3128", source_address="127.0.0.9").addresses == every


def test_a_source_address_reaches_only_its_own_family():
    both = pin("127.0.0.2", "::1", source_address="127.0.0.9")
    assert (both.addresses, both.all_addresses) == (["127.0.0.2"], ["127.0.0.2", "::1"])
    kind, words = pin("::1", source_address="127.0.0.9").failure()
    assert kind == ErrorKind.CONNECT and "--source-address" in words


def test_a_connection_comes_from_the_source_address_or_not_at_all():
    peers = []

    def converse(connection: socket.socket):
        peers.append(connection.getpeername()[0])
        http1(connection)

    with serving(converse) as port:
        assert fetch(f"http://a.example:{port}/", source_address="127.0.0.9").status == 200
        assert may_be_our_fault(fetch(f"http://a.example:{port}/", source_address=FOREIGN))
    assert peers == ["127.0.0.9"]
