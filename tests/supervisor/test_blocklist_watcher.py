import gzip
import lzma
import time
from contextlib import closing

import pytest

from crawler.errors import BadUsage
from crawler.supervisor.blocklist_builder import build
from crawler.supervisor.blocklist_watcher import PATIENCE_SECONDS, BlocklistWatcher
from storage.blocklists import Index, Summary, read_blocklists

TEXT = "# a list\r\na.org\r\nbücher.org\r\nno such\r\n"


def built(folder, content):
    (folder / "list").write_bytes(content)
    build(Summary(str(folder / "list"), "", 0), folder / "index")
    return Index(folder / "index")


@pytest.mark.parametrize(
    "content", [TEXT.encode("utf-8-sig"), TEXT.encode("utf-16"), gzip.compress(TEXT.encode(), mtime=0)]
)
def test_a_list_however_it_is_saved(tmp_path, content):
    summary = (index := built(tmp_path, content)).summary
    assert "xn--bcher-kva.org" in index
    assert (summary.domains, summary.bad_lines, summary.first_bad_line) == (2, 1, (4, "no such"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no domain;"),
        (b"<html>\n", r"holds no domain \(line 1 is '<html>'\)"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], "not a whole gzip file"),
        (TEXT.encode("utf-16-le"), "not text"),
        (lzma.compress(TEXT.encode()), "not text"),
    ],
    ids=range(5),
)
def test_what_is_no_list_is_refused(tmp_path, content, cause):
    with pytest.raises(BadUsage, match=cause):
        built(tmp_path, content)


class Watched:
    """A watcher on a clock that moves a second at each look."""

    def __init__(self, folder, *paths):
        self.said, self.paths, self.now = [], list(map(str, paths)), time.time() + 10**9
        self.watcher = BlocklistWatcher(folder, self.said.append)
        self.watcher.load(self.paths)

    def close(self):
        self.watcher.close()

    def look(self, seconds=1):
        self.now += seconds
        lists = self.watcher.poll(self.paths, self.now)
        return "".join(letter for letter in "abc" if lists.find(f"{letter}.org"))

    def hears(self, words):
        """What is listed once that has been said, and said once."""
        self.said.clear()
        deadline = time.monotonic() + 30
        while not self.said and time.monotonic() < deadline:
            self.look()
            time.sleep(0.01)
        listed = [self.look() for _ in range(5)][-1]
        assert words in self.said[0] and len(set(self.said)) == len(self.said)
        return listed


def test_the_last_good_version_holds_until_a_whole_new_one_is_read(tmp_path):
    folder, file, other = tmp_path / "indexes", tmp_path / "list.txt", tmp_path / "other.txt"
    file.write_text("a.org\n")
    with closing(Watched(folder, file)) as watched:
        assert watched.said == [f"The blocklist {file} has 1 domain."] and watched.look() == "a"
        file.unlink()
        assert watched.hears("No such file") == "a"
        file.write_bytes(gzip.compress(b"b.org\n")[:-4])
        assert watched.hears("not a whole gzip file") == "a"
        with file.open("w") as download:
            print("b.org", file=download, flush=True)
            assert watched.hears("half written") == "a"
            watched.look(PATIENCE_SECONDS)
            assert watched.hears("has 1 domain") == "b"

        other.write_text("c.org\n")
        watched.paths = [str(other)]
        assert watched.look() == "b" and watched.hears("other.txt has 1 domain") == "c"
    assert [index.summary.path for index in read_blocklists(folder).indexes] == [str(other)]

    (saved,) = folder.iterdir()
    inode = saved.stat().st_ino
    assert Watched(folder, other).look() == "c" and saved.stat().st_ino == inode
    saved.write_bytes(bytes(8) + saved.read_bytes()[8:])
    assert Watched(folder, other).look() == "c"
    (mine := folder / "hosts.new").touch()
    assert Watched(folder).look() == "" and list(folder.iterdir()) == [mine]
