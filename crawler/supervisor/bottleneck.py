"""What limits a crawl's speed at the moment."""

from msgspec import Struct

BUSY_CPU_SHARE = 0.85
BUSY_DISK_SHARE = 0.5
NEAR_RATE_SHARE = 0.9


class Load(Struct, frozen=True):
    cpu_share: float  # of the cores that the busy workers could use
    commit_share: float  # of the busy workers' time
    free_slots: int
    ready: int  # sites that wait for a slot
    capped: int  # for room under a cap
    resolving: int  # for DNS
    pacing: int  # visits that wait out their delay
    fetching: int  # for answers
    dns_is_down: bool
    is_offline: bool
    lacks_bandwidth: bool = False  # under --max-bandwidth
    at_plugin: int = 0  # visits that wait for it
    is_at_rate: bool = False  # --rate has held a request back of late, if only in a burst
    at_rate: int = 0  # visits that wait for it
    rate_share: float = 0  # of --rate, that the requests have reached
    busy_share: float = 0  # of the workers' time in the last second


def limited_by(load: Load) -> str:
    if load.is_offline:
        return "network"
    if load.lacks_bandwidth:
        return "bandwidth"
    if load.is_at_rate and (load.rate_share > NEAR_RATE_SHARE or load.at_rate > load.pacing + load.fetching):
        return "rate"
    if load.at_plugin > load.pacing + load.fetching:
        return "plugin"
    if load.cpu_share > BUSY_CPU_SHARE:
        return "cpu"
    if load.commit_share > BUSY_DISK_SHARE:
        return "disk"
    if not load.free_slots and load.ready:
        return "workers"
    if load.dns_is_down or (load.free_slots and load.resolving > load.capped):
        return "dns"
    if load.capped:
        return "politeness"
    if not load.pacing and not load.fetching:
        return "sites"
    return "politeness" if load.pacing >= load.fetching else "network"
