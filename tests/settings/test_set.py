"""`set`, settings for one site, and changes while a crawl runs."""

import os
from dataclasses import replace

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.cli.main import sitewalk
from crawler.errors import BadUsage
from crawler.settings import file as settings_file
from crawler.settings.changes import OBEYED_AT_ONCE
from crawler.settings.model import ALL_SPECS, Settings
from crawler.settings.sharing import conflict, shared_part
from crawler.settings.sources import choose
from crawler.supervisor.settings_watcher import SettingsWatcher
from storage.directory import CrawlDirectory


@pytest.fixture
def file(tmp_path):
    return tmp_path / "settings.toml"


def run_set(file, *words):
    return CliRunner().invoke(sitewalk, ["set", "--dir", str(file.parent), *words], catch_exceptions=False)


def settings_in(file):
    return choose({}, {}, file).settings


def test_a_site_has_its_own_settings_and_the_crawls_for_the_rest(file):
    run_set(file, "delay=2", "--", "--Pages-Per-Visit=50", "exclude=a,b", "exclude=c")
    run_set(file, "--site", "https://WWW.Partner.org/", "delay=0", "types=image/*,text/html")
    crawl = settings_in(file)
    own = crawl.for_site("partner.org")
    assert crawl == Settings(delay=2, pages_per_visit=50, exclude=["a,b", "c"])
    assert own == replace(crawl, delay=0, types=["image/*", "text/html"])
    assert own.for_site("shop.partner.org") == crawl.for_site("partner.org:8080") == crawl

    run_set(file, "--site", "partner.org", "delay=none", "types=")
    run_set(file, "delay=none", "exclude=none")
    assert settings_in(file) == Settings(pages_per_visit=50) and "partner" not in file.read_text()


def test_an_empty_list_in_the_file_lifts_the_crawls_filter_for_a_site(file):
    file.write_text('exclude = ["a"]\nmax_depth = 1\n[site."partner.org"]\nexclude = []\nmax_depth = "none"')
    assert settings_in(file).for_site("partner.org") == Settings()


FILES = [
    '# mine\nDelay = 3 # slow\n\n[site."a.example"]\n# theirs\nconnections = 1\n',
    '# mine\r\nsite."a.example".connections = 1 # theirs\r\ndelay = 3',
    '# mine\nsite = {"a.example" = {connections = 1}} # theirs\ndelay = 3',
    '# mine\ndelay = 3\n[Sites] # theirs\n"WWW.A.example" = {connections = 1}',
    '# mine\ndelay = 3\n[site."a.example"] # theirs\nconnections = 1\n[site."b.example"]\n',
]
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "delay": st.sampled_from([[], ["0.5"], ["2m"]]),
        "revisit": st.sampled_from([[], ["7"]]),
        "exclude": st.lists(st.sampled_from([r"\.php\?", "it's", '"', "#"]), max_size=2),
    },
)


@pytest.mark.parametrize("content", FILES)
@settings(max_examples=15)
@given(steps=st.lists(st.tuples(st.sampled_from([None, "a.example", "b.example"]), CHANGES), max_size=4))
def test_any_changes_read_back_and_keep_the_comments(file, content, steps):
    file.write_bytes(content.encode())
    expected = settings_file.read(file)
    for site, changes in steps:
        settings_file.change(file, changes, site)
        assert settings_file.read(file) == (expected := expected.changed(changes, site))
    has_usual_tables = '[site."a.example"]' in content
    assert not has_usual_tables or ("# mine" in file.read_text() and "# theirs" in file.read_text())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["delay=soon"], "delay cannot be 'soon'"),
        (["connections=3", "dealy=1"], "did you mean delay"),
        (["delay", "2"], "Word 1 is not NAME=VALUE"),
        ([], "nothing to set"),
        (["forever=on"], "one run only"),
        (["workers=500", "sites_per_worker=500"], "above the limit"),
        (["--site", "a.example", "workers=2"], "holds for the whole crawl"),
        (["--site", "a.example/shop/", "delay=2"], "no path"),
        (["--site", "*.a.example", "delay=2"], "wildcard"),
        (["header=X-Key: s3cret"], "one site only"),
        (["--site", "a.example", "header=s3cret"], "'Name: value'"),
        (["--site", "a.example", "header=X-Key:", "s3cret"], "in quotes"),
        (["--site", "a.example", "header=Authorization:Basic", "s3cret=="], "Word 2"),
        (["--site", "a.example", "header=X-Key: s3cret\r\nHost: b.example"], "one line"),
        (["--site", "a.example", "header=Host: s3cret"], "another header"),
    ],
)
def test_a_bad_command_changes_nothing_and_shows_no_secret(file, words, message):
    file.write_text("delay = 2")
    with pytest.raises(BadUsage, match=message) as refusal:
        run_set(file, *words)
    assert file.read_text() == "delay = 2" and "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[site.partner.org]\ndelay = 1", "without quotes"),
        ("[site]\ndelay = 1", "does not name"),
        ('["partner.org"]\ndelay = 1', "unknown table"),
        ('[site."partner.org"]\ndelay = 1\nworkers = 2', "before the first"),
        ('[site."partner.org"]\ndelay = 1\n[site."www.partner.org"]\ndelay = 2', "two tables"),
        ('[site."partner.org"]\ndelay = "soon"', "delay for partner.org in"),
        ('[site."partner.org"]\nheader = {X-Key = "s3cret"}', "takes a list"),
        ('[site."partner.org"]\nheader = "X-Key s3cret"', "'Name: value'"),
        ('header = "X-Key: s3cret"', "one site only"),
    ],
)
def test_a_mistake_in_a_sites_table_is_named(file, content, message):
    file.write_text(content)
    with pytest.raises(BadUsage, match=message) as refusal:
        settings_in(file)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    "words", [["--site", "a.example", "header=X-Key: s3cret"], ["proxy=http://me:s3cret@127.0.0.1:3128"]]
)
def test_a_secret_is_for_the_owner_alone_and_is_shown_nowhere(file, words):
    file.write_text("delay = 2")
    file.chmod(0o664)
    run_set(file, "connections=1")
    assert file.stat().st_mode & 0o777 == 0o664
    said = run_set(file, *words).output + run_set(file, "delay=3").output + run_set(file, "--list").output
    assert file.stat().st_mode & 0o777 == 0o600 and "s3cret" in file.read_text()
    assert "***" in said and "s3cret" not in said


