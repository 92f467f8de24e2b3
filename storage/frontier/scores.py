"""A plug-in's score as a part of a key. Whatever has no score stands where a score of 0 would."""

import struct

_MAGNITUDE = 2**63 - 1  # a float's bits but for its sign


def highest_first(score: float) -> bytes:
    """Eight bytes that sort in the reverse order of the scores. IEEE 754 orders magnitudes as it does integers."""
    bits = int.from_bytes(struct.pack(">d", score))
    return (bits ^ _MAGNITUDE if bits <= _MAGNITUDE else bits).to_bytes(8)


def is_higher(score: float | None, other: float | None) -> bool:
    """Any score replaces none."""
    return score is not None and (other is None or score > other)
