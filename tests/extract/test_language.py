import sys
from importlib import import_module

from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract import language
from crawler.extract.language import detected_language, language_code

TEXTS = {
    "en": "The harbour was quiet that morning, and the boats had not yet come back from the sea.",
    "de": "Der Hafen war an diesem Morgen still, und die Boote waren noch nicht vom Meer zurückgekehrt.",
    "fr": "Le port était calme ce matin-là, et les bateaux n'étaient pas encore revenus de la mer.",
    "he": "הנמל היה שקט באותו בוקר, והסירות עדיין לא חזרו מן הים.",
    "zh": "那天早上港口很安靜。漁船還沒有從海上回來。我們在碼頭邊等了很久。",
    "ja": "その朝、港は静かで、船はまだ海から戻っていませんでした。",
}


def test_a_sentence_gets_its_current_code():
    assert [detected_language(text) for text in TEXTS.values()] == list(TEXTS)


def test_so_it_does_where_cld2_has_no_wheel(monkeypatch):
    monkeypatch.setattr(language, "detector", import_module("crawler.extract.langid"))
    assert [detected_language(text) for text in [*TEXTS.values(), "Home", "1234 " * 50]] == [*TEXTS, None, None]
    assert [language_code(it) for it in ("DE", "nb", "zh-Hant", "zxx")] == ["de", "no", "zh", None]


def test_what_is_too_short_or_no_prose_has_no_language():
    texts = ["", "Home", "404 Not Found", "1234 " * 50, "asdf qwer zxcv uiop hjkl " * 9, "x[i]=foo(y,z);i++;" * 20]
    texts.append("𐌰𐌱𐌲𐌳𐌴 𐌵𐌶𐌷𐌸 " * 9)  # Gothic, which the detector knows only as a script
    assert [text for text in texts if detected_language(text)] == []


def test_urls_do_not_count_as_english():
    assert detected_language(TEXTS["de"] + " https://example.com/read-the-latest-news-about-the-weather" * 3) == "de"


def test_a_long_text_is_judged_by_all_of_its_parts():
    assert detected_language(TEXTS["en"] * 200 + TEXTS["fr"] * 20_000) == "fr"


def test_characters_that_the_detector_refuses_are_passed_over():
    planes = range(0, sys.maxunicode, 2**16)
    codes = [*range(0xA0), 0xD800, 0xDFFF, 0xFDD0, 0xFDEF, *(it + last for it in planes for last in (0xFFFE, 0xFFFF))]
    assert detected_language(TEXTS["de"] * 3 + "".join(map(chr, codes))) == "de"


def test_a_persons_spelling_gives_the_detectors_code():
    codes = {"DE": "de", " de-AT ": "de", "pt_BR": "pt", "iw": "he", "jw": "jv", "nb": "no", "nn": "nn", "ceb": "ceb"}
    codes |= {"zh-Hant": "zh", "fil": "tl", "German": "de", "chinese": "zh", "Haitian Creole": "ht"}
    codes |= dict.fromkeys(["", "un", "xx", "xxx", "zzp", "xx-Goth", "Unknown", "Elvish", "de,fr"])
    assert {spelling: language_code(spelling) for spelling in codes} == codes


@settings(max_examples=30)
@given(st.sampled_from(["", *TEXTS.values()]), st.lists(st.integers(0, sys.maxunicode).map(chr)))
def test_whatever_is_detected_can_be_asked_for(text, noise):
    code = detected_language(text + "".join(noise))
    assert code is None or language_code(code) == code
