"""The examples of CONTRIBUTING.md work, with no other change to the code."""

import gzip
import re
import shutil
from pathlib import Path

from tests.answers import page, routes

ROOT = Path(__file__).parent.parent
CONTRIBUTING = ROOT / "CONTRIBUTING.md"


def with_examples(copy):
    """Each block is the whole of the file that is named before it, or else adds a line to it."""
    shutil.copytree(ROOT / "crawler", copy / "crawler")
    for prose, language, code in re.findall(r"(?s)(.*?)```(python|diff)\n(.*?)```", CONTRIBUTING.read_text()):
        file = copy / re.findall(r"`(crawler/\S+\.py)`", prose)[-1]
        if language == "diff":
            above, added = (line[1:] for line in code.splitlines(keepends=True))
            code = file.read_text().replace(above, above + added)
        file.write_text(code)
    return copy


def test_a_rule_a_setting_and_a_format_are_added_as_shown(web, sitewalk, tmp_path):
    sitewalk.prefix = ["env", f"PYTHONPATH={with_examples(tmp_path / 'copy')}"]
    site = web.add("a.example", routes({"/": page("/a", "/a?print"), "/a": page(), "/a?print": page()}))
    sitewalk.crawl(site, no_print_views=True)

    assert [hit.target for hit in site.hits] == ["/robots.txt", "/", "/a"]
    assert sitewalk.status()["skipped"] == {"print view": 1}
    why = sitewalk.why(site.url + "a?print")
    assert (why["reason"], why["explanation"]) == ("print view", ["It is the print view of another page."])
    assert "print_views = false" in (sitewalk.dir / "settings.toml").read_text()
    sitewalk("export", "-o", listed := tmp_path / "pages.urls.gz")
    assert sorted(gzip.decompress(listed.read_bytes()).decode().split()) == [site.url, site.url + "a"]
