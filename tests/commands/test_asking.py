"""`log`, `why`, the dashboard and the metrics, on real crawls."""

import fcntl
import os
import pty
import re
import signal
import socket
import struct
import subprocess
import termios
from contextlib import suppress
from datetime import datetime
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from bench.measure import SITEWALK
from bench.web.http import Reply
from tests.answers import page, plain, redirect, routes, tree
from tests.running import until


def test_the_log_has_every_request_that_a_server_saw_even_after_a_kill(web, sitewalk):
    a = web.add("a.example", routes({"/": page("/moved", "/gone"), "/moved": redirect("/b"), "/gone": None}))
    sub = web.add("x.a.example", tree(3), address=a.address)
    silent = web.add("nota.example", tree(1), latency=600)
    run = sitewalk.start(a, sub, silent, workers=3, delay=0.05, forever=True)
    until(lambda: silent.hits and sitewalk.status()["sites"]["done"] == 2)
    run.signal_all(signal.SIGKILL)

    logged = sitewalk.log("www.A.example")
    assert [(row["url"], row["status"]) for row in logged] == [(a.url + it.target[1:], it.status) for it in a.hits]
    assert {row["address"] for row in logged} == {a.address} and logged[1]["bytes"] == len(a.answer(a.hits[1]).body)
    assert all(
        abs(datetime.fromisoformat(row["time"]).timestamp() - it.at) < 5 for row, it in zip(logged, a.hits, strict=True)
    )
    shared = sitewalk.log(a.address)
    assert shared == sitewalk.log(f"{a.address}:{web.port}") and not sitewalk.log(f"{a.address}:81")
    assert shared == sitewalk.log("*.a.example") == sorted(shared, key=lambda row: row["time"])
    assert len(shared) == len(a.hits + sub.hits) == len(sitewalk.log("127.10.0.0/16")) - 1
    assert [(row["status"], row["bytes"]) for row in sitewalk.log(silent.host)] == [(None, 0)]
    assert sitewalk.log(a.host, "--since", logged[2]["time"]) == logged[2:]
    assert f"{len(a.hits)} in 1 minute" in sitewalk.ask("log", a.host).stderr

    sitewalk.crawl(keep_log=0, duration=0.2)
    assert "No request" in sitewalk.ask("log", a.host).stderr and not os.listdir(sitewalk.dir / "requests")


def test_why_names_each_cause(web, sitewalk):
    def calendar(hit):
        return page(f"/cal?month={int(hit.target.partition('=')[2]) + 1}")

    other = web.add("other.example", tree(1))
    links = "/shop/1 /login /a.png /doc /gone /moved /hidden /dropped /cal?month=1 /about"
    links += " /about?utm_source=x /p?utm_source=x"
    table = {
        "/robots.txt": plain("User-agent: x\nDisallow: /\n\nUser-agent: *\nDisallow: /s\nDisallow: /shop # \x1b[2J"),
        "/": Reply(page(*links.split(), other.url).body + b'<a rel="nofollow" href="/ad">'),
        "/doc": Reply(b"%PDF-", headers={"Content-Type": "application/pdf"}),
        "/gone": None,
        "/moved": redirect("/about"),
        "/hidden": Reply(b'<meta name="robots" content="noindex">'),
        "/dropped": b"no HTTP\r\n\r\n",
    }
    site = web.add("a.example", lambda hit: (calendar if hit.target.startswith("/cal") else routes(table))(hit))
    large = web.add("large.example", tree(500, fan=300))
    closed = web.add("closed.example", lambda hit: Reply(status=503, headers={"Retry-After": "7200"}))
    dead = web.url_of("dead.example")
    sitewalk.crawl(site, large, closed, dead, scope="site", exclude="log[io]", pages_per_visit=200, workers=3)
    questions = len(web.hits), len(web.dns.log)

    for url, reason, words in [
        (site.url + "about#top", "stored", "is stored"),
        (site.name + "/about", "stored", "is due in 7 days"),
        (site.url.replace("http:", "https:") + "about/", "other spelling", site.url + "about:"),
        (
            site.url + "shop/1",
            "robots.txt",
            f"Line 6 of {site.url}robots.txt forbids it to all robots: Disallow: /shop",
        ),
        (site.url + "login", "excluded", "--exclude 'log[io]'"),
        (site.url + "a.png", "media type", "--types"),
        (site.url + "doc", "media type", "application/pdf"),
        (site.url + "gone", "http 404", "404"),
        (site.url + "moved", "redirect", site.url + "about"),
        (site.url + "hidden", "noindex", "export --all"),
        (site.url + "dropped", "error", "brought no page"),
        (site.url + "ad", "nofollow", f"{site.url} links to it"),
        (site.url + "about?utm_source=x", "session id or tracking parameter", "one spelling"),
        (site.url + "cal?month=5000", "trap", "--no-trap-rules"),
        (site.url + "p", "session id or tracking parameter", site.url + "p?utm_source=x"),
        (site.url + "robots.txt", "not a page", "sitewalk log"),
        ("https://unheard.example/login", "excluded", "--exclude"),
        (site.url + "nowhere", "not linked", "sitewalk add"),
        (large.url + "250", "budget", "--pages-per-visit"),
        (closed.url, "queued", "Retry-After"),
        (dead, "site failed", "DNS knows no address"),
        (other.url, "out of scope", "--scope site"),
        ("https://unheard.example/", "unknown site", "sitewalk add"),
    ]:
        answer = sitewalk.why(url)
        assert answer["reason"] == reason and words in " ".join(answer["explanation"]), answer
    assert "\x1b" not in sitewalk.ask("why", site.url + "shop/1").stdout
    sitewalk("block", large.address)
    assert sitewalk.why(large.url + "250")["reason"] == "blocked"
    assert questions == (len(web.hits), len(web.dns.log))


