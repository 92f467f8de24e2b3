"""Settings that change while a crawl runs, the limits on the disk, and what systemd is told."""

import random
import socket
from itertools import count
from types import SimpleNamespace

from bench.web.http import Reply
from crawler.cli import seed_import
from tests.answers import gaps, tree
from tests.running import until


def test_settings_change_while_it_runs_and_systemd_hears_of_it(web, sitewalk, tmp_path):
    def for_partners(hit):
        reply = tree(5000)(hit)
        return reply and Reply(reply.body + random.Random(hit.target).randbytes(200_000 * ("x-key" in hit.headers)))

    partner, other = web.add("partner.example", for_partners), web.add("other.example", tree(5000))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        sitewalk.environment["NOTIFY_SOCKET"] = systemd.getsockname()
        run = sitewalk.start(partner, other, delay=50, forever=True, max_disk="8MB")
        assert [systemd.recv(100) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
    until(lambda: partner.hits and other.hits)

    sitewalk.ask("set", "--site", partner.name, "delay=0.02", "header=X-Key: s3cret")
    sitewalk.ask("set", "delay=0.3")
    until(lambda: "waits for room" in run.output)
    assert "x-key" in partner.hits[-1].headers and sitewalk.status()["disk"]["used_bytes"] <= 8e6

    sitewalk.ask("set", "--site", partner.name, "header=none")
    sitewalk.ask("set", "max_disk=none")
    until(lambda: "room again" in run.output and "x-key" not in partner.hits[-1].headers and len(other.hits) > 3)
    run.process.terminate()
    run.wait()
    assert min(gaps(other.hits)) >= 0.28 and not any("x-key" in hit.headers for hit in other.hits)
    stored = [file for file in sitewalk.dir.rglob("*") if file.is_file()]
    assert "s3cret" not in run.output and not any(b"s3cret" in file.read_bytes() for file in stored)


def test_add_stops_at_the_limits_on_the_disk(sitewalk, tmp_path):
    (seeds := tmp_path / "seeds.txt").write_text("".join(f"s{n}.example\n" for n in range(40_000)))
    assert b"too near --min-free-disk" in sitewalk("add", "a.example", "--min-free-disk", "1000TB", status=1).stderr
    sitewalk.ask("set", "max_disk=7MB")
    assert b"too near --max-disk" in sitewalk("add", "--seeds", seeds, status=1).stderr
    status = sitewalk.status()
    assert 0 < status["sites"]["waiting"] < 40_000 and status["disk"]["used_bytes"] < 7e6


def test_a_long_import_reports_its_progress_every_few_seconds(monkeypatch, capsys):
    monkeypatch.setattr(seed_import, "time", SimpleNamespace(monotonic=count().__next__))
    importing = seed_import.SeedImport(lambda _: None)
    for part in range(8):
        importing.before_part(part * 1000, 1)
    assert capsys.readouterr().err.splitlines() == ["Added 3,000 seeds so far.", "Added 6,000 seeds so far."]


def test_why_judges_by_a_sites_own_settings_even_if_a_named_file_is_gone(sitewalk, tmp_path):
    (plugin := tmp_path / "gone.py").write_text("def keep(page): return True")
    sitewalk("add", "a.example", "b.example")
    sitewalk.ask("set", f"plugin={plugin}")
    plugin.unlink()
    sitewalk.ask("set", "--site", "a.example", "exclude=shop")
    assert [sitewalk.why(f"https://{it}.example/shop")["reason"] == "excluded" for it in "ab"] == [True, False]
