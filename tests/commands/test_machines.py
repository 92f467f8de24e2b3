"""Several crawl directories as the machines of one crawl."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import pytest

from bench.measure import most_within
from bench.web.hosting import nth_address
from bench.web.http import Reply
from crawler import open_crawl
from tests.answers import gaps, page, plain, redirect, routes, tree
from tests.running import Sitewalk, until
from tests.sharing import shorten_leases, sql

LEASE = 10
JITTER = 0.6  # the share of a gap that must remain once a busy server has noted the arrivals
SLOW_CREDITS = """
CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.4); RETURN NULL; END';
CREATE TRIGGER slowly AFTER INSERT ON outboxes FOR EACH STATEMENT EXECUTE FUNCTION dawdle();
"""
PACES_FAIL = """
CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE connection_failure; END';
CREATE TRIGGER failing BEFORE INSERT ON paces FOR EACH ROW EXECUTE FUNCTION fail();
"""


class Machine(Sitewalk):
    def __init__(self, folder, web, coordinator):
        folder.mkdir()
        super().__init__(folder / "crawl", web)
        self.contact = f"{folder.name}@example.org"
        self._flags = {"coordinator": coordinator, "contact": self.contact, "workers": 1, "sites_per_worker": 3}

    def start(self, *seeds, **flags):
        return super().start(*seeds, **self._flags | flags)

    def sent(self, hits):
        return [hit for hit in hits if self.contact in hit.headers["user-agent"]]

    @property
    def name(self):
        return next(it["machine"] for it in self.status()["machines"] if it["is_this"])


@pytest.fixture
def machines(tmp_path, web, postgres, coordinator, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    made = [Machine(tmp_path / name, web, coordinator) for name in "abc"]
    yield made
    for machine in made:
        machine.kill_all()


def linked(size, *elsewhere):
    """Only its last page links to the other sites."""
    pages = tree(size)
    return lambda hit: (
        page(*(it.url for it in elsewhere), text=hit.host) if hit.target == f"/{size - 1}" else pages(hit)
    )


def senders(site):
    return [agent for agent, _ in groupby(hit.headers["user-agent"] for hit in site.hits)]


def test_a_kill_a_freeze_and_a_database_restart_lose_no_page_and_breach_no_cap(web, machines, postgres, coordinator):
    size, delay, (killed, frozen, survivor) = 25, 0.25, machines
    shorten_leases(coordinator, LEASE)
    found = [web.add(f"s{number}.found.example", tree(3)) for number in range(12)]
    seeds = [web.add(f"s{n}.example", linked(size, found[n]), address=nth_address(50 + n % 4)) for n in range(12)]
    runs = {it: it.start(*seeds, delay=delay, connections=1) for it in machines}
    until(lambda: all(len(it.sent(web.hits)) > 3 for it in machines))

    runs[killed].signal_all(signal.SIGKILL)
    runs[frozen].signal_all(signal.SIGSTOP)
    left = [site for site in seeds if frozen.sent(site.hits)]
    postgres.crash()
    try:
        until(lambda: "waits for the coordinator" in runs[survivor].output)
        assert survivor.status()["waiting_for"] == "coordinator" and len(survivor.status()["machines"]) == 3
    finally:
        postgres.start()
    until(lambda: any(survivor.sent(site.hits) for site in left), 90)
    runs[frozen].signal_all(signal.SIGCONT)

    assert "lease has ended" in runs[frozen].wait(patience=120).output
    assert "The coordinator answers again" in runs[survivor].wait().output
    stored = {url for it in machines for url in it.pages()}
    assert len(stored) == len(seeds) * size + len(found) * 3
    assert {row["state"] for row in killed.sites().values()} == {"done"}
    by_cap = defaultdict(list)
    for site in seeds + found:
        assert min(gaps(site.hits)) > JITTER * delay
        assert len(senders(site)) == len(set(senders(site)))  # no two machines by turns
        by_cap["domain" if site in found else site.address] += site.hits
    assert any(len(senders(site)) > 1 for site in seeds if killed.sent(site.hits))
    for hits in by_cap.values():
        assert most_within([hit.at for hit in hits], JITTER * delay) <= 2


def test_caps_hold_across_machines(web, machines):
    hosted = [web.add(f"s{number}.example", tree(3), address=nth_address(99)) for number in range(4)]
    related = [web.add(f"s{number}.family.example", tree(3)) for number in range(4)]
    flags = {"delay": 0.2, "sites_per_address": 1, "sites_per_domain": 1}
    for index, machine in enumerate(machines[:2]):  # so that each has sites that only it may take
        machine.crawl(*hosted[index::2], *related[index::2], coordinator=None, delay=0)
    for site in web.sites.values():
        site.hits.clear()
    machines[0].crawl(**flags)
    machines[1].crawl(**flags)
    assert not web.hits
    machines[0].start(**flags, forever=True)
    machines[1].crawl(**flags, recrawl=True)
    assert len(web.hits) == 8 * 4
    for sites in hosted, related:
        hits = sorted((hit for site in sites for hit in site.hits), key=lambda hit: hit.at)
        assert len(list(groupby(hit.host for hit in hits))) == 4 and min(gaps(hits)) > JITTER * 0.2
        assert all(machines[index % 2].sent(site.hits) == site.hits for index, site in enumerate(sites))


def test_a_machine_with_idle_workers_gets_the_sites_that_wait_on_another(web, machines):
    a, b, _ = machines
    sites = [web.add(f"s{number}.example", tree(5000)) for number in range(6)]
    a.start(*sites, delay=0.1)
    until(lambda: sum(bool(site.hits) for site in sites) == 3)
    second = b.start(delay=0.1)
    until(
        lambda: (
            all(it["pages_per_second"] and it["visits"] == 3 for it in a.status()["machines"][1:])
            and all(site.hits for site in sites)
        )
    )
    assert "Sites of all machines: 3 waiting, 3 visiting." in second.output
    status = b.status()
    assert [(it["state"], it["is_this"]) for it in status["machines"]] == [("running", False), ("running", True)]
    assert status["pages"] == sum(it["pages"] for it in status["machines"]) and status["sites"]["visiting"] == 6
    holders = {name: row["machine"] for name, row in a.sites().items()}
    assert holders == {site.name: (a if a.sent(site.hits) else b).name for site in sites}
    theirs = next(site for site in sites if b.sent(site.hits))
    assert a.why(theirs.url)["reason"] == "other machine" and b.name in a.ask("sites").stdout + a.ask("status").stdout

    a("block", theirs.name)
    later = web.add("later.example", tree(5))
    a("add", later.url)
    until(lambda: len(later.hits) == 6)
    assert b.sent(later.hits) and theirs.hits[-1].at < later.hits[0].at
    until(lambda: a.sites()[later.name]["pages"] == 5)
    assert a.sites()[theirs.name]["state"] == "blocked"


def test_a_workers_permit_ends_before_the_lease_when_its_supervisor_hangs(web, machines, coordinator):
    shorten_leases(coordinator, LEASE)
    site = web.add("a.example", tree(5000))
    run = machines[0].start(site, delay=0.1)
    until(lambda: len(site.hits) > 3)
    os.kill(run.process.pid, signal.SIGSTOP)
    stopped_at = time.time()
    time.sleep(LEASE / 2)
    assert site.hits[-1].at < stopped_at + LEASE * 0.4
    os.kill(run.process.pid, signal.SIGCONT)
    until(lambda: site.hits[-1].at > stopped_at + LEASE / 2)


def test_retry_after_and_crawl_delay_outlive_their_machine(web, machines, coordinator):
    a, b, _ = machines
    shorten_leases(coordinator, LEASE)
    resting = web.add("resting.example", routes({"/": Reply(b"", 429, {"Retry-After": "3600"})}))
    slow = web.add("slow.example", routes({"/robots.txt": plain("User-agent: *\nCrawl-delay: 1800")}))
    control = web.add("control.example", tree(1))
    a.crawl(resting, slow, control)
    borrower = web.add("borrower.example", routes({"/robots.txt": redirect(resting.url + "robots.txt")}))
    sql(coordinator, "UPDATE machines SET lease_until = -1")
    b.crawl(borrower, recrawl=True)
    assert b.sent(control.hits) and b.sent(borrower.hits) and not b.sent(resting.hits + slow.hits)


def test_a_pause_that_could_not_be_told_outlives_a_lost_lease(web, machines, coordinator):
    a = machines[0]
    site = web.add("a.example", routes({"/": Reply(b"", 429, {"Retry-After": "3600"})}))
    shorten_leases(coordinator, LEASE)
    sql(coordinator, PACES_FAIL)
    run = a.start(site, forever=True)
    until(lambda: "waits for the coordinator" in run.output)
    a("pause")  # or its next turn would tell it
    sql(coordinator, "UPDATE machines SET token = NULL")
    until(lambda: "lease has ended" in run.output)
    sql(coordinator, "DROP TRIGGER failing ON paces")
    until(lambda: sql(coordinator, "SELECT site FROM paces") == [(site.name,)])


def test_a_crawl_joins_with_its_sites_blocks_and_pages(web, machines, coordinator):
    a, b, _ = machines
    barred = web.add("barred.example", tree(3))
    big, small = web.add("big.example", linked(9, barred)), web.add("small.example", tree(2))
    a("block", barred.name)
    a.crawl(big, small, coordinator=None, pages_per_visit=4)
    before = a.sites()
    a.environment["SITEWALK_COORDINATOR"] = coordinator
    assert "once to join" in a.crawl(coordinator=None, status=2).output
    assert "sites (2)" in a.crawl().output
    a.crawl(coordinator=None)
    del a.environment["SITEWALK_COORDINATOR"]
    assert a.sites() == {name: row | {"machine": a.name} for name, row in before.items()}
    with open_crawl(b.dir, coordinator=coordinator) as crawl:
        assert [site.pages for site in crawl.sites()] == [4, 2]
    assert b.rows("status", "--json", "--coordinator", coordinator)[0]["pages"] == 6 and not b.dir.exists()

    assert "--coordinator postgresql://sitewalk@127" in a.crawl(coordinator=None, status=2).output
    a.crawl(pages_per_visit=20, share_settings=True)
    assert len(big.page_targets) == len(set(big.page_targets)) == 9 and len(small.hits) == 3 and not barred.hits
    assert a.sites()[barred.name]["state"] == "blocked"


def test_a_stop_leaves_a_site_due_until_all_that_it_found_has_arrived(web, machines, coordinator):
    a, count = machines[0], 4000
    site = web.add("a.example", routes({"/": page(*(f"http://s{number}.example/" for number in range(count)))}))
    shorten_leases(coordinator, LEASE)
    sql(coordinator, SLOW_CREDITS)
    run = a.start(site, scope="site")
    until(lambda: sql(coordinator, "SELECT count(*) > 500 FROM sites")[0][0])
    a("stop")
    run.wait()
    sites = a.status()["sites"]
    assert sites["found"] < count and sites["waiting"] == 1
    sql(coordinator, "DROP TRIGGER slowly ON outboxes")
    a.crawl()
    assert a.status()["sites"]["found"] == count and a.sites()[site.name]["state"] == "done"
    assert site.page_targets == ["/"]


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_manuals_merge_keeps_what_was_checked_last(web, machines, coordinator, tmp_path):
    a, b, _ = machines
    answers = {"/": page("/gone", "/hidden", "/left"), "/left": page(text="tab\there")}
    answers |= {"/gone": page(text="soon"), "/hidden": page(text="later")}
    site = web.add("a.example", lambda hit: routes(answers)(hit))
    a.crawl(site)
    answers["/gone"] = Reply(b"", 404)
    answers["/hidden"].headers["X-Robots-Tag"] = "noindex"
    answers["/"] = page("/gone", "/hidden", text="news")
    time.sleep(1)  # records tell the time to the second
    sql(coordinator, "UPDATE machines SET lease_until = -1")
    b.crawl(recrawl=True)
    for machine in a, b:
        machine("export", "--all", "-o", tmp_path / f"{machine.name}.jsonl")
    manual = (Path(__file__).parents[2] / "docs/several-machines.md").read_text()
    subprocess.run(re.search(r"^jq .*?merged.ndjson", manual, re.M | re.S)[0], shell=True, cwd=tmp_path, check=True)
    merged = [json.loads(line) for line in (tmp_path / "merged.ndjson").read_text().splitlines()]
    assert merged == [a.pages()[site.url + "left"], b.pages()[site.url]]


def test_wider_settings_are_refused_until_they_are_shared(web, machines):
    a, b, c = machines
    site = web.add("a.example", tree(1))
    running = a.start(site, delay=0.2, exclude="x", forever=True)
    until(lambda: site.hits)
    refusal = b.crawl(delay=0.1, status=2).output
    assert "give --exclude x --delay 0.2 as" in refusal and refusal.count("\n") == 1 and not b.dir.exists()
    b.crawl(delay=0.3, exclude="x")
    c.crawl(delay=1, share_settings=True)
    assert "give --delay 1 as" in running.wait(1).output


def test_the_password_is_never_stored_logged_or_shown(web, machines, postgres, coordinator, monkeypatch):
    a, site = machines[0], web.add("a.example", tree(2))
    del a.environment["PGPASSWORD"]
    monkeypatch.delenv("PGPASSWORD")
    said = a.crawl(site).output + a.ask("status").stdout + a.ask("sites", "--coordinator", coordinator).stdout
    said += a("sites", status=1).stderr.decode() + a.crawl(coordinator=coordinator + "x", status=1).output
    said += "".join(a(command, coordinator, status=2).stderr.decode() for command in ("status", "block", "crawl"))
    assert "PGPASSWORD" in said and postgres.password not in said
    assert not any(postgres.password.encode() in file.read_bytes() for file in a.dir.rglob("*") if file.is_file())
    assert len(a.pages("--site", site.name)) == 2 and a.status()["pages"] == 2


def test_a_wrong_coordinator_gets_one_sentence(web, machines, postgres, coordinator):
    a, b, _ = machines
    a.crawl(web.add("a.example", tree(1)))
    for machine, url, status, words in (
        (b, "mysql://me:hush@127.0.0.1/crawl", 2, "postgresql://"),
        (b, "postgresql://me:hush@hush@127.0.0.1/crawl", 2, "percent-encoded"),
        (b, "postgresql://me:hush@db..example/crawl", 2, "no valid name"),
        (b, coordinator + "?connect_timeout=soon", 2, "connect_timeout"),
        (b, coordinator.replace(postgres.password, "hush"), 1, "password authentication failed"),
        (b, postgres.url_of("absent"), 1, "does not exist"),
        (b, f"postgresql://me:hush@{nth_address(7)}:{web.port}/crawl", 1, "Connection refused"),
        (a, coordinator.replace(postgres.password, "hush"), 1, "password authentication failed"),
        (a, postgres.new_database(), 1, "does not hold the crawl"),
    ):
        output = machine.crawl(coordinator=url, status=status).output
        assert words in output and output.count("\n") == 1 and "hush" not in output
    assert not b.dir.exists()


def test_a_machine_starts_and_stops_while_the_database_is_away(web, machines, postgres):
    a, site = machines[0], web.add("a.example", tree(5000))
    run = a.start(site, delay=0.05)
    until(lambda: len(site.hits) > 3)
    postgres.crash()
    try:
        until(lambda: "waits for the coordinator" in run.output)
        a("stop")
        run.wait()
        before, run = len(site.hits), a.start(delay=0.05)
        until(lambda: "Waiting for the coordinator" in run.output)
    finally:
        postgres.start()
    until(lambda: len(site.hits) > before + 3)
    assert len(site.page_targets) - len(set(site.page_targets)) <= 2
