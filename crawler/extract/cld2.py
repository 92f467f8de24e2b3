"""Detects a language with Compact Language Detector 2 (CLD2)."""

import re

import pycld2

MIN_LETTER_BYTES = 25  # in UTF-8: about five words, or eight Chinese characters
MIN_PERCENT = 20  # of those bytes
MIN_SCORE = 200  # prose has from this, in Spanish, to 3,000; program code and random letters mostly have less
MIN_GUESS_CHARS = 80  # on less, a guess that CLD2 would not make by itself is often wrong

CODE_OF_NAME: dict[str, str] = {
    name.lower(): code
    for name, code in pycld2.LANGUAGES
    if name in pycld2.DETECTED_LANGUAGES and not name.startswith("X_")  # those are scripts and jokes
}
# CLD2 refuses control characters, surrogates and noncharacters. Naming the others makes the search quick.
_REFUSED = re.compile(r"[^ -~\xa0-\ud7ff\ue000-\ufdcf\ufdf0-\ufffd\U00010000-\U0001fffd\U00020000-\U0002fffd]")


def detect(text: str) -> str | None:
    # Unless told to guess, CLD2 gives up on much Russian and Chinese that has a few Latin words in it.
    may_guess = len(text) >= MIN_GUESS_CHARS
    _, letter_bytes, guesses = pycld2.detect(_REFUSED.sub(" ", text), isPlainText=True, bestEffort=may_guess)
    name, _, percent, score = max(guesses, key=lambda guess: guess[2])
    is_sure = letter_bytes >= MIN_LETTER_BYTES and percent >= MIN_PERCENT and score >= MIN_SCORE
    return CODE_OF_NAME.get(name.lower()) if is_sure else None
