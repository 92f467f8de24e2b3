import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.web.http import Reply
from crawler.page.http import ErrorKind
from crawler.supervisor.token_bucket import BURST_SECONDS, GRANT_SECONDS, TokenBucket
from crawler.worker.allowance import ByteAllowance
from tests.worker.servers import fetching, serving

BODY = bytes(range(256)) * 1000


def sending(data):
    def converse(connection):
        while connection.recv(65536):
            connection.sendall(data)

    return converse


def paused_for(seconds, get, debts, then):
    """Lets a request begin, and calls `then` once its body has been paused for so long."""
    get.fetcher.allowance.grant(40_000)
    debts.clear()
    asked_at = []

    def step():
        if debts and not asked_at:
            asked_at.append(time.monotonic())
        if asked_at and time.monotonic() > asked_at[0] + seconds:
            then()

    return step


@pytest.mark.parametrize(
    ("missing", "max_bytes", "outcome"),
    [(0, 10**6, (None, False)), (0, 100_000, (None, True)), (1, 10**6, (ErrorKind.TIMEOUT, False))],
)
def test_a_pause_counts_towards_no_timeout_and_no_time_of_the_server(missing, max_bytes, outcome):
    whole, debts = Reply(BODY).to_bytes(), []
    with (
        serving(sending(whole[: len(whole) - missing])) as port,
        fetching(debts.append, timeout=0.4, max_bandwidth=10**5) as get,
    ):
        get.start(f"http://a.example:{port}/", max_bytes=max_bytes)
        assert debts == [0] and not get.sent_to
        began = time.monotonic()
        (response,) = get.responses(each_step=paused_for(0.5, get, debts, lambda: get.fetcher.allowance.grant(20_000)))
    assert (response.error_kind, response.is_cut) == outcome and BODY.startswith(response.data)
    assert len(response.data) >= min(max_bytes, len(BODY) - missing)
    assert max(response.waited, response.seconds) < time.monotonic() - began - 0.49


def test_a_lifted_cap_frees_the_paused_and_the_waiting_and_a_cancelled_request_never_connects():
    debts = []
    with serving(sending(Reply(BODY).to_bytes())) as port, fetching(debts.append, max_bandwidth=10**5) as get:
        get.start(url := f"http://a.example:{port}/")
        get.fetcher.withdraw_waiting({"a.example"})
        assert get.responses()[0].error_kind == ErrorKind.WITHDRAWN
        for _ in range(4):
            get.start(url, max_bytes=10**6)
        responses = get.responses(4, paused_for(0.05, get, debts, lambda: get.fetcher.follow(None, [])))
    assert [it.data for it in responses] == [BODY] * 4 == [BODY] * len(get.sent_to)


def test_the_kernel_takes_in_little_of_a_paused_body():
    sent, sent_in_pause, debts = [], [], []

    def converse(connection):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**14)
        connection.recv(65536)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
        while True:
            sent.append(connection.send(BODY[:4096]))

    def lift_the_cap():
        sent_in_pause.append(sum(sent))
        get.fetcher.follow(None, [])

    with serving(converse) as port, fetching(debts.append, max_bandwidth=10**5) as get:
        get.start(f"http://a.example:{port}/", max_bytes=5 * 10**6)
        get.fetcher.allowance.grant(4 * 10**6)  # so that the kernel would widen its buffer
        get.responses(each_step=paused_for(0.2, get, debts, lift_the_cap))
    assert 0 < sent_in_pause[0] - 4 * 10**6 < 300_000


def share_out(rates, workers, chunk):
    """What each greedy worker takes in 10 s at each rate, with a supervisor that ticks 20 times a second."""
    bandwidth, now = TokenBucket(), 0.0
    allowances = [ByteAllowance(lambda debt, number=number: bandwidth.ask(number, debt)) for number in range(workers)]
    for rate in rates:
        taken = [0] * workers
        for allowance in allowances:
            allowance.follow(rate)
            allowance.ask_for_more()
        for _ in range(200):
            now += 0.05
            for number, count in bandwidth.grants(rate, now):
                (allowance := allowances[number]).grant(count)
                spent = max(0, -(-allowance.left // chunk) * chunk)
                allowance.left -= spent
                taken[number] += spent
                allowance.ask_for_more()
        assert bandwidth.is_limiting(now)
        yield taken


@given(st.lists(st.integers(10**5, 10**9), min_size=2, max_size=2), st.sampled_from([1, 2, 16]), st.integers(1, 2**14))
def test_the_workers_together_take_the_rate_and_share_it_evenly(rates, workers, chunk):
    for rate, taken in zip(rates, share_out(rates, workers, chunk), strict=True):
        slack = rate * (BURST_SECONDS + 2 * GRANT_SECONDS) + workers * chunk
        assert abs(sum(taken) - 10 * rate) <= slack and max(taken) - min(taken) <= slack
