from math import inf

import pytest

from crawler.process import cgroup

V1 = "4:memory:/docker/x\n2:cpu,cpuacct:/docker/x\n0::/\n"


def machine(root, groups, files):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{it}": files[it] for it in files}}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/a/b\n", {"a/b/cpu.max": "max 100000\n"}, inf),
        ("0::/a/b\n", {"a/b/cpu.max": "400000 100000\n", "a/cpu.max": "150000 100000\n"}, 1.5),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, inf),
        (V1, {"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 0.5),
        ("", {"cpu.max": "100000 100000\n"}, inf),
    ],
)
def test_the_lowest_cpu_quota_above_us_counts(tmp_path, groups, files, quota):
    assert cgroup.cpu_quota(machine(tmp_path, groups, files)) == quota


@pytest.mark.parametrize(
    ("groups", "files", "free"),
    [
        ("0::/a\n", {"a/memory.max": "max\n", "a/memory.stat": "anon 300\n"}, inf),
        ("0::/a\n", {"a/memory.max": "1000\n", "a/memory.stat": "anon 300\nfile 700\n"}, 700),
        (V1, {"memory/memory.limit_in_bytes": "1000\n", "memory/memory.stat": "rss 1\ntotal_rss 400\n"}, 600),
    ],
)
def test_cached_files_count_as_free_memory(tmp_path, groups, files, free):
    assert cgroup.free_memory(machine(tmp_path, groups, files)) == free
