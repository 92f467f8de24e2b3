"""What one turn of a visit may contact: only the addresses and sites under whose caps the supervisor has counted it."""

from msgspec.structs import replace

from crawler.rules.address_guard import MIN_PIN_SECONDS, Guard, Pin
from crawler.web.urls import Origin
from dnscache.answer import Answer
from storage.sites.records import Site

GRACE_SECONDS = 30  # an expired pin serves while its host is being looked up again


class Pins:
    def __init__(self, site: Site, pins: list[Pin], guard: Guard, now: float) -> None:
        self._to_look_up: list[str] = []
        self.extra_hosts = replace(site.history.extra_hosts)
        self.must_renew = False  # it needs other hosts, so the supervisor must admit it anew
        self._site, self._guard = site, guard
        # After a long wait for a worker, a host whose addresses rotate would otherwise never get a request.
        self._pins = {pin.host: replace(pin, expires_at=max(pin.expires_at, now + MIN_PIN_SECONDS)) for pin in pins}
        self._granted = {cap for pin in pins for cap in pin.caps}
        self._asked: set[str] = set()
        self._has_borrowed = False

    def get(self, origin: Origin, now: float, *, is_blocked: bool = False) -> Pin | None:
        """None while the host is being looked up, or if the turn must end first."""
        self._note_need(origin)
        host, pin = origin.host, self._pins.get(origin.host)
        if self.must_renew:
            return None
        if is_blocked:  # so it is not looked up either
            return Pin(host, [], now)
        if pin and (now < pin.expires_at or origin.is_address):
            return pin
        if host not in self._asked:
            self._asked.add(host)
            self._to_look_up.append(host)
        return pin if pin and pin.addresses and now < pin.expires_at + GRACE_SECONDS else None

    def take_lookups(self) -> list[str]:
        hosts, self._to_look_up = self._to_look_up, []
        return hosts

    def resolved(self, answer: Answer, now: float) -> None:
        self._asked.discard(answer.host)
        pin, old = self._guard.pin(answer, self._site, now), self._pins.pop(answer.host, None)
        if answer.failed and old and old.addresses:
            self._pins[answer.host] = replace(old, expires_at=now + MIN_PIN_SECONDS)
            return
        if answer.failed and not old:  # only the supervisor can tell whether our own DNS is to blame
            self.must_renew = True
            return
        pin.addresses = [address for address in pin.addresses if pin.cap_of(address) in self._granted]
        if pin.addresses or pin.error_kind:
            self._pins[answer.host] = pin
        else:
            self.must_renew = True

    def _note_need(self, origin: Origin) -> None:
        """A robots.txt may redirect to another site. That site is borrowed, and given back at once."""
        if origin.site == self._site.name:
            if origin.host not in self._site.hosts:
                self.extra_hosts.alias_host = origin.host
            if self._has_borrowed:
                self.extra_hosts.other_site = self.extra_hosts.other_host = None
                self.must_renew = True
        else:
            self._has_borrowed = True
            self.must_renew |= origin.site != self.extra_hosts.other_site or origin.host != self.extra_hosts.other_host
            self.extra_hosts.other_site, self.extra_hosts.other_host = origin.site, origin.host
