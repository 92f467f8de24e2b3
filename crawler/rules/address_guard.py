"""Which addresses may be contacted, and the pin that holds a host to them."""

from collections.abc import Callable, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from msgspec import Struct

from crawler.page.http import ErrorKind, Failure
from crawler.rules import nat64
from crawler.web.urls import is_address
from dnscache.answer import Answer
from storage.sites.records import Site

MIN_PIN_SECONDS = 60
ADDRESSES_PER_FAMILY = 4
_GLOBAL_UNICAST = ip_network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # RFC 6890; older Pythons take most of it for public


class Pin(Struct):
    host: str
    addresses: list[str]
    expires_at: float
    error_kind: str | None = None  # why there are no addresses
    only_ports: list[int] = []  # if the addresses are allowed just because a seed names them
    unrouted: list[str] = []  # further addresses of the host, which this machine cannot reach
    translations: dict[str, str] = {}  # for an IPv6 address, the host's IPv4 address that it holds

    @property
    def all_addresses(self) -> list[str]:
        """Those at which a block covers the host."""
        return list(dict.fromkeys([*self.addresses, *self.unrouted, *self.translations.values()]))

    @property
    def caps(self) -> list[str]:
        return [self.cap_of(address) for address in self.addresses]

    def cap_of(self, address: str) -> str:
        return address_cap(self.translations.get(address, address))

    def failure(self, port: int | None = None) -> Failure | None:
        is_other_port = bool(self.only_ports) and port is not None and port not in self.only_ports
        if is_other_port or self.error_kind == ErrorKind.PRIVATE_ADDRESS:
            return Failure(ErrorKind.PRIVATE_ADDRESS, f"{self.host} is not at a public address (see --allow-network)")
        if self.error_kind == ErrorKind.NO_SUCH_HOST:
            return Failure(ErrorKind.NO_SUCH_HOST, f"DNS knows no address for {self.host}")
        if self.error_kind == ErrorKind.CONNECT:
            return Failure(ErrorKind.CONNECT, f"{self.host} has no address of the same IP version as --source-address")
        return Failure(ErrorKind.DNS, f"DNS gave no answer for {self.host}") if self.error_kind else None


def can_be_typed(host: str) -> bool:
    """Whether a seed with this host says plainly which machine the user means."""
    return host == "localhost" or is_address(host)


def may_search(host: str, site: Site) -> bool:
    """Whether the search domains apply. Only a seed may mean a local name: no link or redirect may borrow one."""
    is_typed = site.seed is not None and not site.seed.hops and host in site.hosts
    return is_typed and "." not in host and not is_address(host)


class Guard:
    def __init__(
        self,
        allowed_networks: Iterable[str],
        own_addresses: Iterable[str],
        has_route: Callable[[str], bool] = lambda _: True,
        source_address: str | None = None,
    ) -> None:
        self._allowed = [ip_network(network) for network in allowed_networks]
        self._own = {ip_address(address) for address in own_addresses}
        self._has_route, self._source_address = has_route, source_address

    def permits(self, address: str) -> bool:
        return self._permits(ip_address(address))

    def pin(self, answer: Answer, site: Site, now: float) -> Pin:
        if answer.is_from_search and not may_search(answer.host, site):  # a seed's lookup of the same host
            answer = Answer(answer.host)
        pin = Pin(answer.host, [], now + max(answer.ttl, MIN_PIN_SECONDS))
        translations = nat64.translations(answer.addresses)
        usable = [address for address in answer.addresses if self._permits_as(address, translations.get(address))]
        if not usable and site.typed_ports and answer.host in site.hosts and can_be_typed(answer.host):
            usable, pin.only_ports = list(answer.addresses), site.typed_ports
        # With no route to any, all are tried: the failure then shows whether this machine is offline.
        in_family = [it for it in usable if not self._source_address or (":" in it) == (":" in self._source_address)]
        routed = set(filter(self._has_route, in_family)) or set(in_family)
        pin.addresses, pin.unrouted = _first_of_each_family(routed), _first_of_each_family(set(usable) - routed)
        pin.translations = {address: translations[address] for address in pin.addresses if address in translations}
        if answer.addresses and not usable:
            pin.error_kind = ErrorKind.PRIVATE_ADDRESS
        elif not usable:
            pin.error_kind = ErrorKind.DNS if answer.failed else ErrorKind.NO_SUCH_HOST
        elif not in_family:
            pin.error_kind = ErrorKind.DNS if answer.failed else ErrorKind.CONNECT
        return pin

    def _permits_as(self, address: str, translation: str | None) -> bool:
        """A host chooses its own records, so what they say of a translation can only forbid."""
        if translation and not self.permits(translation):
            return self._is_allowed(ip_address(address))
        return self.permits(address)

    def _permits(self, address: IPv4Address | IPv6Address) -> bool:
        if self._is_allowed(address):
            return True
        if address in self._own:
            return False
        targets = nat64.possible_targets(address)
        return all(map(self._permits, targets)) if targets else self._is_public(address)

    def _is_allowed(self, address: IPv4Address | IPv6Address) -> bool:
        return any(address in network for network in self._allowed)

    @staticmethod
    def _is_public(address: IPv4Address | IPv6Address) -> bool:
        if isinstance(address, IPv4Address):
            return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
        return address in _GLOBAL_UNICAST and address.is_global and not (address.sixtofour or address.teredo)


def _first_of_each_family(addresses: set[str]) -> list[str]:
    """Sorted, so that a server which rotates its records still gives the same few."""
    ipv4 = sorted(address for address in addresses if ":" not in address)
    ipv6 = sorted(address for address in addresses if ":" in address)
    return ipv4[:ADDRESSES_PER_FAMILY] + ipv6[:ADDRESSES_PER_FAMILY]


MACHINE_BITS = 64  # one machine commonly answers on a whole IPv6 /64


def address_cap(address: str) -> str:
    if ":" not in address:
        return address
    return str(nat64.target_of(ip_address(address)) or ip_network((address, MACHINE_BITS), strict=False))
