"""Hashes of a page's text, by which equal and nearly equal texts are found."""

from xxhash import xxh3_64_digest, xxh3_128_hexdigest


def text_digest(text: str) -> str:
    return xxh3_128_hexdigest(text.encode(errors="replace"))


def simhash(text: str) -> str:
    """Charikar's simhash: each of the 64 bits is the one that most hashes of the text's shingles have."""
    words = text.lower().encode(errors="replace").split()
    shingles = set(map(b" ".join, zip(words, words[1:], words[2:], strict=False))) or {b" ".join(words)}
    hashes = b"".join(map(xxh3_64_digest, shingles))
    ones = int.from_bytes(b"\1" * len(shingles))
    result = 0
    for place in range(8):
        column = int.from_bytes(hashes[place::8])
        for bit in reversed(range(8)):
            result = result << 1 | (2 * (column >> bit & ones).bit_count() > len(shingles))
    return f"{result:016x}"
