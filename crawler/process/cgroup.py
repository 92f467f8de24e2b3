"""The limits that a container or a systemd unit puts on this process, under either version of control groups."""

from collections.abc import Iterator
from contextlib import suppress
from math import inf
from pathlib import Path


def cpu_quota(root: Path = Path("/")) -> float:
    """In cores."""
    quotas = [inf]
    for group in _groups(root, "cpu"):
        for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # "max" is no limit, and so is -1
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                quotas += [quota / period] if quota > 0 else []
    return min(quotas)


def free_memory(root: Path = Path("/")) -> float:
    """In bytes. Cached files count as free, since the kernel drops them."""
    free = [inf]
    for group in _groups(root, "memory"):
        for name, used in ("memory.max", "anon"), ("memory.high", "anon"), ("memory.limit_in_bytes", "total_rss"):
            with suppress(OSError, ValueError, KeyError):
                limit = int((group / name).read_text())
                stats = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                free.append(limit - int(stats[used]))
    return min(free)


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """Ours and those above it. A container may see its own as the top one."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                top, own = root / "sys/fs/cgroup" / (controllers and controller), Path(path.lstrip("/"))
                yield from (top / it for it in (own, *own.parents))
