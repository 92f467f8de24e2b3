"""One CurlMulti on the worker's epoll, and a set of connections for each turn."""

import select
from collections import deque
from collections.abc import Callable, Container
from contextlib import suppress
from typing import NamedTuple

import pycurl

from crawler.page.http import ErrorKind, Failure, Request, Response
from crawler.process import clock
from crawler.settings.model import Settings
from crawler.settings.network_values import parse_proxy
from crawler.worker.allowance import Allowance, ByteAllowance
from crawler.worker.cookies import refuses_cookies_after
from crawler.worker.pauses import Pauses
from crawler.worker.signing import Signer
from crawler.worker.transfer import WITHDRAWN, Common, Transfer

PAUSE_AT_BYTES = 64 * 2**20  # in flight in one worker: no request starts
ABORT_AT_BYTES = 256 * 2**20  # a transfer is given up and retried
_LAST_ATTEMPT_SHARE = 0.75  # of the time to connect; no further address is tried after it
_SHARED = pycurl.LOCK_DATA_DNS, pycurl.LOCK_DATA_CONNECT, pycurl.LOCK_DATA_SSL_SESSION
_EPOLL_EVENTS = {
    pycurl.POLL_IN: select.EPOLLIN,
    pycurl.POLL_OUT: select.EPOLLOUT,
    pycurl.POLL_INOUT: select.EPOLLIN | select.EPOLLOUT,
}


class Connections:
    """One visit's pins, connections and TLS sessions. In the multi handle they would pile up."""

    def __init__(self, site: str, started: Callable[[Request, str], bool], settings: Settings | None = None) -> None:
        self.site, self.settings = site, settings  # those of its turn, if they are not the fetcher's
        self.unreached: dict[str, float] = {}  # when the proxy last opened no tunnel to an address
        self.idle: list[Transfer] = []
        self.addresses: set[str] = set()  # that the gate has passed
        self.share = pycurl.CurlShare()
        for shared in _SHARED:
            self.share.setopt(pycurl.SH_SHARE, shared)
        self.began: Callable[[], None] = lambda: None  # is called when a request no longer waits for us
        self._started = started

    def may_send(self, request: Request, address: str) -> Failure | None:
        if address not in self.addresses:
            return Failure(ErrorKind.PRIVATE_ADDRESS, f"the connection went to {address}, which was not pinned")
        return None if self._started(request, address) else WITHDRAWN

    def close(self) -> None:
        while self.idle:
            self.idle.pop().curl.close()
        self.share.close()


class Finished(NamedTuple):
    site: str
    request: Request
    response: Response


class _Attempt(NamedTuple):
    """A proxy is given one of a host's addresses at a time, so a request may take several attempts to connect."""

    connections: Connections
    request: Request
    untried: tuple[str, ...] = ()  # the first is this attempt's
    earlier_seconds: float = 0


