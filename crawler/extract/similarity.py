"""Whether one text nearly equals another, judged from small signatures of the two.

A signature has two parts. Its MinHash bands find the pairs worth comparing: similar texts are likely to share a band.
Its odd sketches (Mitzenmacher, Pagh and Pham) count the words and shingles in which two texts differ. MinHash alone
only estimates their share, and cannot tell a copy from a page with a long template and a short text of its own.
"""

import math
import struct
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from xxhash import xxh3_64_intdigest, xxh32_digest

from crawler.extract.shingles import SHINGLE_WORDS, shingles, words

LEAST_WORDS = 50
MOST_LOST_WORDS = 16  # as of a notice
UNREPLACEABLE_WORDS = 100  # in a shorter text any word may be the one that matters, such as a product's colour
WORDS_FOR_EACH_REPLACED = 40  # beyond those
MOST_REPLACED_WORDS = 12  # if each page has a longer passage that the other lacks, each has content of its own
WORDS_FOR_EACH_SCATTERED = 60
WORDS_FOR_EACH_DIFFERENT = 10
MOST_DIFFERENT_WORDS = 100  # the sketches count larger differences too roughly

BANDS, BAND_BYTES = 8, 4
_BAND_ROWS = 8
_SKETCH_BITS = 512
_SKETCH = struct.Struct(f">I{_SKETCH_BITS // 8}s{_SKETCH_BITS // 8}s")
SIGNATURE_BYTES = _SKETCH.size + BANDS * BAND_BYTES
NO_SIGNATURE = bytes(SIGNATURE_BYTES)


class Sketch(NamedTuple):
    length: int  # in words
    words: int
    shingles: int


def signature(text: str) -> bytes:
    """NO_SIGNATURE if the text has too few distinct shingles to be judged: it is short, or a table of a few values."""
    shingle_hashes = _hashes(shingles(text))
    shingle_counts = _counts(shingle_hashes)
    if len(shingle_counts) < LEAST_WORDS:
        return NO_SIGNATURE
    word_counts = _counts(_hashes(words(text)))
    sketch = _SKETCH.pack(word_counts.total(), _odd_sketch(word_counts), _odd_sketch(shingle_counts))
    return sketch + _minhash_bands(shingle_hashes)


def bands_of(signature: bytes) -> list[bytes]:
    """Each begins with its number, since only bands of the same number are comparable."""
    if signature == NO_SIGNATURE:
        return []
    starts = range(_SKETCH.size, SIGNATURE_BYTES, BAND_BYTES)
    return [number.to_bytes() + signature[start : start + BAND_BYTES] for number, start in enumerate(starts)]


def sketch_of(signature: bytes) -> Sketch:
    length, of_words, of_shingles = _SKETCH.unpack_from(signature)
    return Sketch(length, int.from_bytes(of_words), int.from_bytes(of_shingles))


def nearly_equals(page: Sketch, kept: Sketch) -> bool:
    """It is stricter with the words that only `page` has, since those are lost if it is left out."""
    different_words = _DIFFERENCES[(page.words ^ kept.words).bit_count()]
    if different_words > MOST_DIFFERENT_WORDS or different_words * WORDS_FOR_EACH_DIFFERENT > page.length:
        return False
    different_shingles = _DIFFERENCES[(page.shingles ^ kept.shingles).bit_count()]
    # The differences are the lost plus the gained, and the surplus is the lost minus the gained.
    surplus = page.length - kept.length
    lost_words, lost_shingles = (different_words + surplus) / 2, (different_shingles + surplus) / 2
    replaced_words = min(lost_words, different_words - lost_words)
    # A word changed by itself changes all its shingles. In a passage, each word changes one.
    is_scattered = lost_shingles > (SHINGLE_WORDS - 1) * lost_words
    scattered = page.length // WORDS_FOR_EACH_SCATTERED if is_scattered else 0
    most_lost = max(scattered, min(MOST_LOST_WORDS, page.length // WORDS_FOR_EACH_DIFFERENT))
    most_replaced = min(
        max(scattered, MOST_REPLACED_WORDS), max(0, page.length - UNREPLACEABLE_WORDS) // WORDS_FOR_EACH_REPLACED
    )
    is_in_same_order = lost_shingles <= SHINGLE_WORDS * most_lost
    return lost_words <= most_lost and replaced_words <= most_replaced and is_in_same_order


def _hashes(batches: Iterable[list[bytes]]) -> Sequence[int]:
    return array("Q", map(xxh3_64_intdigest, chain.from_iterable(batches)))


def _counts(hashes: Iterable[int]) -> Counter[int]:
    """By the last 16 bits of each hash, to bound the memory."""
    return Counter(value & 0xFFFF for value in hashes)


def _odd_sketch(counts: Counter[int]) -> bytes:
    """Each item flips one bit, so what two texts share cancels out in the XOR of their sketches."""
    bits = 0
    for value, count in counts.items():
        while count:  # each repeat flips another bit, or it would undo the last flip
            bits ^= 1 << (value + count) % _SKETCH_BITS
            count -= 1
    return bits.to_bytes(_SKETCH_BITS // 8)


def _differences(unequal_bits: int) -> float:
    """How many items differ. They are more than the bits, since two items that flip the same bit hide each other."""
    if 2 * unequal_bits >= _SKETCH_BITS:
        return math.inf
    return round(-_SKETCH_BITS / 2 * math.log(1 - 2 * unequal_bits / _SKETCH_BITS))


_DIFFERENCES = [_differences(bits) for bits in range(_SKETCH_BITS + 1)]


def _minhash_bands(hashes: Iterable[int]) -> bytes:
    """By one permutation hashing: each hash falls into one of the rows, which keeps its least."""
    rows = BANDS * _BAND_ROWS
    least = [2**64 - 1] * rows
    for value in hashes:
        if value < least[value % rows]:
            least[value % rows] = value
    return b"".join(xxh32_digest(struct.pack(f">{_BAND_ROWS}Q", *least[band::BANDS])) for band in range(BANDS))
