"""`backup`, with real processes: beside a crawl, interrupted, short of room, and of a damaged store."""

import os
import random
import signal
import stat
import subprocess
from contextlib import closing

import psutil
import pytest

from bench.measure import SITEWALK
from storage.backup.destination import UNFINISHED
from storage.db.keys import shard_of
from storage.directory import CrawlDirectory
from storage.errors import StorageError
from storage.files import DATA_FILE
from storage.shards.shard import Shard
from tests.answers import page, tree
from tests.commands.test_faults import small_disk  # noqa: F401
from tests.commands.test_machines import machines  # noqa: F401
from tests.fixtures import answer, stock
from tests.launching import launch
from tests.running import until

SHARD = shard_of("a.example")


def noisy(count, size):
    return (answer(str(it), random.Random(it).randbytes(size), kind="image/png") for it in range(count))


def test_a_backup_of_a_running_crawl_goes_on_to_all_pages(web, sitewalk, tmp_path):
    def chained(following):
        return lambda hit: page(following.url, text=hit.host) if hit.target == "/9" else tree(10)(hit)

    sites = [web.add("s0.example", tree(10))]
    for number in 1, 2:  # each is found through one link alone
        sites.append(web.add(f"s{number}.example", chained(sites[-1]), latency=0.05))
    run = sitewalk.start(sites[-1], forever=True)
    until(lambda: sites[1].hits)
    assert b"Backed up" in sitewalk("backup", tmp_path / "copy").stderr and run.process.poll() is None
    sitewalk.kill_all()
    sitewalk.dir = tmp_path / "copy"
    assert sitewalk.rows("check", "--json")[0]["pages"] >= 10 and not sitewalk.status()["running"]
    sitewalk.crawl()
    assert len(sitewalk.pages()) == 30


def test_it_takes_the_crawls_own_files_with_their_modes_and_waits_for_no_writer(sitewalk, tmp_path):
    crawl, copy = stock(sitewalk.dir, answer("a", "1")), tmp_path / "new" / "copy"
    taken = {"settings.toml": 0o600, "paused": 0o644, "clock.json": 0o640, "requests/1Z.log": 0o600, "runs": 0o444}
    for name in *taken, "live.json", "clock.json.new", "blocklists/a", "damaged/03/a", "pages/01/compacted.mdb", "mine":
        (crawl / name).parent.mkdir(parents=True, exist_ok=True)
        (crawl / name).write_text(f"# {name}")
        (crawl / name).chmod(taken.get(name, 0o644))
        os.utime(crawl / name, (1e9, 1e9))
    crawl.chmod(0o750)
    with closing(Shard(CrawlDirectory(crawl).shard(SHARD), writable=True).environment) as store:
        said = store.write(lambda _: sitewalk("backup", copy).stderr)
    assert b"no part of the crawl: mine." in said and b"starts paused" in said
    files = {str(it.relative_to(copy)) for it in copy.rglob("*") if it.is_file()}
    assert {it for it in files if not it.endswith(("/data.mdb", "/lock.mdb"))} == {*taken, "FORMAT"}
    assert len(files) == len(taken) + 1 + 2 * 17 and stat.S_IMODE(copy.stat().st_mode) == 0o750
    for name, mode in taken.items():
        kept = (copy / name).stat()
        assert ((copy / name).read_text(), stat.S_IMODE(kept.st_mode), kept.st_mtime) == (
            f"# {name}",
            mode | 0o200,
            1e9,
        )


