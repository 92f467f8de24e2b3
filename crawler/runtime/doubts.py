"""Failed requests that a worker keeps back until it knows whether the server or this machine is at fault."""

from itertools import count

from crawler.policy.connectivity import Doubt, is_doubtful
from crawler.policy.exchange import Failure, Response, Trouble
from crawler.runtime import machine
from crawler.runtime.channel import Channel
from crawler.runtime.fetcher import Finished
from crawler.runtime.messages import Log, Verdict
from crawler.web.urls import is_address
from dnscache.system import Hosts

_OFFLINE = Failure(Trouble.OFFLINE, "this machine could not make the request")


class Doubts:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._hosts = channel, Hosts()
        self._cases = count()
        self._held: dict[int, Finished] = {}
        self._judged: list[Finished] = []

    def sift(self, finished: list[Finished], now: float) -> list[Finished]:
        """Those to deal with now, among them any that have been judged."""
        for it in finished:
            if it.response.failure and not it.response.status and machine.lacks_descriptors(it.response.errno):
                self._channel.send(Log(f"no file descriptor is left for {it.request.url}; see `ulimit -n`"))
                self._judged.append(_excused(it))
            elif is_doubtful(it.response):
                self._hold(it, now)
            else:
                self._judged.append(it)
        judged, self._judged = self._judged, []
        return judged

    def judge(self, verdict: Verdict) -> None:
        if held := self._held.pop(verdict.case, None):
            self._judged.append(_excused(held) if verdict.is_our_fault else held)

    def excuse_all(self) -> None:
        while self._held:
            self._judged.append(_excused(self._held.popitem()[1]))

    def _hold(self, finished: Finished, now: float) -> None:
        case, host = next(self._cases), finished.request.origin.host
        self._held[case] = finished
        asked_upstream = None if is_address(host) or self._hosts.knows(host) else host
        self._channel.send(
            Doubt(case, asked_upstream, finished.request.addresses, now - finished.response.seconds, now)
        )


def _excused(finished: Finished) -> Finished:
    return finished._replace(response=Response(failure=_OFFLINE))
