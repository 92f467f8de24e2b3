"""Resolves the hosts of sites before they get a worker, so that a slow lookup holds none."""

import resource
import secrets
from collections import defaultdict, deque

from msgspec import Struct
from msgspec.structs import replace

from crawler.page.http import ErrorKind, Failure
from crawler.process.open_files import SPARE_FILES
from crawler.rules.address_guard import Guard, Pin, may_search
from crawler.rules.block_index import Blocks
from crawler.supervisor.dns_outage import DnsOutage
from crawler.web.seed_spellings import www_host
from crawler.web.urls import is_address, origin_of
from dnscache.answer import Answer
from dnscache.client import Client
from dnscache.system import system_upstreams
from storage.sites.records import Site

NAMES_PER_SECOND = 1000  # a list of dead names must not flood upstream
NAMES_PER_SECOND_IN_OUTAGE = 20
BURST_NAMES = 50


class Resolution(Struct):
    site: Site
    missing: int = 0
    pins: list[Pin] = []
    failed_at: float = 0  # when a lookup got no answer
    is_held_up: bool = False  # by an outage of our DNS

    @property
    def failure(self) -> Failure | None:
        """Why no host of the site itself can be contacted. A lookup without an answer outweighs a certain no."""
        if any(pin.addresses for pin in self.pins if pin.host == self.fallback_host):
            return None
        failures = [pin.failure() for pin in self.pins if pin.host in self.site.hosts]
        return min(filter(None, failures), key=lambda it: it.kind != ErrorKind.DNS) if all(failures) else None

    @property
    def fallback_host(self) -> str | None:
        """A seed without a scheme may live only under www."""
        seed = self.site.seed
        return www_host(origin_of(seed.url).host) if seed and seed.try_http else None

    @property
    def untried_host(self) -> str | None:
        """To look up as well, once the others certainly have no address that may be used."""
        if (failure := self.failure) is None or failure.kind == ErrorKind.DNS:
            return None
        return None if any(pin.host == self.fallback_host for pin in self.pins) else self.fallback_host


class Resolver:
    def __init__(self, client: Client, guard: Guard, most_at_once: int) -> None:
        self.outage = DnsOutage(lambda: f"sitewalk-probe-{secrets.token_hex(8)}")
        self._client, self._guard, self._most_at_once = client, guard, most_at_once
        self._waiting: dict[str, list[Resolution]] = defaultdict(list)  # by host
        self._literal: list[Answer] = []
        self._blocked: list[Resolution] = []
        self._unanswered: deque[Resolution] = deque()
        self._allowance, self._allowance_at = 0.0, 0.0

    def allowance(self, now: float, is_offline: bool) -> int:
        """How many sites may be looked up now."""
        rate = NAMES_PER_SECOND_IN_OUTAGE if self.outage.is_down or is_offline else NAMES_PER_SECOND
        self._allowance = min(BURST_NAMES, self._allowance + rate * (now - self._allowance_at))
        self._allowance_at = now
        return min(int(self._allowance), (self._most_at_once - len(self._waiting) + 1) // 2)  # with and without www.

    def start(self, site: Site, now: float, blocks: Blocks | None = None) -> None:
        """No name that is blocked is looked up, since its owner's DNS server would see the query."""
        if blocks and (block := blocks.on_site(site.name)):  # since it was claimed
            self._blocked.append(Resolution(replace(site, blocked_by=block.key)))
            return
        extra, resolution = site.history.extra_hosts, Resolution(site)
        if blocks and extra.other_site and blocks.on_site(extra.other_site):
            extra = replace(extra, other_host=None)
        hosts = dict.fromkeys(site.hosts + extra.hosts)
        for host in hosts:
            self._look_up(host, resolution, now)

    def collect(self, now: float) -> list[Resolution]:
        answers, self._literal = self._literal + self._client.collect(now), []
        complete, self._blocked = self._blocked, []
        for answer in answers:
            self.outage.answered(answer)
            for resolution in self._waiting.pop(answer.host, ()):
                resolution.pins.append(self._guard.pin(answer, resolution.site, now))
                resolution.missing -= 1
                if not resolution.missing and (host := resolution.untried_host):
                    self._look_up(host, resolution, now)
                if resolution.missing:
                    continue
                if unanswered := [pin.host for pin in resolution.pins if pin.error_kind == ErrorKind.DNS]:
                    resolution.failed_at = now
                    self._unanswered.append(resolution)
                    self.outage.note_failure(unanswered[0], now)
                else:
                    complete.append(resolution)
        while self._unanswered and self.outage.knows_about(self._unanswered[0].failed_at):
            complete.append(self._unanswered.popleft())
            complete[-1].is_held_up = self.outage.is_down
        for host in self.outage.probes_to_send(now):
            self._client.ask(host, now)
        return complete

    def _look_up(self, host: str, resolution: Resolution, now: float) -> None:
        resolution.missing += 1
        self._waiting[host].append(resolution)
        if is_address(host):
            self._literal.append(Answer(host, (host,)))
        else:
            self._allowance -= 1
            look_up = self._client.search if may_search(host, resolution.site) else self._client.ask
            look_up(host, now)


def lookups_at_once(upstreams: list[str]) -> int:
    """The DNS cache takes a socket for each question to each server, and a lookup is two questions."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(1, (limit - SPARE_FILES) // (2 * len(upstreams or system_upstreams())))
