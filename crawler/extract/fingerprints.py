"""The hashes of a page's text that its record carries. Users store them, so their values must never change."""

from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from crawler.extract.shingles import shingles


def text_digest(text: str) -> str:
    return xxh3_128_hexdigest(text.encode(errors="replace"))


def simhash(text: str) -> str:
    """Charikar's simhash: each of the 64 bits is set if it is set in the hashes of most of the text's shingles."""
    total, counts = 0, [0] * 64
    for batch in shingles(text):
        total += len(batch)
        hashes = b"".join(map(xxh3_64_digest, batch))
        # One integer holds the same byte of every hash, so that a bit is counted in all of them at once.
        highest_bits = int.from_bytes(b"\x80" * len(batch))
        for byte in range(8):
            column = int.from_bytes(hashes[byte::8])
            for bit in range(8):
                counts[8 * byte + bit] += (column << bit & highest_bits).bit_count()
    return f"{sum(1 << place for place, count in enumerate(reversed(counts)) if 2 * count > total):016x}"
