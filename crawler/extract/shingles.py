"""A text as its shingles: the overlapping runs of a few words.

Exported hashes depend on every detail here, so none may rest on Unicode's tables, which change with Python's version.
"""

import re
from collections.abc import Iterator

SHINGLE_WORDS = 3
# Thai, Lao, Tibetan, Myanmar, Khmer, Japanese and Chinese have no spaces, so each character counts as a word.
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u3000-\u312f\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff"
_UNSPACED_CHARACTER = re.compile(f"([{_UNSPACED}])")
_PIECE = re.compile(rf".{{1,32768}}[^\s\xa0{_UNSPACED}]*", re.ASCII | re.DOTALL)  # ends between two words


def words(text: str) -> Iterator[list[bytes]]:
    """In batches, to bound the memory. Punctuation stays, since it may be all that tells `a < b` from `a > b`."""
    for match in _PIECE.finditer(text):
        piece = match[0]
        if not piece.isascii():
            piece = " ".join(_UNSPACED_CHARACTER.split(piece.replace("\xa0", " ")))
        yield piece.encode(errors="replace").lower().split()


def shingles(text: str) -> Iterator[list[bytes]]:
    """In batches, with repeats. A text too short for one shingle is one itself."""
    run: list[bytes] = []
    is_too_short = True
    for batch in words(text):
        run = run[1 - SHINGLE_WORDS :] + batch
        if len(run) >= SHINGLE_WORDS:
            is_too_short = False
            yield list(map(b" ".join, zip(*(run[start:] for start in range(SHINGLE_WORDS)), strict=False)))
    if is_too_short and run:
        yield [b" ".join(run)]
