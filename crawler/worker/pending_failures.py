"""Failed requests that a worker keeps back until it knows whether the server is at fault, or our side."""

import errno
from itertools import count

from crawler.page.http import ErrorKind, Failure, Response
from crawler.process import open_files
from crawler.process.channel import Channel
from crawler.visit.events import Log
from crawler.worker.fetcher import Finished
from crawler.worker.messages import Blame, PendingFailure, TunnelOpened
from dnscache.system import Hosts

STALL_SECONDS = 2.5  # without a turn of the worker's loop, which takes at least one a second
_UNANSWERED = ErrorKind.CONNECT, ErrorKind.TIMEOUT
_BROKEN = ErrorKind.BROKEN_CONNECTION, ErrorKind.TLS, ErrorKind.BAD_RESPONSE  # as by a proxy's death
_OFFLINE = Failure(ErrorKind.OFFLINE, "this machine could not make the request")


class PendingFailures:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._hosts = channel, Hosts()
        self._cases = count()
        self._held: dict[int, Finished] = {}
        self._judged: list[Finished] = []
        self._sifted_at, self._stalled_at = float("inf"), 0.0

    def sift(self, finished: list[Finished], now: float) -> list[Finished]:
        """Those to deal with now, among them any that have been judged."""
        if now > self._sifted_at + STALL_SECONDS:  # as after Ctrl-Z: the answers may have been waiting for us
            self._stalled_at = now
        self._sifted_at = now
        for it in finished:
            if it.response.is_new_tunnel:
                self._channel.send(TunnelOpened(it.request.origin, now - it.response.seconds))
            if it.response.failure and not it.response.status and open_files.lacks_descriptors(it.response.errno):
                self._channel.send(Log(f"no file descriptor is left for {it.request.url}; see `ulimit -n`"))
                self._judged.append(_excused(it))
            elif not may_be_our_fault(it.response):
                self._judged.append(it)
            elif it.response.error_kind == ErrorKind.TIMEOUT and now - it.response.seconds < self._stalled_at:
                self._judged.append(_excused(it))
            else:
                self._hold(it, now)
        judged, self._judged = self._judged, []
        return judged

    def judge(self, blame: Blame) -> None:
        if held := self._held.pop(blame.case, None):
            self._judged.append(_excused(held) if blame.is_our_fault else held)

    def excuse_all(self) -> None:
        while self._held:
            self._judged.append(_excused(self._held.popitem()[1]))

    def _hold(self, finished: Finished, now: float) -> None:
        case, (_, request, response) = next(self._cases), finished
        self._held[case], origin = finished, request.origin
        # A refusal has come over the network, and a name that needs no DNS may be crawled without one.
        needs_no_probe = response.errno == errno.ECONNREFUSED or origin.is_address or self._hosts.knows(origin.host)
        host = None if needs_no_probe or response.error_kind not in _UNANSWERED else origin.host
        began_at, words = now - response.seconds, response.failure.words if response.failure else ""
        self._channel.send(PendingFailure(case, host, request.addresses, began_at, now, response.tunnel, origin, words))


def _excused(finished: Finished) -> Finished:
    return finished._replace(response=Response(failure=_OFFLINE))


def may_be_our_fault(response: Response) -> bool:
    if not response.failure:
        return response.may_be_cut_by_proxy
    kinds = _UNANSWERED + _BROKEN if response.tunnel else _UNANSWERED
    return response.failure.kind in kinds and (not response.status or response.is_good)
