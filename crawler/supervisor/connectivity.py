"""Tells a server that cannot be reached from this machine's being offline, for which no site is to blame.

No server is asked for this. The evidence is the answers that other visits get, the machine's routes, and DNS.
"""

from collections.abc import Callable
from typing import Literal

from crawler.supervisor.dns_outage import OutageWatch
from crawler.worker.messages import Doubt

Route = Literal["open", "none", "barred"]  # a route that says "unreachable" may be meant for that server alone
WITNESSES = 8  # the addresses that answered last
BARRED_WITNESSES = 2  # of other sites, with none open, show that all routes are


class Connectivity:
    def __init__(self, outage: OutageWatch, route_to: Callable[[str], Route]) -> None:
        self.is_offline = False
        self._outage, self._route_to = outage, route_to
        self._witnesses: dict[str, None] = {}
        self._heard_at = self._offline_at = float("-inf")  # the latter is the last moment at which we may have been

    def heard_from(self, address: str, at: float) -> None:
        self._heard_at = max(self._heard_at, at)
        if self.is_offline and at > self._offline_at:
            self.is_offline, self._offline_at = False, at
        self._witnesses.pop(address, None)
        self._witnesses[address] = None
        if len(self._witnesses) > WITNESSES:
            del self._witnesses[next(iter(self._witnesses))]

    def is_our_fault(self, doubt: Doubt, now: float) -> bool | None:
        """None until there is evidence."""
        if doubt.began_at <= self._offline_at:
            return True
        if self._heard_at > doubt.ended_at:
            return False
        is_offline = self._lacks_routes(doubt.addresses)
        if not is_offline and doubt.host:
            self._outage.doubt(doubt.host, doubt.ended_at)
            if not (self._outage.knows_about(doubt.ended_at) or self._outage.was_up_just_now(now)):
                return None
            is_offline = self._outage.is_down
        if not (is_offline or self.is_offline):
            return False
        self.is_offline, self._offline_at = is_offline, now  # if it is over, this request may still have met its end
        return True

    def _lacks_routes(self, addresses: list[str]) -> bool:
        if any(self._route_to(address) == "open" for address in addresses):
            return False
        routes = [self._route_to(address) for address in {*addresses, *self._witnesses}]
        has_witnesses = len(self._witnesses.keys() - addresses) >= BARRED_WITNESSES
        return "open" not in routes and ("none" in routes or has_witnesses)
