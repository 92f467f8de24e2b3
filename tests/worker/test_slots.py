import pytest

from crawler.page.http import ErrorKind, Failure, Request, Response
from crawler.supervisor.answer_times import AnswerTimes
from crawler.web.urls import origin_of
from crawler.worker.slots import SILENT_TURNS, SILENT_TURNS_PER_SLOT, Slots
from crawler.worker.transfer import WITHDRAWN
from storage.sites.records import History

URL = "http://a.example/"
PAGE = Request(URL, origin_of(URL), [], 1)
ROBOTS = Request(URL + "robots.txt", origin_of(URL), [], 1, prerequisite="robots.txt")
REFUSED = Response(failure=Failure(ErrorKind.CONNECT, "refused"))


class Worker:
    """With one slot."""

    def __init__(self, most_turns=1000):
        self.silent = set()
        self.slots = Slots(lambda it: (self.silent.remove if it.is_held else self.silent.add)(it.site), most_turns)
        self.slots.follow(1, 10)

    def begin(self, site, now=0, **history):
        has_room = self.slots.begin(site, History(**history))
        self.slots.request_began(site, now)
        return has_room

    def silent_at(self, now, receiving=()):
        if now >= self.slots.due_at:
            self.slots.release_silent(receiving, now)
        return self.silent

    def meet_sites(self, sites, seconds):
        """The first takes so long, and the others are fast."""
        times = AnswerTimes()
        for each in [seconds] + [0.01] * (sites - 1):
            assert self.begin("met") and self.slots.connected("met", 0)
            assert self.slots.finished("met", ROBOTS, Response(200, seconds=each)) and not self.slots.end("met")
        times.add(self.slots.take_first_answers())
        self.slots.follow(1, times.patience)


def test_a_site_that_takes_no_connection_gives_its_slot_up_across_its_attempts():
    (worker := Worker()).begin("a")
    assert worker.slots.finished("a", ROBOTS, REFUSED)
    worker.slots.request_began("a", 1)
    assert not worker.silent_at(1.2) and worker.silent_at(1.3) == {"a"} and worker.begin("b")


@pytest.mark.parametrize(
    ("sites", "took", "patience"), [(7, 0.2, 10), (8, 0.2, 2), (32, 3, 6), (32, 9, 10), (33, 9, 2)]
)
@pytest.mark.parametrize("first", [None, Response(503), Response(failure=Failure(ErrorKind.BROKEN_CONNECTION, ""))])
def test_a_server_that_connects_has_longer_than_other_sites_take(sites, took, patience, first):
    (worker := Worker()).meet_sites(sites, took)
    assert worker.begin("a") and worker.slots.connected("a", 1)
    assert not first or worker.slots.finished("a", ROBOTS, first)
    assert not worker.silent_at(patience + 0.8) and worker.silent_at(patience + 1.1) == {"a"}


@pytest.mark.parametrize(("took", "patience"), [(0.1, 10), (8, 16)])
def test_a_site_that_has_answered_keeps_its_slot_until_it_stops(took, patience):
    (worker := Worker()).begin("a")
    assert worker.slots.connected("a", 0) and worker.slots.finished("a", PAGE, Response(500, seconds=took))
    assert not worker.silent_at(100)  # it waits out its delay
    worker.slots.request_began("a", 100)
    assert not worker.silent_at(200, receiving={"a"})
    assert not worker.silent_at(199.8 + patience) and worker.silent_at(200.1 + patience) == {"a"}


def test_a_late_site_takes_a_free_slot_and_a_site_on_its_way_finds_none():
    (worker := Worker()).begin("a")
    assert worker.silent_at(2) and worker.slots.connected("a", 3) and not worker.silent
    assert not worker.begin("b") and not worker.slots.end("a")


@pytest.mark.parametrize("handshake", [0, 3, 25])
def test_a_late_site_sends_nothing_beside_another_and_keeps_its_slot_next_time(handshake):
    (worker := Worker()).begin("a")
    assert worker.silent_at(2) and worker.begin("b", 2) and not worker.slots.connected("a", 3)
    worker.slots.finished("a", ROBOTS, Response(failure=WITHDRAWN, seconds=handshake))
    late_seconds, worker = worker.slots.end("a"), Worker()
    worker.meet_sites(8, 0.1)
    worker.begin("a", late_seconds=late_seconds)
    assert not worker.silent_at(handshake + 1.5)
    assert worker.silent_at(100) and worker.begin("b", 100)
    assert worker.slots.connected("a", 101)  # however late it is again, so that it gets on
    assert not worker.slots.finished("a", ROBOTS, Response(200, seconds=102)) and worker.slots.end("a") == 102


@pytest.mark.parametrize(("most_turns", "most"), [(1000, SILENT_TURNS + SILENT_TURNS_PER_SLOT), (5, 4)])
def test_the_silent_turns_are_bounded(most_turns, most):
    worker = Worker(most_turns)
    for number in range(most + 1):
        assert worker.begin(str(number), 2 * number)
        worker.silent_at(2 * number + 2)
    assert len(worker.silent) == most
    worker.slots.end("0")
    assert str(most) in worker.silent_at(1000)
