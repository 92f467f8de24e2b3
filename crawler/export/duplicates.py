"""Chooses one page for each text, or for each group of nearly equal texts, by sorting on disk."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

from crawler.export.duplicate_entries import DIGEST, DIGEST_BYTES, KEY, KEY_BYTES, RANK_BYTES, EntryFile
from crawler.export.external_sort import external_sort
from crawler.export.near_duplicates import leave_out_near_duplicates
from crawler.extract.fingerprints import text_digest
from crawler.extract.similarity import signature
from storage.db.keys import SHARDS

_NO_TEXT = bytes(DIGEST_BYTES)  # images, redirects and the like, which are not duplicates of each other
_NUMBER_BYTES = 4


def entry(key: bytes, rank: int, text: str, *, near: bool) -> bytes:
    """Of a fixed size for each value of `near`. Of duplicates the lowest rank is kept, then the lowest key."""
    digest = bytes.fromhex(text_digest(text)) if text.strip() else _NO_TEXT
    return digest + rank.to_bytes(RANK_BYTES) + key + (signature(text) if near else b"")


def choose(entries: Iterable[bytes], folder: Path, *, near: bool) -> int:
    """Writes the keys to keep into an empty folder, and returns how many pages it left out.

    Each item is one or more whole entries. Their order does not change the result.
    """
    with TemporaryFile(dir=folder) as file:
        pages = EntryFile(file, entries, near=near)
        _leave_out_equal_texts(pages, folder)
        if near:
            leave_out_near_duplicates(pages, folder)
        _write_kept_keys(pages, folder)
        return pages.count_left_out()


def kept_keys(folder: Path, shard: int) -> Iterator[bytes]:
    """After `choose`, in any process. They are sorted."""
    with _keys_path(folder, shard).open("rb") as file:
        while key := file.read(KEY_BYTES):
            yield key


def _leave_out_equal_texts(pages: EntryFile, folder: Path) -> None:
    numbered = (it[: KEY.stop] + page.to_bytes(_NUMBER_BYTES) for page, it in pages.kept() if it[DIGEST] != _NO_TEXT)
    last_digest = None
    for record in external_sort(numbered, KEY.stop + _NUMBER_BYTES, folder):
        if record[DIGEST] == last_digest:
            pages.leave_out(int.from_bytes(record[KEY.stop :]))
        last_digest = record[DIGEST]


def _write_kept_keys(pages: EntryFile, folder: Path) -> None:
    with ExitStack() as cleanup:
        files = [cleanup.enter_context(_keys_path(folder, shard).open("wb")) for shard in range(SHARDS)]
        for key in external_sort((it[KEY] for _, it in pages.kept()), KEY_BYTES, folder):
            files[key[0] % SHARDS].write(key)


def _keys_path(folder: Path, shard: int) -> Path:
    return folder / f"kept-{shard}"