def test_why_finds_the_page_at_the_greatest_depth(web, sitewalk):
    site = web.add("a.example", tree(9, fan=1))
    sitewalk.crawl(site, max_depth=2)
    assert sitewalk.why(site.url + "3")["explanation"] == [
        f"{site.url}2 links to it, but lies at depth 2 of --max-depth 2."
    ]


def on_a_terminal(sitewalk, *arguments, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    environment = {"TERM": "xterm", "LANG": "C.UTF-8"} | variables
    line = [SITEWALK, "status", "--dir", sitewalk.dir, *arguments]
    with subprocess.Popen(line, stdin=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        output = b""
        with suppress(OSError):  # as its end is reported
            while True:
                had_frame, output = b"supervisor" in output, output + os.read(ours, 2**16)
                if "--watch" in arguments and b"supervisor" in output and not had_frame:
                    process.send_signal(signal.SIGINT)
    os.close(ours)
    assert process.returncode == 0
    return output.decode()


def test_the_dashboard_and_the_metrics_of_a_running_crawl(web, sitewalk):
    sites = [web.add(f"s{number}.example", tree(5000)) for number in range(4)]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "--metrics" in sitewalk.crawl(*sites, metrics=port, status=1).output
        assert not (sitewalk.dir / "settings.toml").exists()
    sitewalk.start(*sites, delay=0.1, metrics=f"127.0.0.1:{port}")
    status = until(lambda: (now := sitewalk.status())["pages_per_second"] and now["limited_by"] == "workers" and now)
    assert "--rate" in status["advice"] and status["requests_per_second"] >= status["pages_per_second"]

    with socket.create_connection(("127.0.0.1", port)):  # a silent client holds nobody up
        exposed = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics", timeout=30).read().decode()
    families = text_string_to_metric_families(exposed)
    samples = {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}
    assert 0 < samples["sitewalk_pages_total",] < samples["sitewalk_requests_total",] <= len(web.hits)
    assert samples["sitewalk_processes", "worker"] == 2 and "example" not in exposed

    watched, uncoloured = on_a_terminal(sitewalk, "--watch"), on_a_terminal(sitewalk, NO_COLOR="1")
    assert re.search(r"\x1b\[[0-9;]+m", watched) and watched.endswith("\x1b[?25h")
    for shown in uncoloured, sitewalk.ask("status").stdout:
        assert "\x1b" not in shown and "s0.example" in shown and max(map(len, shown.splitlines())) <= 80
