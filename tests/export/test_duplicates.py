import errno
import os
import random
import resource
from functools import cache
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.export import external_sort, near_duplicates
from crawler.export.duplicates import choose, entry, kept_keys
from crawler.extract.similarity import nearly_equals, signature, sketch_of
from storage.db.keys import SHARDS

NOTICE = " Reprinted with permission."
both_modes = pytest.mark.parametrize("near", [False, True])


@pytest.fixture(autouse=True)
def tiny_memory(monkeypatch):
    """So that every sort merges several runs, and reads each in several parts."""
    monkeypatch.setattr(external_sort, "RUN_RECORDS", 5)
    monkeypatch.setattr(external_sort, "MERGE_BYTES", 200)


@cache
def prose(seed, words):
    return random.Random(seed).randbytes(3 * words).hex(" ", 3)


def key_of(place):
    return blake2b(place.to_bytes(4), digest_size=24).digest()


def entries_of(texts, near=True):
    return [entry(key_of(place), place, text, near=near) for place, text in enumerate(texts)]


def chosen(entries, near=True):
    """The places of the kept pages."""
    with TemporaryDirectory() as name:
        left_out = choose([b"".join(entries[:3]), *entries[3:]], Path(name), near=near)
        shards = [list(kept_keys(Path(name), shard)) for shard in range(SHARDS)]
    keys = [key for keys in shards for key in keys]
    assert shards == [sorted(key for key in keys if key[0] % SHARDS == shard) for shard in range(SHARDS)]
    assert left_out + len(keys) == len(entries)
    return [place for place in range(len(entries)) if key_of(place) in keys]


def kept(*texts, near=True):
    return chosen(entries_of(texts, near), near)


@both_modes
def test_no_pages(near):
    assert kept(near=near) == []


@both_modes
def test_the_lowest_rank_is_kept_and_then_the_lowest_key(near):
    ranks = [2**32 - 1, 256, 1, 1, 1, 2]
    texts = [f"{prose(1, 200)} {place if near else ''}" for place in range(6)]
    entries = [entry(key_of(place), ranks[place], texts[place], near=near) for place in range(6)]
    assert chosen(entries, near) == chosen(entries[::-1], near) == [min(2, 3, 4, key=key_of)]


@both_modes
def test_pages_without_text_are_not_duplicates(near):
    assert kept("", "", "\n", "\n", "a", "a", near=near) == [0, 1, 2, 3, 4]


def test_only_near_finds_a_reprint():
    texts = [prose(seed, 600) + more for more in ("", NOTICE) for seed in range(10)]
    assert kept(*texts) == list(range(10)) and kept(*texts, near=False) == list(range(20))


def test_a_reprint_is_found_in_a_script_without_spaces():
    text, other = ("".join(map(chr, random.Random(seed).choices(range(0x4E00, 0x5000), k=600))) for seed in (1, 2))
    assert kept(text, "转载" + text, other) == [0, 2]


def test_a_short_text_is_found_under_a_notice():
    assert kept(prose(1, 80), prose(1, 80) + NOTICE) == [0]


@pytest.mark.parametrize("length", [800, 3000])
def test_scattered_changes_are_found(length):
    words = prose(1, length).split()
    assert kept(" ".join(words), " ".join(it if at % 100 else "other" for at, it in enumerate(words))) == [0]


def test_a_shortened_copy_is_left_out_but_does_not_replace_the_whole():
    short, whole = prose(1, 900), f"{prose(1, 900)} {prose(2, 40)}"
    assert kept(whole, short) == [0] and kept(short, whole) == [0, 1]


@pytest.mark.parametrize("words", [2, 60, 130])
def test_short_pages_that_differ_in_a_word_stay(words):
    assert kept(*(f"{prose(1, words)} {name}" for name in ("red", "green", "blue"))) == [0, 1, 2]


@pytest.mark.parametrize("template", [300, 5000])
def test_pages_with_one_template_and_their_own_content_stay(template):
    assert kept(*(f"{prose(seed, 25)} {prose(9, template)}" for seed in range(3))) == [0, 1, 2]


def test_tables_of_the_same_few_values_stay():
    assert kept(*(" ".join(random.Random(seed).sample(["yes", "no"] * 500, 1000)) for seed in range(3))) == [0, 1, 2]


def test_a_page_is_not_left_out_for_one_that_is_itself_left_out():
    first, second, third = (f"{prose(1, 1000)} {prose(2, words)}" for words in (0, 12, 24))
    assert kept(second, third) == [0] and kept(first, second, third) == [0, 2]


def test_a_template_does_not_make_each_page_meet_all_others(monkeypatch):
    compared = []
    monkeypatch.setattr(near_duplicates, "KEPT_IN_A_BUCKET", 1)
    monkeypatch.setattr(near_duplicates, "nearly_equals", lambda *pair: compared.append(pair) or nearly_equals(*pair))
    texts = [f"{prose(seed, 30)} {prose(99, 300)}" for seed in range(40)]
    assert kept(*texts, texts[-1] + NOTICE) == list(range(40))
    assert len(compared) <= 8 * 41


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 6)), max_size=8), st.randoms(use_true_random=True))
def test_each_page_left_out_nearly_equals_a_better_kept_one_whatever_the_order(pages, dice):
    texts = [f"{prose(seed, 200)} {prose(9, more)}" for seed, more in pages]
    entries, sketches = entries_of(texts), [sketch_of(signature(text)) for text in texts]
    places = chosen(entries)
    assert places == chosen(dice.sample(entries, len(entries)))
    assert set(places) <= set(kept(*texts, near=False)) == {texts.index(text) for text in texts}
    for place in set(range(len(texts))) - set(places):
        assert any(nearly_equals(sketches[place], sketches[other]) for other in places if other < place)


@settings(max_examples=15)
@given(st.lists(st.binary(min_size=30, max_size=30), max_size=20))
def test_the_external_sort_sorts(records):
    with TemporaryDirectory() as name:
        assert list(external_sort.external_sort(records, 30, Path(name))) == sorted(records)


def open_files():
    return set(os.listdir("/proc/self/fd"))


def test_it_uses_no_other_folder_and_leaves_nothing_open(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    before = open_files()
    assert choose(entries_of([prose(1, 300), prose(1, 300) + NOTICE]), tmp_path, near=True) == 1
    assert open_files() <= before


@pytest.mark.parametrize("most_bytes", [100, 500])
def test_a_failed_write_is_an_os_error(tmp_path, most_bytes):
    """The first limit stops the entries, and the second a sort."""
    entries, limits = entries_of([prose(1, 300), prose(1, 300) + NOTICE]), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, limits[1]))
    try:
        with pytest.raises(OSError) as failure:
            choose(entries, tmp_path, near=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
