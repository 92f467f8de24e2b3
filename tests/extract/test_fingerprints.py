import random
import tracemalloc
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest

from crawler.extract.fingerprints import simhash, text_digest
from crawler.extract.shingles import shingles
from crawler.extract.similarity import signature


def distance(one, other):
    return (int(simhash(one), 16) ^ int(simhash(other), 16)).bit_count()


@pytest.mark.parametrize(
    ("text", "digest", "similarity_hash"),
    [
        ("", "99aa06d3014798d86001c324468d497f", "0000000000000000"),
        ("Two words", "6aab5efd5f556c19702680d5c6591f09", "c6a748cef3b57855"),
        ("The quick brown fox jumps over the lazy dog.", "d06a8295313e6a153ff8e02db829c73c", "75a549cbc0cd9909"),
        ("Größe\xa0und ÄRGER, Привет мир", "0bebe634447c5641bcce714a7c37506e", "0b98349e6283e5cf"),
        ("吾輩は猫である。ภาษาไทย 𠀋", "f56aa1a42fbed717b51a6a4c22b060b1", "421652f902599a7b"),
        ("a lone \ud800 surrogate", "e647c841b6d692499cff6d3d1ea6ed8c", "81402d00510d8284"),
    ],
)
def test_the_values_never_change(text, digest, similarity_hash):
    assert (text_digest(text), simhash(text)) == (digest, similarity_hash)


@settings(max_examples=20)
@given(st.lists(st.sampled_from(["a", "b", "c", "é", "d."]), min_size=3, max_size=30))
def test_each_bit_of_simhash_is_that_of_most_shingles(words):
    hashes = [xxh3_64_intdigest(" ".join(words[at : at + 3]).encode()) for at in range(len(words) - 2)]
    majority = [2 * sum(it >> bit & 1 for it in hashes) > len(hashes) for bit in range(64)]
    assert int(simhash(" ".join(words)), 16) == sum(is_set << bit for bit, is_set in enumerate(majority))


def test_only_the_digest_sees_spacing_and_capitals():
    one, other = "One two three four", " one\ttwo\xa0three\n\nFOUR"
    assert simhash(one) == simhash(other) and text_digest(one) != text_digest(other)


@pytest.mark.parametrize("first", "一あก")
def test_simhash_of_a_script_without_spaces_survives_an_insertion(first):
    dice = random.Random(1)
    text, other = ("".join(chr(ord(first) + dice.randrange(40)) for _ in range(1000)) for _ in range(2))
    assert distance(text, first + text) <= 3 and distance(text, other) > 16


def test_a_long_text_has_the_same_shingles_across_its_batches():
    words = [f"{number:0100}" for number in range(1000)]
    batches = list(shingles(" ".join(words[:500]) + " " * 70_000 + " ".join(words[500:])))
    assert len(batches) > 2
    assert list(chain(*batches)) == [" ".join(words[at : at + 3]).encode() for at in range(998)]


@pytest.mark.parametrize("function", [simhash, signature])
def test_a_long_text_is_never_copied_whole(function):
    text = ("x" * 999 + " ") * 2000
    tracemalloc.start()
    try:
        function(text)
        assert tracemalloc.get_traced_memory()[1] < len(text) / 2
    finally:
        tracemalloc.stop()
