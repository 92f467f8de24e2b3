import pytest

from crawler.errors import BadUsage
from crawler.settings.file import change
from crawler.settings.model import Settings
from crawler.settings.moments import moment
from crawler.settings.sources import choose


@pytest.fixture
def file(tmp_path):
    return tmp_path / "settings.toml"


def test_flag_then_variable_then_file_then_default(file):
    file.write_text("delay = 2\nworkers = 2\nconnections = 5")
    chosen = choose({"delay": ["4"]}, {"SITEWALK_DELAY": "3", "SITEWALK_WORKERS": "3"}, file)
    assert chosen.settings == Settings(delay=4, workers=3, connections=5)


def test_flags_are_remembered_but_not_variables_or_those_for_one_run(file):
    flags = {
        "scope": ["site"],
        "delay": ["0.5"],
        "allow_network": ["10.0.0.0/8"],
        "insecure": ["on"],
        "sitemaps": ["false"],
        "exclude": [r"\.php\?a,b"],
        "duration": ["5"],
    }
    change(file, choose(flags, {"SITEWALK_WORKERS": "3"}, file).to_remember)
    remembered = Settings(
        scope="site", delay=0.5, allow_network=["10.0.0.0/8"], sitemaps=False, exclude=flags["exclude"]
    )
    assert choose({}, {}, file).settings == remembered


def test_a_repeatable_flag_replaces_the_list_and_none_clears_it(file):
    file.write_text('allow_network = ["10.0.0.0/8"]\ncontact = "me@example.org"')
    assert choose({"allow_network": ["fd00::/8"]}, {}, file).settings.allow_network == ["fd00::/8"]
    change(file, choose({"allow_network": ["none"], "contact": [""]}, {}, file).to_remember)
    assert choose({}, {}, file).settings == Settings()


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("delay", ".5", 0.5),
        ("rate", "0.5/s", 0.5),
        ("rate", "1,500", 1500),
        ("timeout", "90s", 90),
        ("revisit", "10 M", 600),
        ("revisit", "7d", 604_800),
        ("max_page_size", "500000", 500_000),
        ("max_page_size", "1.5mb", 1_500_000),
        ("max_page_size", "1GiB", 2**30),
        ("pages_per_visit", "100,000", 100_000),
        ("scope", "Site", "site"),
        ("max_depth", "0", 0),
        ("include", "/a{1,2} b", ["/a{1,2} b"]),
        ("types", "Text/HTML, image/*,audio/x-wav", ["text/html", "image/*", "audio/wav"]),
        ("types", "none", Settings().types),
        ("sitemaps", "No", False),
    ],
)
def test_spellings(file, name, text, value):
    assert getattr(choose({name: [text]}, {}, file).settings, name) == value


def test_a_value_counts_as_given_even_if_it_is_the_default(file):
    file.write_text("workers = 16")
    assert choose({"rate": ["5"]}, {}, file).settings.given == {"workers", "rate"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("delay", "-1"),
        ("delay", "nan"),
        ("delay", "0,5"),
        ("delay", ""),
        ("rate", "0"),
        ("rate", "0,500"),
        ("rate", "5m"),
        ("workers", "0"),
        ("workers", "1.5"),
        ("timeout", "0"),
        ("contact", "me@example.org\r\nX-Evil: 1"),
        ("dns_upstream", "dns.example"),
        ("allow_network", "lan"),
        ("agent", "bot/1.0"),
        ("exclude", "*.pdf"),
        ("include", "/é"),
        ("types", "pdf"),
        ("max_depth", "-1"),
        ("ca_file", __file__.replace("test_settings", "__init__")),
    ],
)
def test_a_bad_value_names_its_flag(file, name, text):
    with pytest.raises(BadUsage, match=f"^--{name.replace('_', '-')} cannot be .*; give "):
        choose({name: [text]}, {}, file)


def test_a_file_as_people_save_it(file):
    file.write_bytes(b'\xef\xbb\xbfPages-Per-Visit = "20"\r\rallow_network = "10.0.0.0/8"\r\n')
    assert choose({}, {}, file).settings == Settings(pages_per_visit=20, allow_network=["10.0.0.0/8"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"delay = ", "not valid TOML"),
        (b"```toml\ndelay = 1\n```", "remove the lines"),
        (b"delay =\xc2\xa01", "no-break spaces"),
        (b"scope = \xe2\x80\x9csite\xe2\x80\x9d", "curly quotes"),
        (b"dealy = 1", "did you mean delay"),
        (b"delay = true", "delay in .* cannot be"),
        (b"exclude = '" + b"a" * 50_000 + b"'", "shorten"),
        (b"delay = [1]", "takes one value"),
        (b"insecure = true", "one run only"),
        (b"delay = 1\nDELAY = 2", "twice"),
        ("delay = 1".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_broken_file_names_the_cause(file, content, words):
    file.write_bytes(content)
    with pytest.raises(BadUsage, match=words):
        choose({}, {}, file)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T14:00:00Z",
        "2026-03-01t15:00:00.000+01:00",
        "2026-03-01 14:00",
        "2026/3/1 14:00 UTC",
        "[01/Mar/2026:09:00:00 -0500]",
        "Sun, 01 Mar 2026 14:00:00 GMT",
        "March 1, 2026 14:00",
        "1772373600",
        "2h",
        "120m ago",
    ],
)
def test_a_moment_in_any_spelling(text):
    assert moment(text, now=1772373600 + 7200) == 1772373600


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("01/03/2026", "year first"),
        ("2026", "such as"),
        ("9999-12-31T23:59-23:00", "such as"),
        ("2026-02-30", "such as"),
    ],
)
def test_a_doubtful_moment_is_refused(text, cure):
    with pytest.raises(ValueError, match=cure):
        moment(text, now=0)
