"""The requests that went to a site or an address, and how fast they came."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from ipaddress import ip_address, ip_network
from typing import Any

from crawler import text
from crawler.web.block_subjects import Subject, endpoint_of, is_numeric, prefix_key
from crawler.web.urls import origin_of
from storage import request_log
from storage.directory import CrawlDirectory
from storage.request_log import Logged
from storage.sites.records import keys_over

WINDOWS = {"1 second": 1, "1 minute": 60, "5 minutes": 300}
_DISORDER_LINES = 10_000  # workers write their lines a moment after sending, and so not quite in order


def sent_to(directory: CrawlDirectory, subject: Subject, since: float) -> Iterator[Logged]:
    """Oldest first."""
    hint, is_meant = _matcher(subject)
    held: list[tuple[int, int, Logged]] = []
    for order, request in enumerate(filter(is_meant, request_log.read(directory, hint.encode(), since))):
        heapq.heappush(held, (request.milliseconds, order, request))
        if len(held) > _DISORDER_LINES:
            yield heapq.heappop(held)[2]
    yield from (request for _, _, request in sorted(held))


def _matcher(subject: Subject) -> tuple[str, Callable[[Logged], bool]]:
    """Text that each wanted line has, and the test for one."""
    key = subject.key
    if subject.kind == "prefix":
        return key.partition("/")[0], lambda request: prefix_key(request.url).startswith(key)
    if subject.kind == "network":
        network = ip_network(key)
        whole_octets = key.split(".")[: network.prefixlen // 8] if network.version == 4 else []
        hint = f" {key} " if network.num_addresses == 1 else " " + ".".join(whole_octets)
        return hint, lambda request: ip_address(request.address) in network
    if is_numeric(key):
        address = origin_of(f"http://{key}/").host
        return f" {address} ", lambda request: endpoint_of(request.address, origin_of(request.url).site) == key
    if subject.what.startswith("*"):
        return key, lambda request: key in keys_over(origin_of(request.url).site)
    return key, lambda request: key in (site := origin_of(request.url).site, site.rpartition(":")[0])


def request_record(request: Logged) -> dict[str, Any]:
    seconds, milliseconds = divmod(request.milliseconds, 1000)
    return {
        "time": f"{text.timestamp(seconds)[:-1]}.{milliseconds:03}Z",
        "url": request.url,
        "address": request.address,
        "status": request.status or None,
        "bytes": request.size,
    }


class Peaks:
    """The most requests within any second, minute and five minutes."""

    def __init__(self) -> None:
        self.count = self.size = self.first = self.last = 0
        self.most = dict.fromkeys(WINDOWS, 0)
        self._recent: dict[str, deque[int]] = {name: deque() for name in WINDOWS}

    def add(self, request: Logged) -> None:
        self.first, self.last = self.first or request.milliseconds, request.milliseconds
        self.count, self.size = self.count + 1, self.size + request.size
        for name, recent in self._recent.items():
            recent.append(self.last)
            while recent[0] <= self.last - 1000 * WINDOWS[name]:
                recent.popleft()
            self.most[name] = max(self.most[name], len(recent))
