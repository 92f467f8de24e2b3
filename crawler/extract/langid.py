"""Detects a language with py3langid. It is slower and larger than CLD2, but has a wheel for every platform."""

from py3langid.langid import MODEL_FILE, LanguageIdentifier

MIN_BYTES = 25  # in UTF-8: about five words, or eight Chinese characters
MIN_PROBABILITY = 0.3

_IDENTIFIER = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
# The library has no names. "zxx" stands for what is in no language.
CODE_OF_NAME: dict[str, str] = {code: code for code in _IDENTIFIER.labels if code != "zxx"}


def detect(text: str) -> str | None:
    code, probability = _IDENTIFIER.classify(text)
    is_sure = len(text.encode(errors="replace")) >= MIN_BYTES and probability >= MIN_PROBABILITY
    return CODE_OF_NAME.get(code) if is_sure else None
