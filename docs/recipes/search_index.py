"""A full-text index of a crawl in SQLite, kept up to date from `sitewalk export --changes`.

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
from contextlib import closing
from pathlib import Path
from typing import Any

# FTS5 finds a row quickly only by its rowid, so `urls` gives each URL one.
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE);
CREATE VIRTUAL TABLE IF NOT EXISTS pages USING fts5 (title, text, tokenize = 'porter unicode61');
CREATE TABLE IF NOT EXISTS position (id INTEGER PRIMARY KEY CHECK (id = 1), cursor BLOB NOT NULL);
"""
SEARCH = """
SELECT url, title, snippet(pages, 1, '[', ']', '...', 16) FROM pages JOIN urls ON urls.id = pages.rowid
WHERE pages MATCH ? ORDER BY bm25(pages, 10.0, 1.0) LIMIT 10
"""


def update(index: Path, crawl: str | None) -> None:
    counts = Counter[str]()
    with closing(sqlite3.connect(index)) as database, tempfile.TemporaryDirectory() as folder:
        database.executescript(SCHEMA)
        database.execute("BEGIN IMMEDIATE")  # which also keeps a second update out
        cursor = Path(folder, "cursor")
        for (kept,) in database.execute("SELECT cursor FROM position"):
            cursor.write_bytes(kept)
        command = ["sitewalk", "export", "--text", "--unique", "--purpose", "search", "--changes", str(cursor)]
        with subprocess.Popen(command + (["--dir", crawl] if crawl else []), stdout=subprocess.PIPE) as export:
            for line in export.stdout or ():
                if line.endswith(b"\n"):  # else the export was killed
                    counts[apply(database, json.loads(line))] += 1
        if export.returncode:
            sys.exit("The export failed, so the index is as it was; mend the cause and update again.")
        database.execute("REPLACE INTO position VALUES (1, ?)", [cursor.read_bytes()])
        database.commit()
    print(f"{counts['added']} added, {counts['replaced']} replaced, {counts['removed']} removed.")


def apply(database: sqlite3.Connection, record: dict[str, Any]) -> str:
    """Says what it did. The export may repeat a page, or delete one that the index never had."""
    known = database.execute("SELECT id FROM urls WHERE url = ?", [record["url"]]).fetchone()
    if known:
        database.execute("DELETE FROM pages WHERE rowid = ?", known)
        database.execute("DELETE FROM urls WHERE id = ?", known)
    if record["change"] == "deleted":
        return "removed" if known else "nothing"
    row = database.execute("INSERT INTO urls (url) VALUES (?)", [record["url"]]).lastrowid
    database.execute("INSERT INTO pages (rowid, title, text) VALUES (?, ?, ?)", [row, record["title"], record["text"]])
    return "replaced" if known else "added"


def search(index: Path, query: str) -> None:
    if not index.exists():
        sys.exit(f"There is no index in {one_line(str(index))}; run `update` first, or name another with --index.")
    # Between quotes, nothing is FTS5's syntax.
    words = " ".join('"' + word.replace('"', '""') + '"' for word in one_line(query).split())
    with closing(sqlite3.connect(index)) as database:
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
    commands.add_parser("update").add_argument("--dir", help="the crawl directory, as for sitewalk")
    commands.add_parser("search", prefix_chars="\0", add_help=False).add_argument("words", nargs="*")  # "-x" is a word
    arguments = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # to end quietly after `| head`
    try:
        if arguments.command == "update":
            update(arguments.index, arguments.dir)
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
