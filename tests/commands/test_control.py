"""One crawl under a service manager, whose settings change while it runs."""

import random
import socket

from bench.web.http import Reply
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
