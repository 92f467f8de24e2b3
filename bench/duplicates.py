"""Measures `export --dedupe`: what it finds among real pages, and what it costs for millions.

Run `python -m bench.duplicates accuracy --wcxb FOLDER` or `python -m bench.duplicates scale`.
"""

import json
import multiprocessing
import os
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from resiliparse.parse.html import HTMLTree

from bench import nginx
from bench.report import print_table
from crawler.export.duplicate_entries import DIGEST_BYTES, KEY_BYTES, RANK_BYTES
from crawler.export.duplicates import choose, entry, kept_keys
from crawler.extract.fingerprints import simhash, text_digest
from crawler.extract.main_text import main_text
from crawler.extract.similarity import BAND_BYTES, BANDS, SIGNATURE_BYTES, bands_of, nearly_equals, signature, sketch_of
from storage.db.keys import SHARDS

SIMHASH_DISTANCE = 3
LENGTHS = {
    "under 100 words": range(100),
    "100-299": range(100, 300),
    "300-999": range(300, 1000),
    "1,000 and more": range(1000, 2**32),
}
Pair = tuple[str, str]  # the second ranks behind the first
Edit = Callable[[str, random.Random], Pair]
_NOTICE = "This article first appeared on another site and is reprinted here with permission."


@click.group()
def main() -> None:
    pass


