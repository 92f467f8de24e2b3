import json
import re
import shlex
from collections import defaultdict
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from crawler.settings.model import Settings
from crawler.settings.sharing import conflict, shared_part
from crawler.settings.sources import choose

NARROW_TO_WIDE = {
    "include": [["a b"], ["a b", r"\.php$"], ["none"]],
    "exclude": [["it's", "b"], ["b"], ["none"]],
    "max_depth": [["0"], ["5"], ["none"]],
    "types": [["text/html"], ["text/*"], ["*/*"]],
    "sitemaps": [["off"], ["on"]],
    "guess_sitemaps": [["off"], ["on"]],
    "feeds": [["off"], ["on"]],
    "trap_rules": [["on"], ["off"]],
    "pages_per_visit": [["10"], ["1000000"]],
    "pages_per_link": [["1"], ["500"], ["none"]],
    "max_page_size": [["1kB"], ["100MB"]],
    "revisit": [["30d"], ["90m"]],
    "delay": [["10"], ["0.25"], ["0.00001"], ["0"]],
    "connections": [["1"], ["4"]],
    "sites_per_address": [["1"], ["4"]],
    "sites_per_domain": [["1"], ["4"]],
    "allow_network": [["none"], ["10.1.0.0/16"], ["10.0.0.0/8", "fd00::/8"]],
}
THE_SAME = {"agent": [["one"], ["other"]], "scope": [["site"], ["web"]], "max_subdomains": [["5"], ["50"]]}
THE_SAME["blocklist"] = [["none"], [__file__], [json.__file__]]
CHOICES = NARROW_TO_WIDE | THE_SAME


def settings_of(flags):
    return choose(flags, {}, Path("absent/settings.toml")).settings


def flags_in(words):
    flags = defaultdict(list)
    for name, value in re.findall(r"--(\S+)(?: (?!--)(.+?))?(?= --|$)", words):
        key = name.replace("-", "_")
        flags[key.removeprefix("no_")] += shlex.split(value) or ["off" if key.startswith("no_") else "on"]
    return flags


def test_every_shared_setting_is_tried():
    assert CHOICES.keys() == shared_part(Settings()).keys()


@given(st.data())
def test_only_wider_settings_are_refused_and_the_flags_that_are_named_cure_it(data):
    steps = {name: st.integers(0, len(values) - 1) for name, values in CHOICES.items()}
    crawl = data.draw(st.fixed_dictionaries(steps))
    own = crawl | data.draw(st.fixed_dictionaries({}, optional=steps))
    crawl_flags, own_flags = ({name: CHOICES[name][step] for name, step in it.items()} for it in (crawl, own))
    shared = json.loads(json.dumps(shared_part(settings_of(crawl_flags))))

    sentence = conflict(settings_of(own_flags), shared)
    cure = flags_in(re.search("; give (.*) as it has", sentence)[1]) if sentence else {}
    assert cure.keys() == {it for it in own if own[it] > crawl[it] or (it in THE_SAME and own[it] != crawl[it])}
    assert conflict(settings_of(own_flags | cure), shared) is None
