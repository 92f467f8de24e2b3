"""A hash of each record that `export --text --changes` has delivered, kept in a folder beside the cursor.

The crawl keeps only a page's latest body, so nothing else can show that a new body has the same text.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from crawler.errors import CommandError
from crawler.json_lines import json_line
from crawler.web.clocks import ages_in
from crawler.web.urls import origin_of
from storage.db.encoding import pack
from storage.db.environment import Environment, Transaction, put_all
from storage.db.keys import page_key
from storage.errors import DamagedFile, StorageError
from storage.files import DATA_FILE
from storage.pages.bodies import digest_of

_TABLE = "hashes"  # site, URL: the hash of its record
_POSITIONS = b"positions"  # of the cursor that the hashes belong to. An export that is under way has removed them.
_OF_THE_FETCH = {"change", "fetched_at", "checked_at", "headers", "digest", "duplicate_of", "address"}
_OF_THE_TEXT = {"text_digest", "simhash", "detected_language"}
_RECORDS_PER_COMMIT = 5000


def folder_of(cursor: Path) -> Path:
    return cursor.with_name(cursor.name + ".hashes")


@contextmanager
def advancing(folder: Path, since: list[int] | None, until: list[int], *, was_cut_short: bool) -> Iterator[None]:
    """Hashes that do not belong to the cursor's position are dropped, since the reader may hold other records."""
    if folder.exists() and not (folder.is_dir() and {it.name for it in folder.iterdir()} <= {DATA_FILE, "lock.mdb"}):
        raise CommandError(f"{folder} is in the way of this cursor's hashes; move it, or name another cursor.")
    try:
        with closing(_open(folder)) as hashes:
            kept = hashes.write(lambda it: it.pop(_POSITIONS, db=hashes.tables[_TABLE]))
            hashes.sync()
    except StorageError:
        kept = None
    if was_cut_short or kept != pack(since):
        shutil.rmtree(folder, ignore_errors=True)
        _open(folder).close()
    yield
    with closing(_open(folder)) as hashes:
        hashes.write(lambda it: it.put(_POSITIONS, pack(until), db=hashes.tables[_TABLE]))
        hashes.sync()


def without_repeats(folder: Path, records: Iterable[tuple[dict[str, Any], bytes]]) -> Iterator[dict[str, Any]]:
    """All deletions, and the records that differ from the last that was delivered for their URL. Each has its body."""
    changed: dict[bytes, bytes | None] = {}
    with _own_damage(folder), closing(_open(folder)) as hashes:
        table = hashes.tables[_TABLE]

        def save(transaction: Transaction) -> None:
            put_all(transaction, table, dict(sorted(changed.items())))

        for record, body in records:
            key = page_key(origin_of(record["url"]).site, record["url"])
            new = None if record["change"] == "deleted" else _hash(record, body)
            if new is None or new != changed.get(key, hashes.get(table, key)):
                changed[key] = new
                yield record
            if len(changed) >= _RECORDS_PER_COMMIT:
                hashes.write(save)
                changed.clear()
        hashes.write(save)


@contextmanager
def _own_damage(folder: Path) -> Iterator[None]:
    """It is no part of the crawl, so `check --repair` is not the cure."""
    try:
        yield
    except DamagedFile as error:
        if folder / DATA_FILE not in error.causes:
            raise
        raise CommandError(f"{folder} is damaged; run the export again, which makes it anew.") from None


def _open(folder: Path) -> Environment:
    return Environment(folder, (_TABLE,), writable=True)


def _hash(record: dict[str, Any], body: bytes) -> bytes:
    ignored = _OF_THE_FETCH | _OF_THE_TEXT if "text" in record else _OF_THE_FETCH
    compared = {name: value for name, value in record.items() if name not in ignored}
    ages = sorted(ages_in(body), reverse=True)  # which grow by themselves
    age = re.compile(rf"(?<![\w.,])(?:{'|'.join(map(re.escape, ages))})(?!\w)")
    without_ages = partial(age.sub, "") if ages else str
    if "text" in record:
        compared["text"] = without_ages(record["text"])
    if "links" in record:
        links = ((it["url"], without_ages(it["text"]), it["nofollow"], *it["rel"]) for it in record["links"])
        compared["links"] = list(dict.fromkeys(links))
    return digest_of(json_line(compared))
