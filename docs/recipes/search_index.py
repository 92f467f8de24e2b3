"""A full-text index of a crawl in SQLite, kept up to date from `sitewalk export --changes` and ranked by links.

The cursor lives in the database and is committed with the pages, so a kill at any moment leaves the two in step.
"""

import argparse
import json
import signal
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

# FTS5 finds a row quickly only by its rowid, so `urls` gives each URL one.
PAGES = "fts5 (title, text, anchors, tokenize = 'porter unicode61')"
SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, pagerank REAL NOT NULL DEFAULT 1);
CREATE VIRTUAL TABLE IF NOT EXISTS pages USING {PAGES};
CREATE TABLE IF NOT EXISTS position (id INTEGER PRIMARY KEY CHECK (id = 1), cursor BLOB NOT NULL);
"""
# For an index that was made without links.
UPGRADE = f"""
BEGIN IMMEDIATE;
ALTER TABLE urls ADD pagerank REAL NOT NULL DEFAULT 1;
ALTER TABLE pages RENAME TO old_pages;
CREATE VIRTUAL TABLE pages USING {PAGES};
INSERT INTO pages (rowid, title, text) SELECT rowid, title, text FROM old_pages;
DROP TABLE old_pages;
COMMIT;
"""
ADD_LINK = """
INSERT OR IGNORE INTO links SELECT target.id, source.id, :text FROM urls AS source, urls AS target
WHERE source.url = :from AND target.url = :to AND source.id != target.id
"""
# A page that nobody links to has 0.15, and the average page has up to 1.
PAGERANK_ROUND = """
UPDATE urls SET pagerank = 0.15 + 0.85 * (
    SELECT total(share) FROM edges JOIN shares ON shares.id = edges.source WHERE edges.target = urls.id
)
"""
PAGERANK_ROUNDS = 15
MAX_ANCHOR_TEXTS = 100  # of a page; the most common ones
UNENDORSED = {"nofollow", "ugc", "sponsored"}
# bm25 is below 0, and lower for a better match. PageRank multiplies it by at most 3.
SEARCH = """
SELECT url, title, snippet(pages, 1, '[', ']', '...', 16) FROM pages JOIN urls ON urls.id = pages.rowid
WHERE pages MATCH ? ORDER BY bm25(pages, 10.0, 1.0, 5.0) * (1 + 2 * pagerank / (pagerank + 1)) LIMIT 10
"""


def connect(index: Path) -> sqlite3.Connection:
    database = sqlite3.connect(index)
    if [name for (name,) in database.execute("SELECT name FROM pragma_table_info('urls')")] == ["id", "url"]:
        database.executescript(UPGRADE)
    return database


def update(index: Path, crawl: str | None, with_links: bool) -> None:
    with closing(connect(index)) as database, tempfile.TemporaryDirectory() as folder:
        database.executescript(SCHEMA)
        database.execute("BEGIN IMMEDIATE")  # which also keeps a second update out
        cursor = Path(folder, "cursor")
        for (kept,) in database.execute("SELECT cursor FROM position"):
            cursor.write_bytes(kept)
        changes = export(crawl, "--fields", "change,url,title,text", "--changes", str(cursor))
        counts = Counter(apply(database, record) for record in changes)
        database.execute("REPLACE INTO position VALUES (1, ?)", [cursor.read_bytes()])
        if with_links:
            apply_links(database, export(crawl, "--links"))
        database.commit()
    print(f"{counts['added']} added, {counts['replaced']} replaced, {counts['removed']} removed.")


def export(crawl: str | None, *flags: str) -> Iterator[dict[str, Any]]:
    command = ["sitewalk", "export", "--unique", "--purpose", "search", *flags, *(["--dir", crawl] if crawl else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        yield from (json.loads(line) for line in process.stdout or () if line.endswith(b"\n"))  # else it was killed
    if process.returncode:
        sys.exit("The export failed, so the index is as it was; mend the cause and update again.")


def apply(database: sqlite3.Connection, record: dict[str, Any]) -> str:
    """Says what it did. The export may repeat a page, or delete one that the index never had."""
    known = database.execute("SELECT id FROM urls WHERE url = ?", [record["url"]]).fetchone()
    if record["change"] == "deleted":
        if known:
            database.execute("DELETE FROM pages WHERE rowid = ?", known)
            database.execute("DELETE FROM urls WHERE id = ?", known)
        return "removed" if known else "nothing"
    if known:
        database.execute(
            "UPDATE pages SET title = ?, text = ? WHERE rowid = ?", [record["title"], record["text"], *known]
        )
        return "replaced"
    row = database.execute("INSERT INTO urls (url) VALUES (?)", [record["url"]]).lastrowid
    database.execute("INSERT INTO pages (rowid, title, text) VALUES (?, ?, ?)", [row, record["title"], record["text"]])
    return "added"


def apply_links(database: sqlite3.Connection, links: Iterator[dict[str, Any]]) -> None:
    """Gives each page the texts of the links that lead to it, and its PageRank."""
    database.execute("CREATE TEMP TABLE links (target, source, text, PRIMARY KEY (target, source, text)) WITHOUT ROWID")
    database.executemany(ADD_LINK, (link for link in links if UNENDORSED.isdisjoint(link["rel"])))
    common = "SELECT text FROM links WHERE target = ? GROUP BY text ORDER BY count(*) DESC, text LIMIT ?"
    for (page,) in database.execute("SELECT id FROM urls"):
        anchors = "\n".join(text for (text,) in database.execute(common, [page, MAX_ANCHOR_TEXTS]))
        database.execute("UPDATE pages SET anchors = ? WHERE rowid = ? AND anchors IS NOT ?", [anchors, page, anchors])

    database.execute("CREATE TEMP TABLE edges (target INT, source INT, PRIMARY KEY (target, source)) WITHOUT ROWID")
    database.execute("INSERT INTO edges SELECT DISTINCT target, source FROM links")
    database.execute("CREATE TEMP TABLE shares (id INTEGER PRIMARY KEY, targets, share)")
    database.execute("INSERT INTO shares SELECT source, count(*), 0 FROM edges GROUP BY source")
    for _ in range(PAGERANK_ROUNDS):
        database.execute("UPDATE shares SET share = (SELECT pagerank FROM urls WHERE urls.id = shares.id) / targets")
        database.execute(PAGERANK_ROUND)


def search(index: Path, query: str) -> None:
    if not index.exists():
        sys.exit(f"There is no index in {one_line(str(index))}; run `update` first, or name another with --index.")
    # Between quotes, nothing is FTS5's syntax.
    words = " ".join('"' + word.replace('"', '""') + '"' for word in one_line(query).split())
    with closing(connect(index)) as database:
        hits = database.execute(SEARCH, [words or '""']).fetchall()
    for url, title, snippet in hits:
        print(one_line(title or url), one_line(url), one_line(snippet), sep="\n  ")
    if not hits:
        print("No page has all of these words.", file=sys.stderr)


def one_line(text: str) -> str:
    """Without the control characters by which a page or a query could steer the terminal."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep a full-text index of a crawl, and search it.")
    parser.add_argument("--index", type=Path, default=Path("search.db"), help="default: search.db")
    commands = parser.add_subparsers(dest="command", required=True)
    updating = commands.add_parser("update")
    updating.add_argument("--dir", help="the crawl directory, as for sitewalk")
    updating.add_argument("--no-links", action="store_true", help="keep the anchor texts and ranks as they are")
    commands.add_parser("search", prefix_chars="\0", add_help=False).add_argument("words", nargs="*")  # "-x" is a word
    arguments = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # to end quietly after `| head`
    try:
        if arguments.command == "update":
            update(arguments.index, arguments.dir, not arguments.no_links)
        else:
            search(arguments.index, " ".join(arguments.words))
    except FileNotFoundError:
        sys.exit("sitewalk is not on the PATH; run `pipx install .` or `. .venv/bin/activate` in its checkout.")
    except sqlite3.Error as error:
        sys.exit(f"Cannot use the index ({error}); let any other update finish, or name another file with --index.")
    except KeyboardInterrupt:
        sys.exit("Interrupted; the index is as it was.")


if __name__ == "__main__":
    main()