def test_the_list_says_where_each_value_comes_from(file, monkeypatch):
    run_set(file, "delay=2")
    run_set(file, "--site", "a.example", "exclude=a b")
    monkeypatch.setenv("SITEWALK_WORKERS", "3")
    lines = [" ".join(line.split()) for line in run_set(file, "--list").stdout.splitlines()]
    assert {"delay settings.toml 2", "workers variable 3", "connections default 2"} <= set(lines)
    assert lines[-2:] == ["For a.example:", "exclude settings.toml 'a b'"]


def test_set_says_what_waits_for_the_next_start(file):
    lock = CrawlDirectory(file.parent).try_lock(for_crawling=True)
    said = run_set(file, "delay=2", "workers=3").stderr
    os.close(lock)
    assert "obeys within 2 s: delay." in said and "workers waits for the next start" in said
    assert ALL_SPECS.keys() >= OBEYED_AT_ONCE


def test_a_shared_crawl_refuses_settings_for_one_site():
    assert "one site" in conflict(Settings(sites={"a.example": {"delay": 9}}), shared_part(Settings()))


class Watching:
    def __init__(self, file, environment=None, check=lambda _: None):
        self.said, self.now, chosen = [], 0, choose({}, environment or {}, file)
        self.settings = chosen.settings
        self._watcher = SettingsWatcher(file, chosen.remembered, environment or {}, check, self.said.append)

    def look(self, times=2):
        for _ in range(times):
            self.now += 1
            self.settings = self._watcher.poll(self.settings, self.now) or self.settings
        return self.settings


def test_an_edit_is_obeyed_or_said_to_wait(file):
    file.write_text("delay = 2\nconnections = 4")
    crawl = Watching(file, {"SITEWALK_DELAY": "5", "SITEWALK_TIMEOUT": "9"})
    assert crawl.look() == Settings(delay=5, connections=4, timeout=9) and not crawl.said
    file.write_text('delay = 1\nworkers = 3\n[site."a.example"]\nheader = "X-Key: s3cret"')
    assert crawl.look(5) == Settings(delay=1, timeout=9)
    assert crawl.settings.for_site("a.example").header == ["X-Key: s3cret"] and file.stat().st_mode & 0o777 == 0o600
    assert crawl.said[1:] == [
        "Changed, and in force now: delay, connections, the settings for a.example.",
        "Changed, and waiting for the next start: workers.",
        "Warning: SITEWALK_DELAY will override this change at the next start; unset it.",
    ]


def test_a_file_that_is_broken_missing_or_still_being_written_changes_nothing(file):
    file.write_text("connections = 1\ndelay = 20")
    crawl, before = Watching(file), settings_in(file)
    file.write_text("connections = 1\ndelay = 2")
    assert crawl.look(1) == before
    for spoil in (lambda: file.write_text(""), file.unlink, lambda: file.write_text("connections = 3\ndelay = '")):
        spoil()
        assert crawl.look(4) == before
    assert len(crawl.said) == 1 and "keeps the settings" in crawl.said[0]
    file.write_text("connections = 3\ndelay = 20")
    assert crawl.look() == Settings(connections=3, delay=20)


def test_a_change_that_the_crawl_cannot_take_is_refused_whole(file):
    def check(settings):
        if settings.delay < 1:
            raise BadUsage("Too quick.")

    crawl = Watching(file, check=check)
    file.write_text("delay = 0\nconnections = 1")
    assert crawl.look() == Settings() and crawl.said == ["The crawl keeps the settings that it had. Too quick."]
    file.write_text("delay = 2.5\nconnections = 1")
    assert crawl.look() == Settings(delay=2.5, connections=1)


def test_the_list_names_a_value_that_a_crawl_would_refuse(file):
    file.write_text('[site."a.example"]\npages_per_visit = ""')
    with pytest.raises(BadUsage, match=r"pages_per_visit for a\.example"):
        run_set(file, "--list")


def test_what_the_locale_cannot_spell_is_printed_as_an_escape(sitewalk, tmp_path):
    (hosts := tmp_path / "café.txt").touch()
    sitewalk.ask("set", f"blocklist={hosts}")
    sitewalk.prefix = ["env", "LC_ALL=C", "PYTHONUTF8=0", "PYTHONCOERCECLOCALE=0"]
    assert rb"caf\xe9" in sitewalk("set", "--list").stdout
