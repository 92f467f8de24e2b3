"""The filters of `export`, and where its output goes."""

import bz2
import gzip
import json
import lzma
import os
import pty
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import zstandard
from msgspec.structs import replace

from bench.measure import SITEWALK
from crawler import CrawlError, open_crawl
from crawler.errors import CommandError
from crawler.export import job
from crawler.json_lines import json_line
from storage.pages import bodies
from tests.fixtures import NOON, ROOT, answer, export, stock
from tests.running import until


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    return stock(
        tmp_path_factory.mktemp("export") / "crawl",
        answer("hidden", "same", ("X-Robots-Tag", "noindex")),
        answer("noai", "same", ("X-Robots-Tag", "noai")),
        answer("old", "same", at=NOON + 0.9),
        answer("new", "same", at=NOON + 60.5),
        answer("newer", "same", at=NOON + 120),
        answer("moved", "", ("Location", "/old"), status=301),
        answer("moved-too", "", ("Location", "/new"), status=301),
    )


def paths(lines):
    return sorted(json.loads(line)["url"].removeprefix(ROOT) for line in lines.splitlines())


def run(crawl, *arguments, **traits):
    line = [SITEWALK, "export", "--dir", crawl, *arguments]
    return subprocess.run(line, stderr=subprocess.PIPE, timeout=60, **traits)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--since 2026-03-01T12:01:00Z", "new newer"),
        ("--since 2026-03-01T12:01:00.9Z", "new newer"),
        ("--since 2026-03-01T12:01:01Z", "newer"),
        ("--unique", "noai"),
        ("--unique --purpose ai", "old"),
        ("--unique --since 2026-03-01T12:00:01Z", "new"),
        ("--unique --all", "hidden moved moved-too"),
    ],
)
def test_filters(crawl, flags, expected):
    assert paths(export(crawl, *flags.split()).stdout) == expected.split()


def test_python_has_the_same_filters(crawl):
    with open_crawl(crawl) as opened:
        assert [page.url for page in opened.pages(unique=True, purpose="ai")] == [ROOT + "old"]
        with pytest.raises(ValueError, match="search, ai"):
            opened.pages(purpose="AI training")


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--since soon", 2, "--since cannot be"),
        ("--since 2h --changes cursor", 2, "leave out --since"),
        ("--text -o x.warc.gz", 2, "leave out --text"),
        ("--format warc --changes cursor", 2, "deletion"),
        ("--dedupe text --changes cursor", 2, "use --unique"),
        ("--links --changes cursor", 2, "deletion"),
        ("--links --text", 2, "leave out --text"),
        ("--links -o x.wet", 2, "link graph"),
        ("--fields url -o x.warc", 2, "leave out --fields"),
        ("--fields url,titel", 2, "did you mean title"),
        ("--links --fields site", 2, "choose from from, to"),
        ("--fields change,url", 2, "records of --changes"),
        ("--changes x-00001.jsonl --shard-size 1MB -o x.jsonl", 2, "a file of its own"),
        ("--fields ,", 2, "empty list"),
        ("--language de,xx", 2, "'xx'"),
        ("--shard-size 1MB", 2, "name them with -o"),
        ("--shard-size 500 -o x", 2, "1kB or more"),
        ("--site a.example --site b.example", 1, "no site 'b.example'"),
        ("-o x.CSV.gz", 2, "no .csv file"),
        ("-o x.parquet.gz", 2, "compressed by itself"),
        ("-o x.jsonl.ZIP", 2, "no .zip file"),
        ("-o x.tar.gz", 2, "no .tar.gz file"),
        ("-o same --changes same", 2, "a file of its own"),
        ("-o absent/x --changes cursor", 1, "No such file"),
        ("-o .", 1, "Is a directory"),
        ("-o /dev/full", 1, "free some space"),
        ("-o {crawl}/pages/00/data.mdb", 2, "a part of the crawl"),
        ("-o {crawl}/../crawl/settings.toml", 2, "a part of the crawl"),
        ("--changes {crawl}/lock", 2, "a file of its own"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_nothing(crawl, tmp_path, monkeypatch, flags, status, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CommandError, match=words) as refusal:
        export(crawl, *flags.format(crawl=crawl).split())
    assert refusal.value.exit_status == status and not os.listdir()


def test_a_cursor_from_before_unique_holds_and_keeps_to_its_filters(crawl, tmp_path):
    export(crawl, "--changes", cursor := tmp_path / "cursor")
    cursor.write_text(
        json.dumps(json.loads(cursor.read_text()) | {"of": {"site": None, "all": False, "purpose": None}})
    )
    assert export(crawl, "--changes", cursor).stdout == ""
    with pytest.raises(CommandError, match="made with no filter"):
        export(crawl, "--changes", cursor, "--unique")
    cursor.write_text(json.dumps(json.loads(cursor.read_text()) | {"of": {"site": "a.example"}}))
    assert export(crawl, "--changes", cursor, "--site", ROOT).stdout == ""
    with pytest.raises(CommandError, match=r"made with --site a\.example;"):
        export(crawl, "--changes", cursor)


@pytest.mark.parametrize(
    ("name", "inflate"),
    [
        ("x.jsonl.GZ", gzip.decompress),
        (".gz", gzip.decompress),
        ("x.zst", lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data)),
        ("x.bz2", bz2.decompress),
        ("x.xz", lzma.decompress),
        ("x" * 255, bytes),
    ],
)
def test_the_name_chooses_the_compression(crawl, tmp_path, name, inflate):
    export(crawl, "-o", tmp_path / name)
    assert inflate((tmp_path / name).read_bytes()) == export(crawl).stdout_bytes and os.listdir(tmp_path) == [name]


