"""`add --every` and `add --now`, through real processes."""

import pytest

from tests.answers import feed, page, routes
from tests.running import until


@pytest.mark.parametrize("is_shared", [False, True], ids=["alone", "shared"])
def test_a_watch_from_its_start_to_its_end(web, sitewalk, request, monkeypatch, is_shared):
    flags = {"coordinator": request.getfixturevalue("coordinator") if is_shared else None, "workers": 1}
    if is_shared:
        sitewalk.environment["SITEWALK_COORDINATOR"] = flags["coordinator"]
        monkeypatch.setenv("SITEWALK_COORDINATOR", flags["coordinator"])
    site = web.add("a.example", routes(table := {"/": page(), "/feed": feed("/1")}))
    run = sitewalk.start(site, forever=True, **flags)
    until(lambda: site.page_targets)
    assert b"every 1s" in sitewalk("add", site.url + "feed", "--every", "1S").stderr
    until(lambda: "/1" in site.page_targets)
    table["/feed"] = feed("/2", "/1")
    until(lambda: "/2" in site.page_targets and any(hit.status == 304 for hit in site.hits))
    run.process.terminate()
    run.wait()

    ((name, row),) = sitewalk.sites().items()
    assert row["watched"] == 1 and "WATCHED" in sitewalk.ask("sites").stdout
    assert site.url + "feed" in sitewalk.ask("sites", name, "--watches").stdout
    why = sitewalk.why(site.url + "feed")
    assert why["reason"] == "not a page" and "watched every 1s" in why["explanation"][-1]

    sitewalk("add", site.url + "feed", "--every", "none")
    assert b"No such URL is watched" in sitewalk("add", site.url + "feed", "--every", "none", status=1).stderr
    sitewalk("add", site.url + "1", "--now")
    site.hits.clear()
    sitewalk.crawl(**flags)
    assert [it for it in site.page_targets if it != "/feed"] == ["/1"] and sitewalk.sites()[name]["watched"] == 0


def test_a_run_without_forever_makes_the_checks_that_are_due_and_ends(web, sitewalk):
    site = web.add("a.example", routes({}))
    sitewalk.crawl(site)
    urls = "\n".join(f"{site.url}{it}" for it in range(250))
    sitewalk("add", "--seeds", "-", "--every", "1s", stdin=urls.encode())
    sitewalk.crawl()
    assert sorted(site.page_targets) == sorted(["/", *(f"/{it}" for it in range(250))])
    sitewalk("check")


@pytest.mark.parametrize("flags", ["--every 0", "--every often", "--every none --now"])
def test_a_bad_interval_changes_nothing(sitewalk, flags):
    assert b"--every" in sitewalk("add", "a.example", *flags.split(), status=2).stderr and not sitewalk.dir.exists()
