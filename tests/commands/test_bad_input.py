"""Bad input gets one sentence, and changes nothing."""

import gzip

import pytest

from bench.web.hosting import NETWORK
from tests.answers import tree


def sentence(done):
    (line,) = done.stderr.decode().splitlines()
    assert line.isprintable() and not done.stdout
    return line


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["crawl"], 2, "give a seed"),
        (["crawl", "a.example", "not a \x1b[2Jurl"], 2, "give a URL"),
        (["crawl", "list.txt"], 2, "--seeds FILE"),
        (["crawl", "--seeds", "absent.txt"], 1, "No such file"),
        (["crawl", "--seeds", "-"], 1, "holds no seed"),
        (["crawl", "a.example", "--delay", "soon"], 2, "--delay cannot be 'soon'"),
        (["crawl", "a.example", "--dealy", "1"], 2, "--delay"),
        (["crawl", "--seeds", "~nobody-here/x"], 1, "No such file"),
        (["status", "--dir", "~nobody-here/x"], 1, "There is no crawl"),
        (["status"], 1, "There is no crawl"),
        (["get"], 2, "--help"),
    ],
)
def test_nothing_is_created(sitewalk, arguments, status, words):
    assert words in sentence(sitewalk(*arguments, status=status))
    assert not sitewalk.dir.exists()


@pytest.mark.parametrize(
    ("name", "content", "status", "words"),
    [
        ("thesis.tex", "mine", 1, "not a crawl directory"),
        ("settings.toml", "delay = = 1", 2, "line 1"),
        ("FORMAT", "sitewalk crawl directory, format 999", 1, "upgrade sitewalk"),
    ],
)
def test_a_directory_that_cannot_be_used_is_left_alone(sitewalk, name, content, status, words):
    sitewalk.dir.mkdir()
    (sitewalk.dir / name).write_text(content)
    assert words in sentence(sitewalk("crawl", "a.example", "--delay", "3", status=status))
    assert {file.name: file.read_text() for file in sitewalk.dir.iterdir()} == {name: content}


def test_a_directory_that_cannot_be_made(sitewalk):
    sitewalk.dir.touch()
    sitewalk.dir /= "inside"
    assert "name another with --dir" in sentence(sitewalk("crawl", "a.example", status=1))


def test_a_cut_gzip_file_adds_no_seed(sitewalk, tmp_path):
    (tmp_path / "top.csv.gz").write_bytes(gzip.compress(b"1,a.example\n" * 1000)[:-10])
    assert "not a whole gzip file" in sentence(sitewalk("crawl", "--seeds", tmp_path / "top.csv.gz", status=1))
    assert not sitewalk.dir.exists()


def test_seed_files_as_people_save_them(web, sitewalk, tmp_path):
    sites = [web.add(f"s{number}.example", tree(1)) for number in range(3)]
    (tmp_path / "top.csv.gz").write_bytes(gzip.compress(f"rank,domain\r\n1,{sites[0].name}\r\n2,oops\r\n".encode()))
    (tmp_path / "wide.txt").write_text(sites[1].url, "utf-16")
    files = [f"--seeds={name}" for name in (tmp_path / "top.csv.gz", tmp_path / "wide.txt", "-")]
    done = sitewalk(
        "crawl", *files, "--delay=0", "--workers=1", f"--allow-network={NETWORK}", stdin=sites[2].url.encode()
    )
    assert b"Skipped line 3 of" in done.stderr
    assert set(sitewalk.pages()) == {site.url for site in sites}
