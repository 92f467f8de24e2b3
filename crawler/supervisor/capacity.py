"""How many workers and slots the crawl uses: those of the settings, or as many as --rate takes.

The rate itself is kept by a token bucket. So there are enough slots once a few turns wait for it.
"""

from math import ceil, inf

from crawler.settings.model import MAX_SITES_AT_ONCE, MAX_WORKERS, Settings
from crawler.supervisor.bottleneck import BUSY_CPU_SHARE, Load, limited_by
from storage.live import SlotsBound

RATE_PER_WORKER = 50  # a tenth of what a core can do, which leaves room for heavy pages
FIRST_SLOTS_PER_WORKER = 64
GROWTH, SHRINKAGE = 1.3, 0.95  # in a second
FEW_WAITING, MANY_WAITING = 0.05, 0.3  # of the slots
SLOWEST_SECONDS = 15  # for a request, on average. Beyond it the line may be full, and more sites would only time out.
BYTES_PER_SLOT = 2**20
SPARE_BYTES = 2**27
_SHARE_OF_FILES = 0.75  # the rest are for silent turns


class Capacity:
    def __init__(self, settings: Settings, cores: int, turns_per_worker: int) -> None:
        """`turns_per_worker` is what the open files allow."""
        self.workers = self.slots = 0
        self.bound: SlotsBound | None = None  # what keeps --rate from taking more slots
        self._cores, self._rate = cores, inf
        self.change_settings(settings, turns_per_worker)

    @property
    def slots_per_worker(self) -> int:
        return ceil(self.slots / self.workers)

    def change_settings(self, settings: Settings, turns_per_worker: int) -> None:
        old_rate, self._rate = self._rate, settings.rate or inf
        if not settings.rate:
            self.workers, self.slots, self.bound = settings.workers, settings.slots, None
            return
        enough = min(self._cores, ceil(settings.rate / RATE_PER_WORKER), MAX_WORKERS)
        self.workers = settings.workers if "workers" in settings.given else enough
        self._bounds: dict[SlotsBound, float] = {
            "setting": self.workers * settings.sites_per_worker if "sites_per_worker" in settings.given else inf,
            "files": self.workers * turns_per_worker * _SHARE_OF_FILES,
            "limit": MAX_SITES_AT_ONCE,
        }
        self._least = min(ceil(settings.rate * max(1, settings.delay)), self.workers * FIRST_SLOTS_PER_WORKER)
        self._keep_within(max(self._least, self.slots * min(1, settings.rate / old_rate)), self._bounds)

    def adjust(self, load: Load, requests_per_second: float, free_bytes: float) -> None:
        """To be called each second."""
        if self._rate == inf:
            return
        wanted, taken = self.slots, self.slots - load.free_slots
        if load.is_at_rate and load.at_rate > MANY_WAITING * self.slots + 1:
            wanted = int(wanted * SHRINKAGE)
        elif self._lacks_slots(load):
            wanted = ceil(wanted * GROWTH)
        passing: dict[SlotsBound, float] = {
            "memory": taken + (free_bytes - SPARE_BYTES) / BYTES_PER_SLOT,
            "cpu": self.slots if load.busy_share > BUSY_CPU_SHARE else inf,
            "answers": self._least + requests_per_second * SLOWEST_SECONDS,
        }
        self._keep_within(wanted, self._bounds | passing)

    def _lacks_slots(self, load: Load) -> bool:
        few = FEW_WAITING * self.slots
        if load.free_slots > few or not load.ready or (load.is_at_rate and load.at_rate > few):
            return False
        return limited_by(load) not in ("bandwidth", "plugin") and not load.is_offline

    def _keep_within(self, wanted: float, bounds: dict[SlotsBound, float]) -> None:
        tightest = min(bounds, key=bounds.__getitem__)
        self.slots = max(1, int(min(wanted, bounds[tightest])))
        self.bound = tightest if wanted >= int(bounds[tightest]) else None
