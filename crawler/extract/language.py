"""The language that a text is in."""

import re
from importlib import import_module
from importlib.util import find_spec

SAMPLES, SAMPLE_CHARS = 8, 1000  # of a longer text, so that the cost is bounded and a preface does not decide

# setup.cfg installs CLD2 wherever it has a wheel.
detector = import_module("crawler.extract.cld2" if find_spec("pycld2") else "crawler.extract.langid")
# CLD2 has two withdrawn codes and one with a script. Its Norwegian is Bokmål, and Tagalog stands for Filipino.
_ALIASES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "in": "id", "ji": "yi", "mo": "ro", "nb": "no", "fil": "tl"}
_URL = re.compile(r"https?://[!-~]+")  # it would count as English


def detected_language(text: str) -> str | None:
    """The ISO 639 code of the language that most of the text is in. None if it is too short or not like any."""
    code: str | None = detector.detect(_URL.sub(" ", _sample(text)))
    return code and _current(code)


def language_code(spelling: str) -> str | None:
    """What `detected_language` calls the language with this tag or English name. None if it never detects it."""
    spelling, codes = spelling.strip().lower(), detector.CODE_OF_NAME
    code = _current(codes.get(spelling.replace(" ", "_")) or spelling.replace("_", "-").partition("-")[0])
    return code if code in map(_current, codes.values()) else None


def _current(code: str) -> str:
    return _ALIASES.get(code, code)


def _sample(text: str) -> str:
    if len(text) <= SAMPLES * SAMPLE_CHARS:
        return text
    starts = (len(text) * number // SAMPLES for number in range(SAMPLES))
    return " ".join(text[start : start + SAMPLE_CHARS] for start in starts)