def _replace_words(text: str, dice: random.Random) -> Pair:
    words = text.split()
    for place in dice.sample(range(len(words)), max(1, len(words) // 100)):
        words[place] = f"word{dice.randrange(10**6)}"
    return text, " ".join(words)


def _cut_paragraph(text: str, dice: random.Random) -> Pair:
    """A run of 40 words stands for one, so that every text loses as much."""
    words = text.split()
    length = min(40, len(words) // 2)
    start = dice.randrange(len(words) - length + 1)
    return text, " ".join(words[:start] + words[start + length :])


EDITS: dict[str, Edit] = {
    "notice of 3 words": lambda text, _: (text, f"{text} Reprinted with permission."),
    "notice of 13 words": lambda text, _: (text, f"{text} {_NOTICE}"),
    "date line changed": lambda text, _: (f"Updated 3 May 2024\n{text}", f"Updated 17 June 2025\n{text}"),
    "1% of words replaced": _replace_words,
    "paragraph cut": _cut_paragraph,
}


def _as_template(texts: list[str], own_words: int) -> Edit:
    """The text becomes the template of two pages, each with a passage from another text. Both should stay."""
    sources = [words for text in texts if len(words := text.split()) > own_words]

    def passage(dice: random.Random) -> str:
        words = dice.choice(sources)
        start = dice.randrange(len(words) - own_words)
        return " ".join(words[start : start + own_words])

    return lambda text, dice: (f"{passage(dice)}\n{text}", f"{passage(dice)}\n{text}")


@main.command()
@click.option("--wcxb", type=click.Path(exists=True, path_type=Path), help="A split of WCXB, with ground-truth/ in it.")
@click.option("--seed", default=1, help="Of the edits.")
def accuracy(wcxb: Path | None, seed: int) -> None:
    """On Debian's manuals, and on WCXB's pages if they are given."""
    names = {text: name for name, text in _real_texts(wcxb) if text.strip()}
    if not names:
        raise click.ClickException("This needs --wcxb, or Debian's postgresql-doc-15 and python3.11-doc.")
    texts = list(names)
    _print_costs(texts)
    _print_merged_originals(names)
    _print_precision_and_recall(texts, seed)
    _print_merged_shares("Copies found", EDITS, texts, seed)
    templates = {f"{count} words of their own": _as_template(texts, count) for count in (10, 20, 30, 100)}
    _print_merged_shares("Pages with one template merged", templates, texts, seed)


def _real_texts(wcxb: Path | None) -> Iterator[tuple[str, str]]:
    for file in sorted(wcxb.glob("ground-truth/*.json")) if wcxb else []:
        yield f"wcxb/{file.stem}", json.loads(file.read_bytes())["ground_truth"].get("main_content") or ""
    for manual, root in nginx.MANUALS.items():
        for file in sorted(root.rglob("*.html")):
            yield f"{manual}/{file.relative_to(root)}", main_text(HTMLTree.parse(file.read_text()))


def _print_costs(texts: list[str]) -> None:
    words = sum(len(text.split()) for text in texts)
    rows = [[f"{len(texts):,} distinct texts, {words:,} words", "CPU ms for 1,000 words"]]
    for function in text_digest, simhash, signature:
        began = time.process_time()
        for text in texts:
            function(text)
        rows.append([function.__name__, f"{(time.process_time() - began) / words * 1e6:.3f}"])
    print_table(rows)


def _print_merged_originals(names: dict[str, str]) -> None:
    texts = list(names)
    print("\nOriginals that near leaves out, each with the page that stands for it")
    for place in sorted(_left_out(texts)):
        others = (it for it in texts[:place] if abs(len(it) - len(texts[place])) < 2000)
        print(" ", names[texts[place]], next(names[it] for it in others if _near_merges((it, texts[place]))))
    print(f"Originals within {SIMHASH_DISTANCE} bits of simhash")
    for (one, name), (other, other_name) in combinations([(int(simhash(it), 16), names[it]) for it in texts], 2):
        if (one ^ other).bit_count() <= SIMHASH_DISTANCE:
            print(" ", other_name, name)


def _print_precision_and_recall(texts: list[str], seed: int) -> None:
    """All texts in one export, each with one edited copy. An original that is left out counts as a mistake."""
    dice = random.Random(seed)
    originals, copies = zip(*(dice.choice(list(EDITS.values()))(text, dice) for text in texts), strict=True)
    left_out = _left_out([*originals, *copies])
    found = sum(place >= len(texts) for place in left_out)
    print(f"\nWith a copy of each text: precision {found / len(left_out):.2%}, recall {found / len(texts):.1%}")


def _print_merged_shares(title: str, edits: dict[str, Edit], texts: list[str], seed: int) -> None:
    by_length = [[text for text in texts if len(text.split()) in span] for span in LENGTHS.values()]
    rows = [[f"{title}: near / simhash", *LENGTHS], ["pages", *(f"{len(group):,}" for group in by_length)]]
    for name, edit in edits.items():
        dice, row = random.Random(seed), [name]
        for group in by_length:
            pairs = [edit(text, dice) for text in group]
            shares = (sum(map(merges, pairs)) / max(1, len(pairs)) for merges in (_near_merges, _simhash_merges))
            row.append(" / ".join(f"{share:6.1%}" for share in shares))
        rows.append(row)
    print()
    print_table(rows)


def _left_out(texts: list[str]) -> set[int]:
    entries = (entry(place.to_bytes(KEY_BYTES), place, text, near=True) for place, text in enumerate(texts))
    with TemporaryDirectory() as folder:
        choose(entries, Path(folder), near=True)
        return set(range(len(texts))) - set(map(int.from_bytes, kept_keys(Path(folder), 0)))


def _near_merges(pair: Pair) -> bool:
    """As `choose` decides for two pages alone."""
    kept, page = map(signature, pair)
    return bool(set(bands_of(kept)) & set(bands_of(page))) and nearly_equals(sketch_of(page), sketch_of(kept))


def _simhash_merges(pair: Pair) -> bool:
    return (int(simhash(pair[0]), 16) ^ int(simhash(pair[1]), 16)).bit_count() <= SIMHASH_DISTANCE


@main.command()
@click.option("--pages", default=10_000_000, type=click.IntRange(1))
@click.option("--mode", "modes", multiple=True, default=["text", "near"], type=click.Choice(["text", "near"]))
def scale(pages: int, modes: list[str]) -> None:
    """On generated entries. The temporary files go where TMPDIR says."""
    rows = [[f"{pages:,} pages", "left out", "peak RSS MB", "CPU s", "wall s", "peak disk MB", "bytes a page"]]
    for mode in modes:
        with TemporaryDirectory() as name, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pid, disk = pool.submit(os.getpid).result(), 0
            result = pool.submit(_measure, pages, Path(name), mode == "near")
            while not wait([result], 0.1).done:
                disk = max(disk, _disk_bytes(pid, Path(name)))
            rows.append([mode, *(f"{it:,.0f}" for it in (*result.result(), disk / 1e6, disk / pages))])
    print_table(rows)


def _measure(pages: int, folder: Path, near: bool) -> tuple[int, float, float, float]:
    """The times leave out the making of the entries."""
    began: list[float] = []

    def entries() -> Iterator[bytes]:
        yield from _generated_entries(pages, near)
        began.extend([time.process_time(), time.monotonic()])

    left_out = choose(entries(), folder, near=near)
    assert left_out + sum(1 for shard in range(SHARDS) for _ in kept_keys(folder, shard)) == pages
    peak_kib = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return left_out, int(peak_kib) * 1024 / 1e6, time.process_time() - began[0], time.monotonic() - began[1]


def _generated_entries(pages: int, near: bool) -> Iterator[bytes]:
    """A tenth each: one text, one template, copies of other pages, and near copies. The rest are unrelated."""
    dice = random.Random(1)

    def new_text() -> tuple[bytes, bytes, list[bytes]]:
        sketch = (1000).to_bytes(4) + dice.randbytes(SIGNATURE_BYTES - 4 - BANDS * BAND_BYTES)
        return dice.randbytes(DIGEST_BYTES), sketch, [dice.randbytes(BAND_BYTES) for _ in range(BANDS)]

    def with_bands_of(text: tuple[bytes, bytes, list[bytes]], own: list[bytes], share: float) -> list[bytes]:
        return [theirs if dice.random() < share else ours for theirs, ours in zip(text[2], own, strict=True)]

    common, template, original = new_text(), new_text(), new_text()
    for number in range(pages):
        digest, sketch, bands = new_text()
        match number % 10:
            case 0:
                digest, sketch, bands = common
            case 1:
                bands = with_bands_of(template, bands, 0.5)
            case 2:
                digest, sketch, bands = original
            case 3:
                sketch, bands = original[1], with_bands_of(original, bands, 0.9)
            case _:
                original = digest, sketch, bands
        start = digest + dice.randrange(100).to_bytes(RANK_BYTES) + dice.randbytes(KEY_BYTES)
        yield start + sketch + b"".join(bands) if near else start


def _disk_bytes(pid: int, folder: Path) -> int:
    """Of the files in the folder, and of those without a name that the process has open there."""
    sizes = {}
    for path in [*Path(f"/proc/{pid}/fd").iterdir(), *folder.iterdir()]:
        with suppress(FileNotFoundError):
            if path.resolve().is_relative_to(folder.resolve()):
                status = path.stat()
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


if __name__ == "__main__":
    main()
