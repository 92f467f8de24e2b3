"""The language that a text is in, by Compact Language Detector 2."""

import re

import pycld2

_CURRENT = {"iw": "he", "jw": "jv", "zh-Hant": "zh"}
_CODES = {
    name: _CURRENT.get(code, code)
    for name, code in pycld2.LANGUAGES
    if name in pycld2.DETECTED_LANGUAGES and not name.startswith("X_")
}


def detected_language(text: str) -> str | None:
    is_reliable, _, languages = pycld2.detect("".join(filter(str.isprintable, " ".join(text[:20_000].split()))), True)
    return _CODES.get(languages[0][0]) if is_reliable else None


def language_code(spelling: str) -> str | None:
    code = re.split("[-_]", spelling.strip().lower())[0]
    code = (_CURRENT | {"nb": "no"}).get(code, code)
    return code if code in _CODES.values() else _CODES.get(code.upper())
