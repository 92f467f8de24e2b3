"""The language that a text is in, by Compact Language Detector 2 (CLD2)."""

import re

import pycld2

SAMPLES, SAMPLE_CHARS = 8, 1000  # of a longer text, so that the cost is bounded and a preface does not decide
MIN_LETTER_BYTES = 25  # in UTF-8: about five words, or eight Chinese characters
MIN_PERCENT = 20  # of those bytes
MIN_SCORE = 200  # prose has from this, in Spanish, to 3,000; program code and random letters mostly have less
MIN_GUESS_CHARS = 80  # on less, a guess that CLD2 would not make by itself is often wrong

# CLD2 has two withdrawn codes and one with a script. Its Norwegian is Bokmål, and Tagalog stands for Filipino.
_ALIASES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "in": "id", "ji": "yi", "mo": "ro", "nb": "no", "fil": "tl"}
_CODE_OF_NAME: dict[str, str] = {
    name.lower(): _ALIASES.get(code, code)
    for name, code in pycld2.LANGUAGES
    if name in pycld2.DETECTED_LANGUAGES and not name.startswith("X_")  # those are scripts and jokes
}
_CODES = frozenset(_CODE_OF_NAME.values())
# CLD2 refuses control characters, surrogates and noncharacters.
_NONCHARACTERS = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
_REFUSED = re.compile(rf"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_NONCHARACTERS}]")
_URL = re.compile(r"https?://[!-~]+")  # it would count as English


def detected_language(text: str) -> str | None:
    """The ISO 639 code of the language that most of the text is in. None if it is too short or not like any."""
    sample = _URL.sub(" ", _REFUSED.sub(" ", _sample(text)))
    # Unless told to guess, CLD2 gives up on much Russian and Chinese that has a few Latin words in it.
    _, letter_bytes, guesses = pycld2.detect(sample, isPlainText=True, bestEffort=len(sample) >= MIN_GUESS_CHARS)
    name, _, percent, score = max(guesses, key=lambda guess: guess[2])
    is_sure = letter_bytes >= MIN_LETTER_BYTES and percent >= MIN_PERCENT and score >= MIN_SCORE
    return _CODE_OF_NAME.get(name.lower()) if is_sure else None


def language_code(spelling: str) -> str | None:
    """What `detected_language` calls the language with this tag or English name. None if it never detects it."""
    spelling = spelling.strip().lower()
    if code := _CODE_OF_NAME.get(spelling.replace(" ", "_")):
        return code
    code = spelling.replace("_", "-").partition("-")[0]
    code = _ALIASES.get(code, code)
    return code if code in _CODES else None


def _sample(text: str) -> str:
    if len(text) <= SAMPLES * SAMPLE_CHARS:
        return text
    starts = (len(text) * number // SAMPLES for number in range(SAMPLES))
    return " ".join(text[start : start + SAMPLE_CHARS] for start in starts)
