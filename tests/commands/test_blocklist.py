import pytest
from click.testing import CliRunner

from crawler.cli.block import block
from crawler.errors import BadUsage
from tests.answers import page, plain, redirect, routes, tree
from tests.commands.test_steering import hits_after_a_while, states
from tests.running import until


def test_a_crawl_keeps_away_from_what_is_listed_as_the_list_changes(web, sitewalk, tmp_path):
    seed, linked, rules, maps = (web.add(f"{name}.bad.example", tree(2)) for name in ("seed", "link", "rules", "maps"))
    robots = plain(f"Sitemap: {maps.url}sitemap.xml")
    home = web.add(
        "home.example", routes({"/": page(linked.url, "/r"), "/r": redirect(seed.url), "/robots.txt": robots})
    )
    moved = web.add("moved.example", routes({"/robots.txt": redirect(rules.url + "robots.txt")}))
    later, clock = (web.add(f"{name}.example", tree(5000)) for name in ("later", "clock"))
    (hosts := tmp_path / "hosts").write_text("0.0.0.0 bad.example\nno such\n")
    run = sitewalk.start(home, moved, seed, later, clock, blocklist=hosts, delay=0.05, sites_per_worker=3)
    until(lambda: later.hits and list(states(sitewalk).values()).count("blocked") == 3)
    until(lambda: states(sitewalk)["home.example"] == "done")
    assert "has 1 domain; skipped 1 bad line, the first being line 2: 'no such'" in run.output
    assert f"not crawled: 1 seed: {seed.url} ({hosts})" in run.output
    assert not [it for it in web.dns.log if "bad" in it.name] and not [it for it in web.hits if "bad" in it.host]
    assert f"the blocklist {hosts} still covers it" in sitewalk("unblock", "bad.example", status=1).stderr.decode()

    hosts.unlink()
    for url in linked.url, moved.url, "http://unknown.bad.example/":
        assert f"bad.example, which is on the blocklist {hosts}." in sitewalk.why(url)["explanation"][0]
    hosts.write_text("later.example\n")
    until(lambda: {seed.url, linked.url, moved.url} <= sitewalk.pages().keys())
    assert states(sitewalk)["later.example"] == "blocked" and hits_after_a_while(clock, later) == 0
    run.process.terminate()
    run.wait()

    hits = len(later.hits)
    sitewalk.start(blocklist="none", delay=None)
    until(lambda: len(later.hits) > hits)


@pytest.mark.parametrize("name", ["list.txt", "HOSTS.GZ", "lists/ads.txt", "hosts", "a.org"])
def test_block_points_from_a_file_to_the_flag(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hosts").touch()
    (tmp_path / "a.org").touch()
    error = CliRunner().invoke(block, ["b.org", name]).exception
    assert isinstance(error, BadUsage) and f"--blocklist {name}" in str(error)
    assert ("'*.a.org'" in str(error)) == (name == "a.org") and not (tmp_path / "crawl-data").exists()


def test_a_site_that_shares_its_name_with_a_file_can_be_blocked(sitewalk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.org").touch()
    (tmp_path / "b.org").mkdir()
    assert sitewalk.ask("block", "*.a.org", "b.org", "c.org/ads.txt").stderr.count("Blocked") == 3
