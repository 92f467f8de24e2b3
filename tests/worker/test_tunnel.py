import select
import signal
import socket
import struct

import pytest

from crawler.page.http import ErrorKind
from crawler.settings.network_values import parse_proxy
from crawler.supervisor.proxy_probe import start_probe
from crawler.worker.pending_failures import may_be_our_fault
from tests.proxies import PASSWORD, Proxy
from tests.worker.servers import ADDRESS, Certificate, fetch, fetching, http1, serving

DEAD = "127.10.200.2"


@pytest.fixture(params=["http", "socks5"])
def proxy(request, tmp_path):
    with Proxy(request.param, tmp_path) as running:
        yield running


def probe(url, timeout=5):
    return start_probe(proxy := parse_proxy(url), [proxy.host], None, timeout).result()


def tunnelling(heads):
    """An HTTP proxy whose answer has headers of its own."""

    def converse(client):
        heads.append(client.recv(65536))
        address, port = heads[-1].split()[1].decode().split(":")
        with socket.create_connection((address, int(port))) as site:
            client.sendall(b"HTTP/1.1 200 Connected\r\nX-Proxy: yes\r\nSet-Cookie: proxy=1\r\n\r\n")
            while data := (source := select.select([client, site], [], [])[0][0]).recv(65536):
                (site if source is client else client).sendall(data)

    return converse


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_request_goes_through_the_proxy_to_its_pinned_address(proxy, scheme, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    certificate = Certificate("a", host="a.example")
    settings = {
        "proxy": proxy.url.replace("127.0.0.1", "proxy.example"),
        "ca_file": str(certificate.write(tmp_path / "ca")),
    }
    context = certificate.context(tmp_path) if scheme == "https" else None
    with serving(http1, context) as port, fetching(**settings) as get:
        first, second = (get(f"{scheme}://a.example:{port}/", [DEAD, ADDRESS]) for _ in range(2))
        assert get.sent_to == [ADDRESS, ADDRESS]
        assert get(f"{scheme}://a.example:{port}/", [DEAD]).tunnel == "unreachable"  # though a tunnel stands
        if context:
            assert get(f"https://a.example:{port}/", prerequisite="certificates").certificates == [certificate.pem]
            wrong = get(f"https://b.example:{port}/")
            assert (wrong.error_kind, wrong.tunnel, wrong.status) == (ErrorKind.TLS, "open", 0)
        proxy.kill()
        assert get(f"{scheme}://a.example:{port}/").failure
        assert get(f"{scheme}://a.example:{port}/").tunnel == "failed"
    assert [(it.status, it.data, it.address, it.tunnel) for it in (first, second)] == [
        (200, b"<p>hello", ADDRESS, "open")
    ] * 2
    assert (first.is_new_tunnel, second.is_new_tunnel, may_be_our_fault(first)) == (True, False, False)


def test_what_a_proxy_says_is_never_taken_for_the_answer_of_a_site(proxy):
    with serving(lambda connection: connection.recv(65536)) as port, fetching(proxy=proxy.url) as get:
        url = f"http://a.example:{port}/"
        responses = [
            get(url, [DEAD]),
            get(url),
            fetch(url, proxy=proxy.url.replace(PASSWORD, "wrong")),
            fetch(url, proxy=str(parse_proxy(proxy.url))),
        ]
    assert [it.tunnel for it in responses] == ["unreachable", "open", "failed", "failed"]
    assert all(not (it.status or it.headers or it.data) and may_be_our_fault(it) for it in responses)
    assert ["password" in it.failure.words for it in responses] == [False, False, True, True]


def test_a_probe_tells_a_proxy_that_waits_for_a_site_from_one_that_is_stuck(proxy):
    assert probe(proxy.url) == "answered"
    proxy.process.send_signal(signal.SIGSTOP)
    response = fetch(f"http://a.example:{proxy.port}/", proxy=proxy.url, timeout=0.1)
    assert (response.tunnel, response.error_kind, probe(proxy.url, 0.1)) == ("silent", ErrorKind.TIMEOUT, "dead")
    proxy.kill()
    assert probe(proxy.url) == "dead"


def test_a_port_that_the_proxy_bars_is_named(tmp_path):
    with Proxy("http", tmp_path, "ConnectPort 443") as proxy, serving(http1) as port:
        response = fetch(f"http://a.example:{port}/", proxy=proxy.url)
    assert (response.tunnel, response.status) == ("refused", 0) and f"{ADDRESS}:{port}" in response.failure.words


def speaking_ssh(connection):
    connection.sendall(b"SSH-2.0-x\r\n\r\n")
    connection.recv(65536)


def resetting(connection):
    connection.recv(65536)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
@pytest.mark.parametrize("converse", [lambda _: None, resetting, lambda it: it.recv(65536), speaking_ssh])
def test_a_server_that_is_no_proxy_opens_no_tunnel(scheme, converse):
    with serving(converse) as port:
        response = fetch(f"https://a.example:{port}/", proxy=f"{scheme}://{ADDRESS}:{port}")
    state = "failed" if scheme == "https" or converse is speaking_ssh else "dropped"
    assert (response.tunnel, response.status, response.may_need_http1) == (state, 0, False), response.failure


def test_the_next_address_is_tried_when_the_proxy_hangs_up_for_one():
    def converse(client):
        if DEAD.encode() not in client.recv(65536, socket.MSG_PEEK):
            tunnelling([])(client)

    with serving(http1) as port, serving(converse) as its, fetching(proxy=f"http://{ADDRESS}:{its}") as get:
        response = get(f"http://a.example:{port}/", [DEAD, ADDRESS])
    assert (response.status, response.address) == (200, ADDRESS)


def test_a_proxy_behind_tls_is_verified_and_its_connect_carries_no_header_of_the_site(tmp_path):
    heads, certificate = [], Certificate("proxy", host="proxy.example")
    ca_file = str(certificate.write(tmp_path / "ca"))
    with serving(http1) as port, serving(tunnelling(heads), certificate.context(tmp_path)) as proxy_port:
        url, proxy_url = f"http://a.example:{port}/", f"https://u:p@ss/%23@proxy.example:{proxy_port}"
        responses = []
        for roots in None, ca_file:
            with fetching(proxy=proxy_url, ca_file=roots) as get:
                get.fetcher.follow(None, [ADDRESS])
                responses.append(get(url, site_headers=["X-Key: secret"]))
    assert [(it.tunnel, it.status, it.lacks_issuer) for it in responses] == [("failed", 0, False), ("open", 200, False)]
    assert set(responses[1].fields) == {"content-type", "content-length"}
    (head,) = heads
    assert head.startswith(f"CONNECT {ADDRESS}:{port} ".encode()) and b"secret" not in head
    assert b"Basic dTpwQHNzLyM=" in head  # u:p@ss/#


def test_a_body_that_ends_with_its_tunnel_is_held_until_the_proxy_has_shown_that_it_lives(proxy):
    with serving(lambda it: it.recv(65536) and it.sendall(b"HTTP/1.0 200 OK\r\n\r\nhel")) as port:
        assert may_be_our_fault(fetch(f"http://a.example:{port}/", proxy=proxy.url))
        assert not may_be_our_fault(fetch(f"http://a.example:{port}/"))