def test_it_ignores_ctrl_z_and_when_killed_leaves_no_crawl_and_can_be_repeated(sitewalk, tmp_path):
    crawl, copy = stock(sitewalk.dir, answer("a", "1")), tmp_path / "copy"
    os.mkfifo(crawl / "runs")  # at which the copying process waits, with every store open
    for number, left in (signal.SIGTERM, None), (signal.SIGKILL, [UNFINISHED]):
        line = [SITEWALK, "backup", "--dir", str(crawl), str(copy)]
        process = launch(line, sitewalk.environment, os.devnull, os.devnull, os.devnull)
        (copier,) = until(psutil.Process(process.pid).children)
        with (crawl / "runs").open("w"):
            assert b"Another backup" in sitewalk("backup", copy, status=1).stderr
            assert stat.S_IMODE(copy.stat().st_mode) == 0o700
            for pid in process.pid, copier.pid:
                with open(f"/proc/{pid}/status") as status:
                    ignored = next(int(it.split()[1], 16) for it in status if it.startswith("SigIgn"))
                assert ignored >> signal.SIGTSTP - 1 & 1
            os.kill(process.pid, number)
            process.wait(10)
            until(lambda it=copier: not it.is_running() or it.status() == psutil.STATUS_ZOMBIE)
        assert (os.listdir(copy) if copy.exists() else None) == left
    (crawl / "runs").unlink()
    (copy / "sites").mkdir()
    (copy / "sites" / DATA_FILE).write_text("cut short")
    with pytest.raises(StorageError, match="not a crawl directory"):
        CrawlDirectory(copy).holds_crawl()
    sitewalk("backup", copy)
    sitewalk.dir = copy
    assert len(sitewalk.pages()) == 1 and not (copy / UNFINISHED).exists()


@pytest.mark.parametrize("refilled", [False, True], ids=["cut short", "zeroed"])
def test_a_damaged_store_is_named_and_nothing_is_left(sitewalk, tmp_path, refilled):
    file = CrawlDirectory(stock(sitewalk.dir, *noisy(200, 1000))).shard(SHARD) / DATA_FILE
    size = file.stat().st_size
    os.truncate(file, size // 8192 * 4096)
    os.truncate(file, size) if refilled else None
    assert str(file.parent).encode() in sitewalk("backup", tmp_path / "copy", status=1).stderr
    assert not (tmp_path / "copy").exists()


def test_a_mount_point_will_do_and_too_little_room_is_said_first(sitewalk, small_disk, tmp_path):  # noqa: F811
    mount, sitewalk.dir = sitewalk.dir.parent, stock(tmp_path / "crawl", *noisy(3, 2_000_000))
    (small_disk / "lost+found").mkdir()
    (small_disk / "lost+found" / "filler").write_bytes(bytes(25_000_000))
    assert b"The backup needs 7." in sitewalk("backup", mount, status=1).stderr
    assert os.listdir(small_disk) == ["lost+found"]
    (small_disk / "lost+found" / "filler").unlink()
    sitewalk("backup", mount)
    assert CrawlDirectory(small_disk).holds_crawl()


def test_a_write_that_fails_is_blamed_on_the_destination(sitewalk, tmp_path):
    stock(sitewalk.dir, *noisy(2, 1_000_000))
    (copy := tmp_path / "copy").mkdir(0o711)
    done = subprocess.run(
        ["prlimit", "--fsize=500000", SITEWALK, "backup", "--dir", sitewalk.dir, copy], stderr=subprocess.PIPE
    )
    assert done.returncode == 1 and f"Cannot write a backup to {copy} (File too large)".encode() in done.stderr
    assert not os.listdir(copy) and stat.S_IMODE(copy.stat().st_mode) == 0o711


def test_a_machines_backup_is_that_machine(web, machines, tmp_path):  # noqa: F811
    original, restored, _ = machines
    site = web.add("a.example", tree(12), latency=0.1)
    run = original.start(site, forever=True)
    until(lambda: site.hits)
    assert b"pg_dump" in original("backup", restored.dir).stderr
    assert "A copy of this directory is crawling" in restored.crawl(status=1).output
    until(lambda: original.status()["sites"]["done"])
    run.process.terminate()
    run.wait()
    assert len(restored.pages()) < 12
    restored.crawl(recrawl=True)
    assert len(restored.pages()) == 12 and len(restored.status()["machines"]) == 1
