import os
import signal

import pytest

from crawler.process import child
from crawler.process.pool import run_in_pool
from storage.errors import DiskFull


def echo(channel):
    while message := channel.wait():
        channel.send(message)
        channel.drain()


@pytest.mark.parametrize("main", [echo, child.in_new_interpreter(f"{__name__}:echo")], ids=["fork", "interpreter"])
def test_messages_of_any_size_come_back_in_order_and_the_child_ends_with_its_channel(main, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    started, messages = child.start(main), [1, os.urandom(3_000_000), {"a": None}, "end"]
    for pair in messages[:2], messages[2:]:
        for message in pair:
            started.channel.send(message)
        started.channel.drain()
        assert [started.channel.wait() for _ in pair] == pair
    assert started.end(kill=False) == 0


def test_a_child_holds_only_the_descriptors_that_it_is_given():
    (kept_end, kept), (other_end, other) = os.pipe2(os.O_NONBLOCK), os.pipe2(os.O_NONBLOCK)
    started = child.start(echo, keep=(kept,))
    started.channel.send("it runs")
    started.channel.wait()
    os.close(kept)
    os.close(other)
    assert os.read(other_end, 1) == b""
    with pytest.raises(BlockingIOError):
        os.read(kept_end, 1)
    started.end(kill=True)


def work(job, send):
    send(job)
    if job == "dies":
        os.kill(os.getpid(), signal.SIGKILL)
    if job == "is full":
        raise DiskFull("no room")
    if job == "has a fault":
        raise ZeroDivisionError


def test_a_pool_tells_of_results_deaths_and_errors():
    assert set(run_in_pool(work, ["a", "dies", "b"])) == {("a", "a"), ("dies", "dies"), ("dies", None), ("b", "b")}
    with pytest.raises(DiskFull, match="no room"):
        list(run_in_pool(work, ["a", "is full"]))
    with pytest.raises(RuntimeError, match=r"(?s)in work.*ZeroDivisionError"):
        list(run_in_pool(work, ["has a fault"]))