class Fetcher:
    """Call `watch_sockets`, then `act` for each that epoll reports, then `finished`, at the latest at `wake_at`."""

    def __init__(
        self,
        settings: Settings,
        poller: select.epoll,
        ask_for_bytes: Callable[[int], None] = lambda _: None,
        ask_for_requests: Callable[[int], None] = lambda _: None,
    ) -> None:
        """The proxy, the source address and the signing key of these settings hold for the worker's life."""
        self.wake_at = float("inf")
        self._settings, self._poller = settings, poller
        self.allowance, self.requests, self._pauses = (
            ByteAllowance(ask_for_bytes),
            Allowance(ask_for_requests),
            Pauses(),
        )
        proxy = parse_proxy(settings.proxy) if settings.proxy else None
        signer = Signer(settings.sign_key, settings.sign_agent) if settings.sign_key and settings.sign_agent else None
        self._common = Common(self.allowance, proxy, settings.source_address, signer, ABORT_AT_BYTES)
        self._waiting: deque[_Attempt] = deque()  # for either allowance
        self._running: dict[pycurl.Curl, tuple[_Attempt, Transfer]] = {}
        self._ended: list[Finished] = []
        self._interests: dict[int, int] = {}  # by descriptor
        self._multi = pycurl.CurlMulti()  # one for the worker's life, since it caches the CA store
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._note_interest)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)

    @property
    def is_full(self) -> bool:
        return self._common.held_bytes > PAUSE_AT_BYTES

    @property
    def receiving(self) -> set[str]:
        """The sites from which a body is arriving."""
        return {attempt.connections.site for attempt, transfer in self._running.values() if transfer.is_receiving}

    @property
    def waiting_for_rate(self) -> int:
        return len(self._waiting) if self.requests.is_spent else 0

    def follow(self, max_bandwidth: int | None, proxy_addresses: list[str], rate: float | None = None) -> None:
        """What the supervisor says before the first request, and whenever it changes."""
        self._common.proxy_addresses = proxy_addresses
        if rate != self.requests.rate:
            self.requests.follow(rate)
        if max_bandwidth == self.allowance.rate:
            return
        self.allowance.follow(max_bandwidth)
        for _, transfer in self._running.values():
            transfer.pay_from_here()
        # libcurl would go on reading a paused HTTP/2 stream, for the sake of another on the same connection.
        self._multi.setopt(pycurl.M_PIPELINING, pycurl.PIPE_NOTHING if max_bandwidth else pycurl.PIPE_MULTIPLEX)

    def start(self, connections: Connections, request: Request) -> None:
        attempt = _Attempt(connections, request)
        if self._common.proxy:
            addresses = sorted(request.addresses, key=lambda address: connections.unreached.get(address, 0))
            attempt = attempt._replace(untried=tuple(addresses))
        if self.allowance.rate or self.requests.rate:
            self._waiting.append(attempt)
            self._spend_allowance()
        else:
            self._begin(attempt)

    def watch_sockets(self) -> None:
        """libcurl drops a socket after each request and takes it up for the next, so only its last word counts."""
        while self._interests:
            descriptor, interest = self._interests.popitem()
            with suppress(OSError):  # libcurl has closed it
                if interest == pycurl.POLL_REMOVE:
                    self._poller.unregister(descriptor)
                else:
                    self._watch(descriptor, _EPOLL_EVENTS.get(interest, 0))

    def act(self, descriptor: int, events: int) -> None:
        readable = pycurl.CSELECT_IN if events & ~select.EPOLLOUT else 0
        self._multi.socket_action(descriptor, readable | (pycurl.CSELECT_OUT if events & select.EPOLLOUT else 0))

    def finished(self) -> list[Finished]:
        if self._waiting or self._pauses.clocks or self._common.just_paused:
            self._spend_allowance()
        if clock.now() >= self.wake_at:
            self.wake_at = float("inf")
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, succeeded, failed = self._multi.info_read()
        for curl in succeeded:
            self._finish(curl)
        for failure in failed:
            self._finish(*failure)
        if self._waiting or self._pauses.clocks or self._common.just_paused:
            for transfer in self._pauses.timed_out(clock.now()):
                self._finish(transfer.curl, pycurl.E_OPERATION_TIMEDOUT, f"timed out after {transfer.timeout:g} s")
            self._spend_allowance()
            self.wake_at = min(self.wake_at, self._pauses.check_at)
        ended, self._ended = self._ended, []
        return ended

    def withdraw(self, sites: Container[str]) -> list[Finished]:
        self.withdraw_waiting(sites)
        for transfer in [it for attempt, it in self._running.values() if attempt.connections.site in sites]:
            transfer.withdraw()
            self._finish(transfer.curl)
        ended, self._ended = self._ended, []
        return ended

    def withdraw_waiting(self, sites: Container[str]) -> None:
        """The requests that have not begun. `finished` returns them."""
        waiting, self._waiting = self._waiting, deque()
        for attempt in waiting:
            if (site := attempt.connections.site) in sites:
                self._ended.append(Finished(site, attempt.request, Response(failure=WITHDRAWN)))
            else:
                self._waiting.append(attempt)

    def _begin(self, attempt: _Attempt) -> None:
        connections, request, untried, _ = attempt
        if not connections.idle:
            settings, common = connections.settings or self._settings, self._common
            common.max_held_bytes = max(common.max_held_bytes, 2 * settings.max_page_size)
            connections.idle.append(Transfer(settings, connections.share, common, connections.may_send))
        transfer = connections.idle.pop()
        connections.addresses.update(request.addresses)
        transfer.prepare(request, *untried[:1])
        self._running[transfer.curl] = attempt, transfer
        self._multi.add_handle(transfer.curl)
        connections.began()

    def _spend_allowance(self) -> None:
        """Bodies that are under way come before new requests, since their servers wait for us."""
        self._note_pauses()
        if self._pauses.paused and not self.allowance.is_spent:
            for _ in range(len(self._pauses.paused) if self.allowance.rate is None else 1):
                self._resume(self._pauses.take_longest_paused(clock.now()))
            self.wake_at = 0  # the next one follows once this has taken its bytes
            return
        while self._waiting and not (self.allowance.is_spent or self.requests.is_spent):
            self.requests.left -= 1
            self._begin(self._waiting.popleft())
        if self.waiting_for_rate:
            self.requests.ask_for_more()
        if (self._waiting and self.allowance.is_spent) or self._pauses.paused:
            self.allowance.ask_for_more()

    def _note_pauses(self) -> None:
        while self._common.just_paused:
            self._pauses.note(self._common.just_paused.pop(0), clock.now())

    def _resume(self, transfer: Transfer) -> None:
        try:
            transfer.curl.pause(pycurl.PAUSE_CONT)
        except pycurl.error:  # libcurl has handed over the chunk that it kept, and we have ended the transfer
            self._finish(transfer.curl, pycurl.E_WRITE_ERROR)

    def _finish(self, curl: pycurl.Curl, error: int = 0, words: str = "") -> None:
        (connections, request, untried, earlier_seconds), transfer = self._running.pop(curl)
        self._multi.remove_handle(curl)
        response = transfer.take_response(error, words)
        response.seconds += earlier_seconds
        self._note_pauses()
        if was_paused := transfer in self._pauses.clocks:
            response.seconds = max(0, response.seconds - self._pauses.forget(transfer, clock.now()))
        if was_paused or refuses_cookies_after(response):
            curl.close()
        else:
            connections.idle.append(transfer)
        if response.tunnel in ("refused", "unreachable", "silent", "dropped") and not response.address:
            connections.unreached[untried[0]] = clock.now()
            if untried[1:] and response.seconds < transfer.connect_timeout * _LAST_ATTEMPT_SHARE:
                self._begin(_Attempt(connections, request, untried[1:], response.seconds))
                return
        self._ended.append(Finished(connections.site, request, response))

    def _watch(self, descriptor: int, events: int) -> None:
        try:
            self._poller.modify(descriptor, events)
        except FileNotFoundError:
            self._poller.register(descriptor, events)

    def _note_interest(self, interest: int, descriptor: int, *_: object) -> None:
        self._interests[descriptor] = interest

    def _set_timer(self, milliseconds: int) -> None:
        self.wake_at = float("inf") if milliseconds < 0 else clock.now() + milliseconds / 1000
