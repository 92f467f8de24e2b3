"""Watches the way by which requests leave: the source address, and the proxy with its name."""

from concurrent.futures import Future
from math import inf
from typing import NamedTuple

from crawler.rules.address_guard import ADDRESSES_PER_FAMILY, MIN_PIN_SECONDS
from crawler.settings.model import Settings
from crawler.settings.network_values import Proxy, parse_proxy
from crawler.supervisor.connectivity import Connectivity
from crawler.supervisor.local_network import has_address
from crawler.supervisor.proxy_outage import ProbeResult, ProxyOutage
from crawler.web.urls import is_address
from crawler.worker.messages import PendingFailure
from dnscache.client import Client
from dnscache.endpoints import Endpoint

MAX_PROBE_SECONDS = 10
LOOK_UP_AGAIN_SECONDS = 5  # while the proxy is away, since it may have moved


class Trouble(NamedTuple):
    waiting_for: str
    words: str


class Egress:
    """Call `poll` at each tick. The settings are those of the start."""

    def __init__(self, settings: Settings, connectivity: Connectivity, dns_cache: Endpoint) -> None:
        self.proxy_outage = ProxyOutage()
        self._connectivity, self._source = connectivity, settings.source_address
        self._proxy = proxy = parse_proxy(settings.proxy) if settings.proxy else None
        self.proxy_addresses = [proxy.host] if proxy and is_address(proxy.host) else []
        self._dns = Client(dns_cache) if proxy and not self.proxy_addresses else None
        self._looked_up_at, self._ttl, self._has_dns_answer = -inf, 0.0, False
        self._probe: Future[ProbeResult] | None = None
        self._probe_seconds = min(settings.timeout, MAX_PROBE_SECONDS)
        self._lacks_source, self._lacked_source_at = False, -inf

    @property
    def is_closed(self) -> bool:
        """No request could leave, so no turn should begin."""
        return self._lacks_source or bool(self._proxy and not self.proxy_addresses)

    @property
    def trouble(self) -> Trouble | None:
        if self._lacks_source:
            return Trouble("address", f"It is {self._source}.")
        if self._proxy and self._has_dns_answer and not self.proxy_addresses:
            reach = f" that {self._source} can reach" if self._source else ""
            return Trouble("proxy", f"DNS gives no address for {self._proxy.host}{reach}.")
        if words := self.proxy_outage.trouble:
            return Trouble("proxy", f"{self._proxy}{words.removeprefix('the proxy')}.")
        return None

    def poll(self, now: float) -> None:
        self._lacks_source = bool(self._source and not has_address(self._source))
        if self._lacks_source:
            self._lacked_source_at = now
        if self._proxy and self._dns:
            self._resolve(self._proxy, self._dns, now)
        if self._probe and self._probe.done():
            self.proxy_outage.probed(self._probe.result(), now)
            self._probe = None
        if self._proxy and not (self._probe or self.is_closed) and self.proxy_outage.starts_probe(now):
            from crawler.supervisor.proxy_probe import start_probe  # ssl would slow every start

            self._probe = start_probe(self._proxy, self.proxy_addresses, self._source, self._probe_seconds)

    def is_our_fault(self, failure: PendingFailure, now: float) -> bool | None:
        """None until there is evidence. Behind a working proxy, the machine may still be offline."""
        if failure.began_at <= self._lacked_source_at:
            return True
        if failure.tunnel and (verdict := self.proxy_outage.is_our_fault(failure, now)) is not False:
            return verdict
        return self._connectivity.is_our_fault(failure, now)

    def close(self) -> None:
        if self._dns:
            self._dns.close()

    def _resolve(self, proxy: Proxy, dns: Client, now: float) -> None:
        """The user has named it, so the guard has no say. Its old addresses serve until there are new ones."""
        if now >= self._looked_up_at + (LOOK_UP_AGAIN_SECONDS if self.trouble else self._ttl):
            self._looked_up_at, self._ttl = now, MIN_PIN_SECONDS
            (dns.ask if "." in proxy.host else dns.search)(proxy.host, now)
        for answer in dns.collect(now):
            usable = [it for it in answer.addresses if not self._source or (":" in it) == (":" in self._source)]
            self.proxy_addresses = sorted(usable)[: 2 * ADDRESSES_PER_FAMILY] or self.proxy_addresses
            self._has_dns_answer = True
