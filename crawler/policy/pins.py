"""The addresses that one turn of a visit may use: only those whose places the supervisor granted."""

from dataclasses import replace

from crawler.policy.guard import MIN_PIN_SECONDS, Guard, Pin
from crawler.policy.places import address_place
from crawler.web.urls import is_address
from dnscache.client import Answer
from storage.sites.records import Site

GRACE_SECONDS = 30  # an expired pin serves while its host is being looked up again
MAX_OTHER_HOSTS = 32


class Pins:
    def __init__(self, site: Site, pins: list[Pin], guard: Guard) -> None:
        self.to_look_up: list[str] = []
        self.other_hosts = dict.fromkeys(site.history.other_hosts)
        self.lacks_place = False  # a host that is needed lies elsewhere, so the supervisor must grant anew
        self._site, self._guard = site, guard
        self._pins = {pin.host: pin for pin in pins}
        self._granted = {address_place(address) for pin in pins for address in pin.addresses}
        self._asked: set[str] = set()

    def get(self, host: str, now: float) -> Pin | None:
        """None while the host is being looked up."""
        pin = self._pins.get(host)
        if pin and now < pin.expires_at:
            return pin
        if is_address(host):
            self.resolved(Answer(host, (host,)), now)
            return self._pins.get(host)
        if host not in self._asked:
            self._asked.add(host)
            self.to_look_up.append(host)
        return pin if pin and pin.addresses and now < pin.expires_at + GRACE_SECONDS else None

    def resolved(self, answer: Answer, now: float) -> None:
        self._asked.discard(answer.host)
        pin, old = self._guard.pin(answer, self._site, now), self._pins.pop(answer.host, None)
        if answer.failed and old and old.addresses:
            self._pins[answer.host] = replace(old, expires_at=now + MIN_PIN_SECONDS)
            return
        if answer.host not in self._site.hosts:
            self.other_hosts = dict.fromkeys([*self.other_hosts, answer.host][-MAX_OTHER_HOSTS:])
        pin.addresses = [address for address in pin.addresses if address_place(address) in self._granted]
        if pin.addresses or pin.trouble:
            self._pins[answer.host] = pin
        else:
            self.lacks_place = True
