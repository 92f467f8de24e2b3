"""What the user's blocks and blocklists cover. The time of a question does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from crawler.rules import nat64
from crawler.rules.address_guard import MACHINE_BITS
from crawler.web.block_subjects import Subject, endpoint_of, network_subject, prefix_key
from crawler.web.urls import origin_of
from storage.blocklists import Blocklists, domains_over
from storage.sites.records import Block, keys_over
from storage.sites.tables import LISTED


def block_of(subject: Subject, since: float = 0, note: str = "") -> Block:
    """An IPv6 address stands for its whole /64, or under NAT64 for the address inside, as it does for the caps."""
    if subject.kind == "network":
        network = ip_network(subject.key)
        ipv4_bits = network.prefixlen - nat64.WELL_KNOWN.prefixlen
        if ipv4_bits > 0 and (target := nat64.target_of(network.network_address)):
            subject = network_subject(IPv4Network((target, ipv4_bits), strict=False))
        elif isinstance(network, IPv6Network) and network.prefixlen > MACHINE_BITS:
            subject = network_subject(network.supernet(new_prefix=MACHINE_BITS))
    return Block(subject.key, subject.kind, subject.what, since, note)


def listed_block(domain: str, path: str) -> Block:
    """What stands for an entry of a blocklist. It is never stored, and its note is the list's path."""
    return Block(LISTED + domain, "site", domain, note=path)


class Blocks:
    """A visit is given no blocklists, but a block for each entry that concerns it."""

    def __init__(self, blocks: Iterable[Block] = (), blocklists: Blocklists | None = None) -> None:
        self.blocklists = Blocklists() if blocklists is None else blocklists
        self._by_key = {block.key: block for block in blocks}
        self._is_empty = not (self._by_key or blocklists)
        self._has_listed = any(key.startswith(LISTED) for key in self._by_key)
        self._prefixes: dict[str, list[Block]] = defaultdict(list)  # by site
        self._prefix_lengths: dict[str, set[int]] = defaultdict(set)
        self._networks: dict[tuple[int, int], dict[int, Block]] = defaultdict(dict)  # by version and host bits
        for key, block in self._by_key.items():
            if block.kind == "prefix":
                self._prefixes[block.site].append(block)
                self._prefix_lengths[block.site].add(len(key))
            elif block.kind == "network":
                network = ip_network(key)
                bits = network.max_prefixlen - network.prefixlen
                self._networks[network.version, bits][int(network.network_address) >> bits] = block

    def with_key(self, key: str) -> Block | None:
        return self._listed(key.removeprefix(LISTED)) if key.startswith(LISTED) else self._by_key.get(key)

    def on_site(self, site: str) -> Block | None:
        """One that covers all of it, by its name."""
        return None if self._is_empty else self._first(keys_over(site)) or self._listed(site)

    def on_url(self, url: str) -> Block | None:
        if self._is_empty:
            return None
        site = origin_of(url).site
        key = prefix_key(url) if site in self._prefixes else ""
        return self.on_site(site) or self._first(key[:length] for length in self._prefix_lengths.get(site, ()))

    def on_addresses(self, addresses: Iterable[str], site: str = "") -> Block | None:
        for text in _with_nat64_targets(addresses) if self._by_key else ():
            if block := self._by_key.get(endpoint_of(text, site)):
                return block
            address = ip_address(text)
            for (version, bits), networks in self._networks.items():
                if version == address.version and (block := networks.get(int(address) >> bits)):
                    return block
        return None

    def around(self, other: Block) -> Block | None:
        """One that covers what the other begins with."""
        if other.kind == "network":
            return self.on_addresses([other.site]) or self._listed(other.key)
        return self.on_url(f"http://{other.key}") if other.kind == "prefix" else self.on_site(other.key)

    def concerning(self, sites: list[str], addresses: list[str]) -> list[Block]:
        """All that a visit must know of, if it may contact only these."""
        if self._is_empty:
            return []
        whole = [*map(self.on_site, sites), *(self.on_addresses([it], site) for it in addresses for site in sites)]
        return [*filter(None, whole), *(block for site in sites for block in self._prefixes.get(site, ()))]

    def _listed(self, site: str) -> Block | None:
        if found := self.blocklists.find(site):
            return listed_block(*found)
        return self._first(LISTED + domain for domain in domains_over(site)) if self._has_listed else None

    def _first(self, keys: Iterable[str]) -> Block | None:
        return next(filter(None, map(self._by_key.get, keys)), None)


def _with_nat64_targets(addresses: Iterable[str]) -> Iterator[str]:
    for address in addresses:
        yield address
        if ":" in address and (target := nat64.target_of(ip_address(address))):
            yield str(target)