def test_a_symlink_and_a_mode_are_kept(crawl, tmp_path):
    (target := tmp_path / "pages.gz").touch(0o600)
    (link := tmp_path / "latest").symlink_to(target.name)
    export(crawl, "-o", link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert gzip.decompress(target.read_bytes()) == export(crawl).stdout_bytes
    (link := tmp_path / "archive").symlink_to("pages.warc")
    export(crawl, "-o", link)
    assert link.read_bytes().startswith(b"WARC/")


def test_streams_are_written_in_place(crawl, tmp_path):
    expected = export(crawl).stdout_bytes
    os.mkfifo(fifo := tmp_path / "fifo")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(fifo.read_bytes)
        export(crawl, "-o", fifo)
    assert received.result() == expected and fifo.is_fifo()

    (log := tmp_path / "log").write_bytes(b"earlier\n")
    with log.open("ab") as appending:
        run(crawl, "-o", "/dev/stdout", stdout=appending, check=True)
    assert log.read_bytes() == b"earlier\n" + expected


def test_warc_does_not_go_to_a_terminal(crawl):
    ours, theirs = pty.openpty()
    with open(ours), open(theirs), pytest.raises(CommandError, match="terminal"):
        export(crawl, "--format", "warc", "-o", os.ttyname(theirs))


def test_a_failed_write_keeps_the_old_file(crawl, tmp_path):
    (output := tmp_path / "pages").write_text("old")
    done = run(crawl, "-o", output, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
    assert done.returncode == 1 and b"File too large" in done.stderr
    assert output.read_text() == "old" and os.listdir(tmp_path) == ["pages"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_old_file(tmp_path, number):
    slow = stock(tmp_path / "crawl", *(answer(str(it), "<div>x" * 50_000) for it in range(30)))
    (output := tmp_path / "pages").write_text("old")
    line = [SITEWALK, "export", "--dir", slow, "--text", "-o", output]
    with subprocess.Popen(line, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        until(lambda: list(tmp_path.glob("*.part")))
        process.send_signal(number)
    assert process.returncode == 1 and output.read_text() == "old" and not list(tmp_path.glob("*.part"))


def test_many_sites_come_out_whole_and_in_the_same_order_each_time(tmp_path):
    crawl, urls = tmp_path / "crawl", []
    for root in map("http://site{}.example/".format, range(9)):
        answers = [answer(str(it), f"{it} " * 20_000, root=root) for it in range(9)]
        stock(crawl, *answers, answer("noai", "", ("X-Robots-Tag", "noai"), root=root), root=root)
        urls += [it.url for it in answers]
    done = export(crawl, "--purpose", "ai")
    assert sorted(json.loads(line)["url"] for line in done.stdout.splitlines()) == sorted(urls)
    assert "Left out 9 pages" in done.stderr and export(crawl, "--purpose", "ai").stdout == done.stdout


def test_a_process_that_dies_fails_the_export_and_leaves_no_file(tmp_path):
    slow = stock(tmp_path / "crawl", *(answer(str(it), "<div>x" * 50_000) for it in range(30)))
    line = [SITEWALK, "export", "--dir", slow, "--text", "-o", tmp_path / "pages", "--changes", tmp_path / "cursor"]
    with subprocess.Popen(line, stderr=subprocess.PIPE) as process:
        until(psutil.Process(process.pid).children)[0].kill()
        assert b"A process of this export died" in process.stderr.read()
    assert process.returncode == 1 and sorted(os.listdir(tmp_path)) == ["crawl", "cursor.hashes", "cursor.next"]


def test_a_feed_that_its_reader_leaves_in_the_pipe_does_not_move_the_cursor(crawl, tmp_path):
    line = [SITEWALK, "export", "--dir", crawl, "--unique", "--changes", tmp_path / "cursor"]
    with subprocess.Popen(line, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(1) == b"{"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1 and not (tmp_path / "cursor").exists()


def test_a_damaged_body_costs_only_its_page_and_is_never_silent(tmp_path):
    spoilt = replace(answer("spoilt", "right"), body=bodies.compress(b"wrong"))
    crawl = stock(tmp_path / "crawl", spoilt, *(answer(name, name) for name in "abcd"))
    for flags in [], ["--changes", tmp_path / "cursor"]:
        with pytest.raises(CrawlError, match="Left out 1 damaged page"):
            export(crawl, "-o", tmp_path / "pages.gz", *flags)
        assert paths(gzip.decompress((tmp_path / "pages.gz").read_bytes())) == list("abcd")
    whole = []
    with open_crawl(crawl) as opened, pytest.raises(CrawlError, match="damaged"):
        whole.extend(opened.pages())
    assert len(whole) == 4

    stock(crawl, replace(answer("spoilt", "right"), repairs_body=True))
    assert "spoilt" in paths(export(crawl, "--changes", tmp_path / "cursor").stdout)


def test_a_line_holds_nothing_that_a_terminal_obeys_or_that_breaks_it():
    record = {"text": "\x1b\x7f\x80\x85\x9f\u2028\u2029\n é—€\\"}
    line = json_line(record).decode()
    assert line[:-1].isprintable() and "é—€" in line and json.loads(line) == record


def test_only_all_and_get_give_a_soft_404(tmp_path):
    path = stock(tmp_path / "crawl", answer("real", "<h1>Room 404</h1>"), answer("gone", "<h1>Page not found</h1>"))
    for flags in [], ["--text"]:
        assert paths(export(path, *flags).stdout) == ["real"]
        records = map(json.loads, export(path, "--all", *flags).stdout.splitlines())
        assert {it["url"]: it["soft_404"] for it in records} == {ROOT + "real": False, ROOT + "gone": True}
    for flags in [], ["--all"]:
        export(path, "-o", str(warc := tmp_path / "pages.warc"), *flags)
        assert (b"Page not found" in warc.read_bytes()) is bool(flags)
    with open_crawl(path) as opened:
        assert [it.soft_404 for it in opened.pages()] == [False] and opened.get(ROOT + "gone").soft_404


def test_shards_too_large_for_the_cache_give_the_same_pages(tmp_path, monkeypatch):
    for root in map("http://site{}.example/".format, range(4)):
        crawl = stock(tmp_path / "crawl", answer("", root, root=root), root=root)
    expected = sorted(export(crawl).stdout.splitlines())
    monkeypatch.setattr(job, "room_for_each", lambda readers: 0)
    assert len(expected) == 4 and sorted(export(crawl).stdout.splitlines()) == expected
