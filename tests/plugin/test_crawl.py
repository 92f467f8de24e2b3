"""A plug-in in a real crawl."""

from pathlib import Path

from bench.web.http import Reply
from tests.answers import routes, tree
from tests.running import until

RECIPE = Path(__file__).parents[2] / "docs/recipes/topical.py"
UNRULY = """
import json, os, sys
import words
from . import storage
print("loaded", words.WORD, storage.WORD, json.dumps([]))
if os.path.exists(__file__ + ".tried"):
    open(__file__, "w").write("edited (")
open(__file__ + ".tried", "w").close()
def score(link):
    import dnscache.answer, fractions
    raise ValueError("a slip\\n" + link.url)
def keep(page):
    sys.exit(page.url)
"""


def article(subject, *links):
    text = "".join(f"<p>The {subject} of the {it} valley are well known to all who live there.</p>" for it in "abcd")
    return Reply((text + "".join(f'<a href="{url}">{words}</a> ' for url, words in links)).encode())


def test_the_recipe_keeps_to_its_topic(web, sitewalk):
    others = [web.add(f"{it}.example", routes({"/": article(it)})) for it in ("cars", "hives", "honey")]
    to_others = zip((it.url for it in others), ("cars", "more", "more on honey"), strict=True)
    table = {
        "/": article("roads", ("/cars", "cars"), ("/1", "all about bees"), *to_others),
        "/1": article("bees", ("/2", "next")),
        "/2": article("hives"),
        "/cars": article("cars", ("/wheels", "wheels")),
        "/wheels": article("wheels", ("/tyres", "tyres")),
    }
    home = web.add("a.example", routes(table))
    sitewalk.crawl(home, plugin=RECIPE, workers=1, connections=1)
    pages = [hit.host + hit.target for hit in web.hits if "." not in hit.target]
    assert pages[:5] == ["a.example" + it for it in ("/", "/1", "/2", "/cars", "/wheels")]
    assert pages[5:] == ["honey.example/", "hives.example/", "cars.example/"]
    assert sitewalk.pages().keys() == {home.url + "1", home.url + "2", others[1].url, others[2].url}
    assert [sitewalk.why(home.url + it)["reason"] for it in ("cars", "tyres")] == ["not kept", "plug-in"]
    status = sitewalk.status()
    assert status["skipped"] == {"not kept": 4, "plug-in": 1} and not status["errors"]
    sitewalk.ask("check")


def test_faults_are_told_once_and_then_counted(web, sitewalk, tmp_path):
    (folder := tmp_path / "code").mkdir()
    (plugin := folder / "crawler.py").write_text(UNRULY)
    for name in "words", "storage":
        (folder / f"{name}.py").write_text(f"WORD = '{name}'")
    for name in "json", "dnscache", "fractions":
        (folder / f"{name}.py").write_text("raise SystemError")
    sites = [web.add(f"s{it}.example", tree(5), latency=0.02) for it in range(2)]
    output, log = sitewalk.crawl(*sites, plugin=plugin).output, (sitewalk.dir / "crawl.log").read_text()
    for words in f"score() raised ValueError in {plugin}, line 11", f"keep() raised SystemExit in {plugin}, line 13":
        assert output.count(words) == log.count(words) == 1
    assert "loaded words storage []" in log and not (folder / "__pycache__").exists()
    assert len(sitewalk.pages()) == 10 and sitewalk.status()["errors"] == {"plug-in error": 18}
    assert [it["last_error"] for it in sitewalk.sites().values()] == [None, None]

    sitewalk.dir = tmp_path / "other"
    output = sitewalk.crawl(*sites, plugin=plugin, status=2).output
    assert f"{plugin}, line 1: SyntaxError" in output and not sitewalk.dir.exists()


def test_status_shows_a_slow_plugin_and_its_process(web, sitewalk, tmp_path):
    (plugin := tmp_path / "slow.py").write_text("import os, time\nprint(os.getpid())\nkeep = lambda _: time.sleep(0.3)")
    sitewalk.start(web.add("a.example", tree(500)), plugin=plugin, workers=1)
    until(lambda: sitewalk.dir.joinpath("live.json").exists() and sitewalk.status()["limited_by"] == "plugin")
    (pid,) = sitewalk.pids("plugin")
    assert until(lambda: str(pid) in (sitewalk.dir / "crawl.log").read_text().split())
