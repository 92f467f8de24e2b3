"""`export --text --changes` reports a page only if its record differs."""

import json
import shutil

import pytest
from msgspec.structs import replace

from crawler.errors import CommandError
from crawler.export import fields
from crawler.export.delivered import _hash
from crawler.extract.fingerprints import text_digest
from crawler.extract.html import from_tree
from storage.pages import bodies
from storage.pages.records import Removal
from tests.fixtures import FRENCH, GERMAN, NOON, ROOT, answer, export, stock


def version(text="It costs 19.99 euros.", link="/next", title="Teapot", noise=0, headers=()):
    body = (
        f"<title>{title}</title><script>token = {noise}</script><main><p>{text}</p><a href={link}>next</a></main>"
        f"<img src=/pixel?{noise}><footer>Generated at 12:00:0{noise}</footer>"
    )
    return answer("item", body, ("Date", str(noise)), *headers, at=NOON + noise)


@pytest.fixture
def told(tmp_path):
    def after(*revisions, flags=("--text",)):
        crawl = stock(tmp_path / "crawl", *revisions)
        lines = export(crawl, *flags, "--changes", tmp_path / "cursor").stdout.splitlines()
        return [json.loads(it)["change"] for it in lines]

    assert after(version()) == ["new"]
    return after


def test_a_clock_a_pixel_and_a_token_are_no_change_and_hide_none(told):
    assert told(version(noise=1)) == told(version(noise=2)) == []
    for change in (
        {"text": "It costs 18.99 euros."},
        {"link": "/other"},
        {"title": "Tea pot"},
        {"headers": [("X-Robots-Tag", "noai")]},
    ):
        assert told(version(**change)) == told(version()) == ["changed"]


def test_a_page_that_leaves_the_language_is_deleted_even_if_few_fields_are_asked_for(tmp_path):
    def told(*revisions):
        flags = "--language", "de", "--fields", "text_digest", "--changes", tmp_path / "cursor"
        return list(map(json.loads, export(stock(tmp_path / "crawl", *revisions), *flags).stdout.splitlines()))

    new = {"change": "new", "url": ROOT + "a", "text_digest": text_digest(GERMAN)}
    assert told(answer("a", GERMAN), answer("b", FRENCH), answer("c", GERMAN + "!"))[0] == new
    assert told(answer("a", FRENCH), answer("c", GERMAN), answer("d", FRENCH)) == [
        {"change": "deleted", "url": ROOT + "a", "reason": "language"},
        new | {"change": "changed", "url": ROOT + "c"},
    ]


def test_a_clock_that_makes_two_bodies_equal_for_a_second_is_no_change(told):
    twin = version(noise=1)
    assert told(replace(twin, page=replace(twin.page, url=ROOT + "twin")), version(noise=1)) == ["new"]


def test_a_page_that_was_deleted_comes_back_with_the_same_text(told):
    assert told(Removal(ROOT + "item", "blocked")) == ["deleted"] and told(version()) == ["new"]


@pytest.mark.parametrize("mishap", ["cut short", "older cursor", "no hashes", "damaged hashes", "without --text"])
def test_no_change_is_lost_when_the_reader_may_hold_another_record(told, tmp_path, mishap):
    cursor, edited = tmp_path / "cursor", version(text="Sold out.")
    older = cursor.read_bytes()
    assert told(edited, flags=() if mishap == "without --text" else ("--text",)) == ["changed"]
    if mishap in ("cut short", "older cursor"):
        cursor.write_bytes(older)
    if mishap == "cut short":
        (tmp_path / "cursor.next").touch()
    if mishap == "no hashes":
        shutil.rmtree(tmp_path / "cursor.hashes")
    if mishap == "damaged hashes":
        (tmp_path / "cursor.hashes" / "data.mdb").write_bytes(b"rot" * 5000)
    text = {} if mishap == "without --text" else {"text": "Sold out."}
    assert told(version(noise=1, **text)) == ["changed"] and told(version(noise=2, **text)) == []


def test_a_folder_of_that_name_is_left_alone(told, tmp_path):
    (mine := tmp_path / "cursor.hashes" / "mine").touch()
    with pytest.raises(CommandError, match="in the way"):
        told(version(noise=1))
    assert mine.exists()


@pytest.mark.parametrize(
    ("text", "is_change"),
    [
        ("By the editor, <time>{} minutes ago</time>", False),
        ("Idle: <a href=/log><span class='age-mins' title=x>{} min.</span></a>", False),
        ("It happened {} years ago, in spring.", True),
        ("Boil for <b class=message>{} min.</b>", True),
        ("<i>5 days ago</i> it cost {} euros.", True),
    ],
)
def test_an_age_that_stands_by_itself_is_no_change(text, is_change):
    old, new = (answer("a", f"<main><p>{text.format(it)}</main>") for it in (4, 12))
    assert (hash_of(old) != hash_of(new)) == is_change


def test_an_age_in_the_body_does_not_change_a_record_without_text():
    assert _hash({"title": "Teapot"}, b"<b>5 minutes ago</b>") == _hash({"title": "Teapot"}, b"")


def hash_of(put):
    content = bodies.verified(put.body, put.page.digest)
    record = from_tree(content.decode(), "utf-8", put.page.url, fields.TEXT)
    return _hash(record | {"text_digest": text_digest(record["text"])}, content)
